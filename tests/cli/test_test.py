import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.commands import kubegraft, parsed, write
from tests.harness.objects import deployment, pod, policy_yaml

HEAD = "apiVersion: kubegraft.io/v1alpha1\nkind: PolicyTest\n"
LABELLED = pod(labels={"team": "shop"})


@pytest.fixture(autouse=True)
def files(workspace):
    write(
        "p/policy.yaml",
        policy_yaml("team", "match: {kinds: [Pod]}, steps: [{ensure: {metadata: {labels: {team: shop}}}}]"),
        policy_yaml(
            "keep",
            "match: {kinds: [Pod], operations: [DELETE]}, allow: {groups: [ops]}, message: Ask ops.",
            "AccessPolicy",
        ),
        policy_yaml("scale", "match: {kinds: [Deployment]}, fields: [object.spec.replicas]", "AccessPolicy"),
        policy_yaml(
            "shell",
            "mode: Warn, match: {kinds: [Pod], subresources: [exec],"
            "objectSelector: {matchLabels: {team: shop}}}",
            "AccessPolicy",
        ),
    )
    write("p/pod.yaml", pod())
    write("p/labelled.yaml", LABELLED)
    write("p/one.yaml", deployment())
    write("p/none.yaml", deployment() | {"spec": deployment()["spec"] | {"replicas": 0}})


def run(case, flags="", head=HEAD):
    write("p/tests.yaml", f"{head}cases:\n  - {{name: sample, {case}}}")
    return kubegraft(f"test p {flags}")


@pytest.mark.parametrize(
    "case",
    [
        "object: pod.yaml, expect: labelled.yaml",
        f"object: {json.dumps(pod())}, namespace: shop, expect: {json.dumps(LABELLED)}",
        "object: labelled.yaml, expect: unchanged, warnings: []",
        "object: labelled.yaml, expect: labelled.yaml",
        "object: pod.yaml, oldObject: labelled.yaml, expect: labelled.yaml",
        "object: pod.yaml, operation: DELETE, expect: refused, by: keep, message: Ask ops.",
        "object: pod.yaml, operation: DELETE, user: ann, groups: [ops], expect: unchanged",
        "object: pod.yaml, subresource: eviction, expect: refused",
        "object: none.yaml, oldObject: one.yaml, subresource: scale, expect: refused, by: scale",
        "object: labelled.yaml, subresource: exec, body: {tty: true}, expect: unchanged, warnings: [shell]",
        "object: pod.yaml, subresource: exec, expect: unchanged, warnings: []",
    ],
)
def test_a_case_that_says_what_happens_passes(case):
    result = run(case)
    assert (result.exit_code, result.output) == (
        0,
        "ok   p/tests.yaml (1 case)\n\n1 case: 1 passed, 0 failed\n",
    )


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("object: pod.yaml, expect: pod.yaml", "+     team: shop"),
        (f"object: pod.yaml, expect: {json.dumps(LABELLED | {'spec': {}})}", "+   containers:"),
        ("object: pod.yaml, expect: unchanged", "expected no change, but team changed it"),
        ("object: pod.yaml, expect: refused", "expected a refusal, but the request is allowed"),
        ("object: pod.yaml", "`expect` is missing"),
        ("object: pod.yaml, operation: DELETE, expect: unchanged", 'refused: AccessPolicy "keep"'),
        ("object: pod.yaml, operation: DELETE, expect: refused, by: scale", "expected a refusal by scale"),
        ("object: pod.yaml, operation: DELETE, expect: refused, message: other", 'that says "other"'),
        ("object: pod.yaml, operation: DELETE, expect: refused, by: kep", 'no policy named "kep"'),
        ("object: labelled.yaml, expect: unchanged, warnings: [a]", 'expected a warning that says "a"'),
        ("object: labelled.yaml, subresource: exec, expect: unchanged, warnings: []", "expected no warning"),
        ("object: absent.yaml, expect: refused", "p/absent.yaml does not exist"),
        ("object: pod.yaml, expect: denied", "`unchanged` or `refused`"),
        ("object: pod.yaml, expect: absent.yaml", "p/absent.yaml does not exist"),
    ],
)
def test_any_other_case_fails_and_says_why(case, message):
    result = run(case)
    assert result.exit_code == 1
    assert result.stdout.startswith("FAIL p/tests.yaml:4: sample\n")
    assert message in result.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.yaml", "p/absent.yaml does not exist"), ("pod.yaml", "no policy in p/pod.yaml")],
)
def test_a_case_cannot_pass_for_want_of_policies(name, message):
    result = run("object: pod.yaml, expect: unchanged", head=f"{HEAD}policies: [{name}]\n")
    assert result.exit_code == 1
    assert message in result.stdout


def test_a_policy_that_breaks_does_not_pass_for_one_that_refuses():
    write(
        "p/policy.yaml",
        policy_yaml(
            "broken",
            "match: {kinds: [Pod]}, steps: [{json: [{op: replace, path: /spec/containers/9, value: {}}]}]",
        ),
    )
    assert 'PatchPolicy "broken" failed' in run("object: pod.yaml, expect: refused").stdout
    assert run("object: pod.yaml, expect: refused, message: failed").exit_code == 0


def test_a_result_that_changes_again_once_it_has_its_defaults_is_not_settled():
    steps = (
        "[{ensure: {spec: {containers: [{name: log, image: log}]}}},"
        "{each: containers, where: [{path: item.imagePullPolicy, operator: In, values: [Always]}],"
        "ensure: {tty: true}}]"
    )
    write("p/policy.yaml", policy_yaml("late", f"match: {{kinds: [Pod]}}, steps: {steps}"))
    assert "not settled" in run("object: pod.yaml", "--update").stdout


@pytest.mark.parametrize(
    ("case", "head", "message"),
    [
        (
            "object: pod.yaml, expected: unchanged",
            HEAD,
            "tests.yaml:4: cases[0].expected: is not a known field; did you mean `expect`?",
        ),
        ("object: pod.yaml, name: second", HEAD, "name: this key is on line 4 too"),
        ("expect: unchanged", HEAD, "cases[0].object: is required"),
        ("object: 1", HEAD, "cases[0].object: must be an object, or the name of a file"),
        ("object: policy.yaml", HEAD, "needs one object, not 4"),
        ("object: {spec: {}}", HEAD, "needs apiVersion and kind"),
        ("object: pod.yaml, expect: unchanged, by: team", HEAD, "go with `expect: refused`"),
        ("object: pod.yaml, operation: CONNECT", HEAD, "make it CREATE"),
        ("object: pod.yaml, subresource: exce, expect: unchanged", HEAD, "did you mean `exec`?"),
        ("object: pod.yaml", HEAD.replace("PolicyTest", "PolicyTests"), "did you mean `PolicyTest`?"),
    ],
)
def test_a_malformed_case_is_bad_input(case, head, message):
    result = run(case, head=head)
    assert result.exit_code == 2
    assert message in result.stderr


def test_finding_no_case_is_a_failure():
    result = kubegraft("test p")
    assert result.exit_code == 1
    assert "no test case found in p" in result.stderr


def test_junit_holds_each_case_and_the_diff_of_a_failure():
    cases = 'cases: [{name: "a <\\0>", object: pod.yaml, expect: unchanged},'
    cases += "{name: b, object: pod.yaml, expect: labelled.yaml}]"
    write("p/tests.yaml", HEAD + cases)
    kubegraft("test p --junit report.xml")
    root = ElementTree.parse("report.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert [case.get("name") for case in root.iter("testcase")] == ["a <\\x00>", "b"]
    assert "team: shop" in root.find("testsuite/testcase/failure").text


STALE = """\
cases:
  # Comments stay.
  - name: wrong
    expect:
      apiVersion: v1
      kind: Pod

      spec: {}
    object: labelled.yaml  # and so does this one

  - name: new
    object: pod.yaml
    operation: DELETE
    groups:
    - guests
  - name: names its own input
    object: pod.yaml
    expect: pod.yaml
  - {name: in a file, object: pod.yaml, expect: new.yaml}
"""
UPDATED = """\
cases:
  # Comments stay.
  - name: wrong
    expect: unchanged
    object: labelled.yaml  # and so does this one

  - name: new
    object: pod.yaml
    operation: DELETE
    groups:
    - guests
    expect: refused
  - name: names its own input
    object: pod.yaml
    expect:
      apiVersion: v1
      kind: Pod
      metadata:
        name: web
        labels:
          team: shop
      spec:
        containers:
        - image: nginx:1.27
          name: web
  - {name: in a file, object: pod.yaml, expect: new.yaml}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_update_rewrites_the_expectations_and_nothing_else(newline):
    Path("p/tests.yaml").write_text(HEAD + STALE, newline=newline)
    result = kubegraft("test p --update")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "4 cases: 4 passed, 0 failed, 4 updated")
    assert Path("p/tests.yaml").read_bytes().decode() == (HEAD + UPDATED).replace("\n", newline)
    assert parsed(Path("p/new.yaml").read_text()) == [LABELLED]
    assert parsed(Path("p/pod.yaml").read_text()) == [pod()]


def test_update_leaves_a_file_alone_that_it_cannot_rewrite_exactly():
    result = run("object: pod.yaml, expect: unchanged", "--update")
    assert result.exit_code == 2
    assert "write each case as a block" in result.stderr
    assert "expect: unchanged}" in Path("p/tests.yaml").read_text()


def test_the_examples_pass(request):
    result = kubegraft(f"test {request.config.rootpath / 'examples'}")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("expect", ["unchanged", "{kind: Secret, stringData: {a: hunter3}}", "pod.yaml"])
def test_a_secrets_values_reach_neither_the_output_nor_junit(expect):
    steps = "steps: [{ensure: {data: {b: hunter44}}}]"
    write("p/secret.yaml", policy_yaml("secret", f"match: {{kinds: [Secret]}}, {steps}"))
    head = "{apiVersion: v1, kind: Secret, metadata: {name: s}"
    expect = expect.replace("{kind: Secret", head)
    result = run(f"object: {head}, stringData: {{a: hunter2}}}}, expect: {expect}", "--junit report.xml")
    for text in (result.output, Path("report.xml").read_text()):
        assert "***" in text
        assert "hunter" not in text


def test_junit_holds_no_character_that_xml_forbids():
    write("p/tests.yaml", HEAD + r'cases: [{name: "a\uFFFF\uFFFE\0", object: pod.yaml, expect: unchanged}]')
    kubegraft("test p --junit report.xml")
    assert ElementTree.parse("report.xml").find(".//testcase").get("name") == r"a\uffff\ufffe\x00"


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_update_keeps_a_files_line_ends(line_end):
    text = f"{HEAD}cases:\n- name: a\n  object: labelled.yaml\n  expect: refused\n".replace("\n", line_end)
    Path("p/tests.yaml").write_bytes(text.encode())
    assert kubegraft("test p --update").exit_code == 0
    assert Path("p/tests.yaml").read_bytes() == text.replace("refused", "unchanged").encode()
