import pytest
import yaml

from kubegraft.patch import PatchError, Schema, create_two_way_patch, strategic_merge
from tests.patch.kubectl import REFUSED, by_kubectl, by_kubegraft, canonical


def pod(spec):
    return {"apiVersion": "v1", "kind": "Pod", "spec": yaml.safe_load(spec)}


ABC = "containers: [{name: a}, {name: b}, {name: c}]"


@pytest.mark.parametrize(
    ("live", "patch", "expected"),
    [
        (ABC, "containers: [{name: x}]", "containers: [{name: x}, {name: a}, {name: b}, {name: c}]"),
        (ABC, "containers: [{name: c}, {name: a}]", "containers: [{name: b}, {name: c}, {name: a}]"),
        (
            ABC,
            "{containers: [{name: x}, {name: a, $patch: delete}], $setElementOrder/containers: [{name: x}]}",
            "containers: [{name: b}, {name: c}, {name: x}]",
        ),
        (ABC, "containers: []", ABC),
        (ABC, "containers: [{$patch: replace}, {name: x}]", "containers: [{name: x}]"),
        (
            "containers: [{name: a}, {name: b}, {name: a}]",
            "containers: [{name: a, image: i}]",
            "containers: [{name: a, image: i}, {name: a}, {name: b}]",
        ),
        ("containers: []", "containers: [{name: x, image: null}]", "containers: [{name: x, image: null}]"),
        ("{}", "containers: [{name: x, image: null}]", "containers: [{name: x}]"),
        ("tolerations: [{key: a}]", "tolerations: [{key: b}]", "tolerations: [{key: b}]"),
        ("{}", "{tolerations: [{$patch: replace}], $setElementOrder/tolerations: []}", "tolerations: []"),
        ("nodeSelector: {a: b}", "nodeSelector: {$patch: delete}", "nodeSelector: {}"),
        ("{}", "nodeSelector: {$patch: replace, a: b}", "{}"),
        (
            "volumes: [{name: v, emptyDir: {}}]",
            "volumes: [{name: v, $retainKeys: [name, secret], secret: {}}]",
            "volumes: [{name: v, secret: {}}]",
        ),
        (
            "containers: [{name: a, args: [x, z, x]}]",
            "containers: [{name: a, $deleteFromPrimitiveList/args: [x]}]",
            "containers: [{name: a, args: [z]}]",
        ),
        ("{new: 9007199254740993, a: 1}", "a: true", "{new: 9007199254740993, a: true}"),
        ("Volumes: [{name: a}]", "Volumes: [{name: b}]", "Volumes: [{name: b}, {name: a}]"),
    ],
)
def test_the_merge_is_kubectls(live, patch, expected):
    case = pod(live), pod(patch), "strategic"
    assert by_kubegraft(*case) == by_kubectl(*case) == canonical(pod(expected))


@pytest.mark.parametrize(
    ("live", "patch", "message"),
    [
        (ABC, "containers: [{name: a}, {image: i}]", "spec.containers[1]: has no `name`, by which"),
        (ABC, "containers: [{name: a, $patch: merge}]", "spec.containers[0].$patch: must be `replace` or"),
        (ABC, "containers: [a]", "spec.containers: cannot be merged, as it mixes a map and a string"),
        (
            ABC,
            "{containers: [{name: x}], $setElementOrder/containers: [{name: a}]}",
            "spec.containers[0]: is missing from $setElementOrder",
        ),
        ("{}", "{$retainKeys: [a], b: 1}", "spec.$retainKeys: must list `b`"),
        ("x.io/y: {a: 1}", "x.io/y: {b: 2}", "spec['x.io/y']: the schema has no such field"),
    ],
)
def test_what_kubectl_refuses_is_refused_by_field(live, patch, message):
    assert by_kubectl(pod(live), pod(patch), "strategic") == REFUSED
    with pytest.raises(PatchError) as caught:
        strategic_merge(pod(live), pod(patch))
    assert str(caught.value).startswith(message)


GATEWAY = yaml.safe_load("""
spec:
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                hosts: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                peers: {type: array, x-kubernetes-list-type: set, items: {type: object}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    properties: {port: {type: integer}, protocol: {type: string, default: TCP}}
""")


@pytest.mark.parametrize(
    ("live", "patch", "expected"),
    [
        (
            "spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]}",
            "spec: {ports: [{port: 53, protocol: UDP, to: dns}]}",
            "spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP, to: dns}]}",
        ),
        (
            "spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]}",
            "spec: {ports: [{port: 53, $patch: delete}]}",
            "spec: {ports: [{port: 53, protocol: UDP}]}",
        ),
        ("spec: {hosts: [a, b]}", "spec: {hosts: [b, c]}", "spec: {hosts: [a, b, c]}"),
        ("spec: {peers: [{a: 1}]}", "spec: {peers: [{b: 2}]}", "spec: {peers: [{b: 2}]}"),
        ("spec: {open: {a: 1, l: [1]}}", "spec: {open: {l: [2]}}", "spec: {open: {a: 1, l: [2]}}"),
        ("metadata: {finalizers: [a]}", "metadata: {finalizers: [b]}", "metadata: {finalizers: [b, a]}"),
    ],
)
def test_a_custom_resource_merges_by_its_crd(live, patch, expected):
    live, patch, expected = map(yaml.safe_load, (live, patch, expected))
    schema = Schema.from_crd(GATEWAY, "v1")
    assert strategic_merge(live, patch, schema) == expected
    assert strategic_merge(live, create_two_way_patch(live, expected, schema), schema) == expected


def test_a_custom_resource_without_its_schema_is_refused():
    with pytest.raises(PatchError, match="kind: is not a built-in kind; give the schema"):
        strategic_merge({"apiVersion": "x.io/v1", "kind": "Gateway"}, {})
