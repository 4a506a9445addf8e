import pytest
from click.testing import CliRunner

from kubegraft.cli.main import main
from tests.harness.objects import abac_line

SPECS = [
    {"user": "ann", "namespace": "shop", "resource": "deployments", "apiGroup": "apps"},
    {"group": "dev", "namespace": "*", "resource": "*", "readonly": True},
    {"user": "ann", "resource": "nodes"},
    {"user": "ann", "namespace": "shop", "resource": "namespaces"},
    {"user": "*", "nonResourcePath": "/version"},
    {"group": "system:serviceaccounts:ci", "namespace": "default", "resource": "*", "apiGroup": "acme.test"},
]
LINES = [abac_line(**spec).strip() for spec in SPECS]
ABAC = "--authorization-mode=ABAC --authorization-policy-file=abac.jsonl"


@pytest.fixture(autouse=True)
def policy_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    (tmp_path / "abac.jsonl").write_text("\n".join(LINES))


def can_i(arguments, **environment):
    return CliRunner().invoke(main, f"can-i {arguments}", env=environment, catch_exceptions=False)


@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("create deployments -n shop --as ann", 1),
        ("patch deploy/web -n shop --subresource scale --as ann", 1),
        ("create Deployment.v1.apps -n shop --as ann", 1),
        ("list events -A --as bob --as-group dev", 2),
        ("delete nodes -n shop --as ann", 3),
        ("delete ns/shop --as ann", 4),
        ("get /version --as anyone", 5),
        ("create widgets.acme.test --as system:serviceaccount:ci:deployer", 6),
    ],
)
def test_yes_comes_with_the_line_that_decides(question, line):
    result = can_i(f"{question} {ABAC}")
    assert (result.exit_code, result.output) == (0, f"yes\nabac.jsonl:{line}: {LINES[line - 1]}\n")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("create deploy --as ann", 'resource "deployments" in API group "apps" in the namespace "default"'),
        (
            "create ns/shop --as ann",
            'cannot create resource "namespaces" in API group "" at the cluster scope',
        ),
        ("get /version --as system:anonymous", 'User "system:anonymous" cannot get path "/version"'),
        ("get pods --as bot --exempt-user bot", 'User "bot" cannot get resource "pods"'),
        ("create pods --as ann --authorization-enforcement Warn", "pass all the same, under Warn"),
        ("create deploymnts --as ann", 'Did you mean "deployments"?'),
        ("apply pods --as ann", '"apply" is not a known verb'),
    ],
)
def test_no_comes_with_the_reason(question, words):
    result = can_i(f"{question} {ABAC}")
    assert (result.exit_code, result.stdout.split()[0]) == (1, "no")
    assert words in result.output


@pytest.mark.parametrize("who", ["--as root --as-group system:masters", "--as bot --exempt-user bot"])
def test_an_exempt_write_is_a_yes(who):
    result = can_i(f"create pods {who} {ABAC}")
    assert (result.exit_code, result.output) == (0, "yes\nIt is exempt from the mode at admission.\n")


def test_the_mode_may_come_from_the_environment():
    result = can_i("get pods --as ann", KUBEGRAFT_AUTHORIZATION_MODE="AlwaysDeny")
    assert result.exit_code == 1
    assert result.output.endswith("Everything is forbidden.\n")


def test_a_yes_for_want_of_a_mode_says_so():
    assert can_i("get pods --as ann").output == "yes\nNo --authorization-mode is set, so AlwaysAllow.\n"


def test_quiet_leaves_only_the_exit_status():
    result = can_i(f"create pods --as ann -q {ABAC}")
    assert (result.exit_code, result.output) == (1, "")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--authorization-mode=RBAC", "'RBAC' is not one of 'AlwaysAllow', 'AlwaysDeny', 'ABAC'"),
        ("--authorization-mode=ABAC", "needs --authorization-policy-file"),
        ("--authorization-policy-file=abac.jsonl", "only with --authorization-mode=ABAC"),
        ("--authorization-mode=ABAC --authorization-policy-file=gone", "gone: cannot be read"),
        ("--portal-net=10.0.0.1", "write a range such as"),
        ("--portal-net=10.0.0.0/33", "write a range such as"),
    ],
)
def test_flags_that_make_no_sense_are_bad_input(flags, message):
    result = can_i(f"get pods --as ann {flags}")
    assert result.exit_code == 2
    assert message in result.stderr
