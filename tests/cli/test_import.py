from pathlib import Path

import pytest

from kubegraft import manifests
from tests.cli.commands import kubegraft, parsed, write
from tests.convert.sources import kyverno, mutator
from tests.harness.docs import blocks, page
from tests.harness.objects import crd, pod

pytestmark = pytest.mark.usefixtures("workspace")

LABEL = "mutate: {patchStrategicMerge: {metadata: {labels: {a: 'on', b: '1e3', c: 'y'}}}}"
OWNER = mutator("AssignMetadata", "metadata.labels.owner", "assign: {value: us}")


def test_the_page_shows_what_is_printed():
    text = page("docs/migrating.md")
    write("kyverno.yaml", *blocks(text, "yaml"))
    [session] = blocks(text, "console")
    command, _, shown = session.removeprefix("$ kubegraft ").partition("\n")
    result = kubegraft(command)
    assert (result.exit_code, result.stdout + result.stderr) == (1, shown)
    assert "left out" not in result.stdout


def test_what_is_printed_can_be_previewed():
    write("old/kyverno.yaml", kyverno(LABEL), pod())
    write("old/more/gatekeeper.yaml", OWNER)
    result = kubegraft("import old")
    assert (result.exit_code, result.stderr) == (0, "2 rules converted into 2 PatchPolicies\n")
    write("policies.yaml", result.stdout)
    write("pod.yaml", pod())
    [previewed] = parsed(kubegraft("preview -f pod.yaml --policies policies.yaml -o yaml").stdout)
    assert previewed["metadata"]["labels"] == {"a": "on", "b": "1e3", "c": "y", "owner": "us"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
        lambda text: manifests.to_json({"apiVersion": "v1", "kind": "List", "items": parsed(text)}).encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same(saved):
    patch = "- op: add\n  path: /spec/hostname\n  value: '{{request.name}}'\n"
    write("clean.yaml", kyverno({"mutate": {"patchesJson6902": patch}}), OWNER)
    result = kubegraft("import -", input=saved(Path("clean.yaml").read_text()))
    assert (result.exit_code, result.stdout) == (0, kubegraft("import clean.yaml").stdout)


def test_a_crd_gives_a_bare_kind_its_group():
    write("old.yaml", kyverno(LABEL, ["Gadget"]))
    write("crd.yaml", crd("cli.test", "Gadget", {}))
    assert kubegraft("import old.yaml").exit_code == 1
    [policy] = parsed(kubegraft("import old.yaml --crd crd.yaml").stdout)
    assert policy["spec"]["match"]["kinds"] == ["cli.test/Gadget"]


def test_a_name_cannot_break_out_of_its_comment():
    write("old.yaml", kyverno(LABEL, metadata={"name": "a\nstatus: {}\u2028b: c"}))
    [policy] = parsed(kubegraft("import old.yaml").stdout)
    assert list(policy) == ["apiVersion", "kind", "metadata", "spec"]


def test_nothing_to_convert_is_bad_input():
    write("pod.yaml", pod())
    result = kubegraft("import pod.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "pod.yaml: holds no Kyverno policy and no Gatekeeper mutator" in result.stderr
