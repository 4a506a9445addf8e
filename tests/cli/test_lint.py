import pytest

from tests.cli.commands import kubegraft, write
from tests.harness.objects import crd, pod, policy_yaml

pytestmark = pytest.mark.usefixtures("workspace")

GOOD = policy_yaml("good", "match: {kinds: [Pod]}, steps: [{ensure: {spec: {hostname: a}}}]")
TRAP = policy_yaml(
    "trap", "match: {kinds: [Pod]}, steps: [{each: containers, default: {imagePullPolicy: Always}}]"
)
BROKEN = policy_yaml("broken", "match: {kinds: [Pod]}, steps: [{each: containers, default: {resouces: {}}}]")


def test_a_clean_folder_passes_whatever_else_is_in_it():
    write("p/good.yaml", GOOD)
    write("p/fixtures/pod.yaml", pod())
    write("p/README.md", "# Not: [YAML")
    result = kubegraft("lint p")
    assert (result.exit_code, result.output) == (0, "1 policy: no problems\n")


def test_every_finding_has_its_file_and_line_and_an_error_hides_no_warning():
    write("p/a.yaml", GOOD, TRAP)
    write("p/b.yaml", BROKEN)
    result = kubegraft("lint p")
    warning, error, summary = result.stdout.splitlines()
    assert warning.startswith("warning: p/a.yaml:9: spec.steps[0].default.imagePullPolicy: ")
    assert error.startswith("error: p/b.yaml:4: spec.steps[0].default.resouces: ")
    assert (result.exit_code, summary) == (1, "3 policies: 1 error, 1 warning")


def test_a_warning_alone_is_a_finding():
    assert kubegraft("lint -", TRAP).exit_code == 1


def test_a_step_that_lacks_its_dash_is_found():
    steps = "  steps:\n  - ensure: {spec: {hostname: a}}\n    ensure: {spec: {subdomain: a}}"
    result = kubegraft("lint -", GOOD.partition("spec:")[0] + f"spec:\n  match: {{kinds: [Pod]}}\n{steps}")
    assert result.stdout.startswith("warning: <stdin>:8: ensure: this key is on line 7 too")


def test_a_crd_lets_it_check_the_fields_of_a_custom_kind():
    write(
        "p.yaml",
        policy_yaml("size", "match: {kinds: [cli.test/Cache]}, steps: [{ensure: {spec: {sise: 1}}}]"),
    )
    write("crd.yaml", crd("cli.test", "Cache", {"size": {"type": "integer"}}))
    assert "did you mean `size`?" in kubegraft("lint p.yaml --crd crd.yaml").stdout
    assert "did you mean `size`?" in kubegraft("lint .").stdout


@pytest.mark.parametrize(
    ("text", "message"), [("kind: Pod", "holds no PatchPolicy"), ("a: [", "not valid YAML")]
)
def test_input_with_nothing_to_check_is_bad_input(text, message):
    result = kubegraft("lint -", text)
    assert result.exit_code == 2
    assert message in result.stderr
