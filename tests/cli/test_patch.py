import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.cli.commands import kubegraft, parsed, write
from tests.harness.objects import crd, deployment, pod
from tests.harness.tools import tool

pytestmark = pytest.mark.usefixtures("workspace")

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@pytest.mark.parametrize("output", ["yaml", "json"])
@pytest.mark.parametrize(
    "arguments",
    [
        """-p '{"spec": {"containers": [{"name": "log", "image": "log:1"}]}}'""",
        "-p 'metadata: {labels: {region: \"no\", a: null}}'",
        """--type merge -p '{"spec": {"containers": [{"name": "only"}], "priority": 1.0}}'""",
        "-p '{}' --show-managed-fields",
        "--type JSON -p '- {op: add, path: /spec/containers/0/args, value: [on, \"on\", 010]}'",
    ],
)
def test_it_prints_what_kubectl_prints(arguments, output):
    write("pod.yaml", pod(labels={"a": "b"}, managedFields=[{"manager": "kubectl"}]))
    line = f"patch --local -f pod.yaml {arguments} -o {output}"
    expected = subprocess.check_output([tool("kubectl"), *shlex.split(line)], env={"KUBECONFIG": os.devnull})
    assert kubegraft(line).stdout == expected.decode()


def test_several_objects_make_a_list_or_several_documents():
    write("all/a.yaml", pod("a"), pod("b"))
    write("all/deeper/c.yaml", pod("c"))
    line = "patch -f all -f - -p 'metadata: {namespace: shop}'"
    listed = json.loads(kubegraft(f"{line} -o json", json.dumps(pod("d"))).stdout)
    assert (listed["kind"], listed["items"]) == ("List", [pod(name, namespace="shop") for name in "abd"])
    assert parsed(kubegraft(f"{line} -R", "").stdout) == [pod(name, namespace="shop") for name in "abc"]


def test_a_crd_gives_a_custom_kind_its_merge_keys():
    item = {"type": "object", "properties": {"id": {"type": "string"}}}
    keyed = {
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["id"],
    }
    write("install.yaml", pod(), crd("cli.test", "Flow", {"steps": keyed}))
    write("flow.yaml", "{apiVersion: cli.test/v1, kind: Flow, spec: {steps: [{id: a, x: 1}, {id: b}]}}")
    line = "patch -f flow.yaml -p 'spec: {steps: [{id: a, z: 2}]}'"
    (result,) = parsed(kubegraft(f"{line} --crd install.yaml").stdout)
    assert result["spec"]["steps"] == [{"id": "a", "x": 1, "z": 2}, {"id": "b"}]
    assert "give --crd, or use --type merge" in kubegraft(line).stderr


def test_apply_removes_what_the_manifest_dropped_and_keeps_what_others_added():
    old = deployment(namespace="shop", labels={"old": "x"})
    live = deployment(
        namespace="shop", labels={"old": "x", "theirs": "x"}, annotations={LAST_APPLIED: json.dumps(old)}
    )
    write("live.yaml", pod(), live)
    write("new.yaml", deployment(labels={}))
    line = "patch -f live.yaml --type apply --patch-file new.yaml"
    (result,) = parsed(kubegraft(line).stdout)
    assert (result["metadata"]["labels"], result["metadata"]["namespace"]) == ({"theirs": "x"}, "shop")


def test_replace_refuses_a_stale_manifest():
    write("live.yaml", pod(resourceVersion="2") | {"status": {"phase": "Running"}})
    line = "patch -f live.yaml --type replace --patch-file -"
    (result,) = parsed(kubegraft(line, json.dumps(pod(image="new", resourceVersion="2"))).stdout)
    assert (result["spec"], result["status"]) == (pod(image="new")["spec"], {"phase": "Running"})
    stale = kubegraft(line, json.dumps(pod(resourceVersion="1")))
    assert (stale.exit_code, stale.stdout) == (1, "")
    assert "resourceVersion" in stale.stderr


def test_output_patch_is_what_would_be_sent():
    write("live.yaml", pod())
    assert kubegraft("patch -f live.yaml -p 'spec: {a: 1}' -o patch").stdout == '{"spec":{"a":1}}\n'
    sent = kubegraft("patch -f live.yaml --type apply --patch-file - -o patch", json.dumps(pod(image="new")))
    assert json.loads(sent.stdout)["spec"] == {
        "$setElementOrder/containers": [{"name": "web"}],
        "containers": [{"name": "web", "image": "new"}],
    }


def test_output_diff_shows_only_the_objects_that_change():
    write("pods.yaml", pod("a", image="new"), pod("b"))
    result = kubegraft("patch -f pods.yaml -p 'spec: {containers: [{name: web, image: new}]}' -o diff")
    assert result.stdout.splitlines() == [
        "Pod b",
        "  spec:",
        "    containers:",
        "    - name: web",
        "-     image: nginx:1.27",
        "+     image: new",
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-f pod.yaml --type json -p '[{op: test, path: /kind, value: x}]'", 1, "pod.yaml:"),
        ("-f pod.yaml -p 'spec: {containers: [{image: a}]}'", 1, "Pod web: spec.containers"),
        ("-f pod.yaml --type merge -p 'kind: null'", 1, "without a kind"),
        ("-f pod.yaml", 2, "either -p or --patch-file"),
        ("-f pod.yaml -p '{}' --patch-file pod.yaml", 2, "either -p or --patch-file"),
        ("-f - --patch-file -", 2, "can be read only once"),
        ("-f pod.yaml -p ''", 2, "the patch is empty"),
        ("-f pod.yaml -p '{\"a\": '", 2, "--patch:1: not valid JSON"),
        ("-f pod.yaml -p '[]'", 2, "use --type json"),
        ("-f pod.yaml -p '{}' --type json", 2, "a JSON patch is a list"),
        ("-f pod.yaml --patch-file two.yaml", 2, "a patch is one document"),
        ("-f pod.yaml --patch-file two.yaml --type apply", 2, "must hold one live Pod other, but it holds 0"),
        ("-f pod.yaml -p '{}' --crd pod.yaml", 2, "holds no CustomResourceDefinition"),
        ("-f absent.yaml -p '{}'", 2, "absent.yaml: cannot be read"),
        ("-f values.yaml -p '{}'", 2, "values.yaml:1: not a Kubernetes object: it needs apiVersion and kind"),
        ("-f label.yaml -p '{}'", 2, "metadata.labels.region: must be a string; put it in quotes"),
        ("-f chart -p '{}'", 2, "chart: holds no objects; add -R"),
    ],
)
def test_a_patch_that_does_not_apply_exits_with_1_and_bad_input_with_2(arguments, status, message):
    write("pod.yaml", pod())
    write("two.yaml", pod(), pod("other"))
    write("label.yaml", pod(labels={"region": False}))
    write("values.yaml", "replicas: 1")
    write("chart/templates/pod.yaml", pod())
    result = kubegraft(f"patch {arguments}")
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_patch_cannot_build_an_object_past_the_nesting_limit():
    nested = json.loads('{"a":' * 100 + "{}" + "}" * 100)
    operations = [{"op": "add", "path": "/a" * (100 * count + 1), "value": nested} for count in range(3)]
    write("pod.yaml", pod())
    result = kubegraft("patch -f pod.yaml --type json --patch-file -", json.dumps(operations))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "nested" in result.stderr


def test_it_starts_without_the_slow_libraries():
    write("pod.yaml", pod())
    script = (
        "import sys; from kubegraft.cli.main import main;"
        "main(['patch', '-f', 'pod.yaml', '-p', '{}'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "kubegraft.patch" in loaded
    assert not {"kubernetes", "flask", "rich", "msgspec", "jsonpatch"} & {*loaded}
