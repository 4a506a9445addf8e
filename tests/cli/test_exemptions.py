"""What `preview` and `test` show of an Exemption."""

import pytest

from tests.cli.commands import kubegraft, write
from tests.harness.objects import deployment
from tests.policy.exemptions.samples import LATEST, POLICIES, exemption


@pytest.fixture(autouse=True)
def files(workspace):
    write(
        "p/p.yaml",
        *POLICIES.values(),
        exemption("{workloads: [Deployment/web]}", expires="2999-01-01T00:00:00Z"),
    )
    for name in ("web", "db"):
        write(f"{name}.yaml", deployment(name, image=LATEST))


def test_preview_follows_a_workload_to_its_exempt_pod():
    ran = kubegraft("preview --policies p -f web.yaml --explain")
    assert ran.exit_code == 0
    for kind in POLICIES:
        assert f'exempt: {kind} "p" is waived' in ran.output
    assert "1 object: 1 unchanged\n" in ran.output
    assert kubegraft("preview --policies p -f db.yaml").exit_code == 1


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("expect: unchanged, exempt: [e]", "1 passed"),
        ("expect: unchanged, exempt: []", "expected the Exemptions [] to be used, but got [e]"),
        ("expect: refused, now: '2999-01-01T00:00:00Z'", "1 passed"),
        ("expect: refused, now: tomorrow", "cases[0].now: is not a time with its zone"),
    ],
)
def test_a_case_can_expect_an_exemption_and_set_the_time(case, said):
    head = "apiVersion: kubegraft.io/v1alpha1\nkind: PolicyTest\n"
    write("p/tests.yaml", f"{head}cases: [{{name: a, object: ../web.yaml, {case}}}]")
    assert said in kubegraft("test p").output
