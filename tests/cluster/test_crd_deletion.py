"""Deleting a CRD is judged as the deletion of each of its objects, on the chart's own RBAC and rules."""

import pytest

from tests.cluster.objects import named, refusing
from tests.cluster.release import path_of
from tests.cluster.test_lookups import granted
from tests.harness.objects import crd, policy
from tests.harness.processes import wait_until

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/vaults.bank.test"
DELETING = {"kinds": ["bank.test/Vault"], "operations": ["DELETE"]}
PROTECTED = DELETING | {"objectSelector": {"matchLabels": {"protected": "true"}}}
FORBIDDING = [{"forbid": {"metadata": {"labels": {"protected": "true"}}}}]
VAULT = named("bank.test/v1", "Vault", "gold")


@pytest.fixture(scope="module", autouse=True)
def _vaults(installed):
    installed.apply(crd("bank.test", "Vault"))
    wait_until(lambda: installed.create(VAULT, dry_run=False).ok, "the CRD")
    yield
    installed.write("DELETE", CRD, None)


def deleting(release):
    return release.plane.api("DELETE", f"{CRD}?dryRun=All")


def label(release, protected):
    patch = {"metadata": {"labels": {"protected": protected}}}
    release.write("PATCH", path_of(VAULT), patch, content_type="application/merge-patch+json")


@pytest.mark.parametrize(
    "guard", [refusing("keep", PROTECTED), policy("keep", DELETING, "ValidationPolicy", rules=FORBIDDING)]
)
def test_it_is_refused_while_an_object_is_protected_or_that_cannot_be_told(release, guard):
    release.enforce(guard)
    wait_until(lambda: "allow kubegraft to `list` it" in deleting(release).text, "the right to be missed")
    with granted(release, "bank.test", "vaults"):
        label(release, "false")
        wait_until(lambda: deleting(release).ok, "the right to list")
        label(release, "true")
        refused = deleting(release)
        assert (refused.status_code, "gold" in refused.text) == (403, True)


@pytest.mark.slow
def test_a_policy_for_some_namespaces_is_not_about_a_cluster_scoped_kind(release):
    path = path_of(release.apply(crd("bank.test", "Office", scope="Cluster")))
    release.enforce(refusing("keep", DELETING | {"kinds": ["bank.test/*"], "namespaces": ["default"]}))
    wait_until(lambda: deleting(release).status_code == 403, "the namespaced kind to be protected")
    release.write("DELETE", path, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("match", "spec"),
    [
        (PROTECTED, {"allow": {"users": ["admin"]}}),
        (PROTECTED, {"exclude": [{"groups": ["system:masters"]}]}),
        (PROTECTED, {"exclude": [{"kinds": ["CustomResourceDefinition"]}]}),
        (PROTECTED, {"mode": "Audit"}),
        (PROTECTED | {"users": ["ann"]}, {}),
        (PROTECTED | {"kinds": ["bank.test/Teller"]}, {}),
    ],
)
def test_a_policy_that_would_let_this_user_pass_needs_no_list(release, match, spec):
    release.enforce(refusing("keep", match, **spec))
    assert "apiextensions.k8s.io/v1/customresourcedefinitions DELETE" in release.rules()["cluster.validate"]
    assert deleting(release).ok
