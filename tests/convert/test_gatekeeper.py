"""Each row is a mutator, the spec of a Pod, and that spec afterwards."""

import pytest

from tests.convert.sources import after, imported, mutator
from tests.policy.writing import pod, resource, value, with_container

UNCHANGED = None


def assign(location, assigned, must_exist=None, must_not_exist=None):
    tests = [
        {"subPath": path, "condition": condition}
        for path, condition in ((must_exist, "MustExist"), (must_not_exist, "MustNotExist"))
        if path
    ]
    return mutator("Assign", location, {"assign": {"value": value(assigned)}, "pathTests": tests})


def modify_set(location, operation, values):
    return mutator("ModifySet", location, {"operation": operation, "values": {"fromList": values}})


CASES = {
    "a scalar is overwritten": (assign("spec.hostname", "a"), "hostname: b", "hostname: a"),
    "a map is replaced": (
        assign("spec.nodeSelector", "a: b"),
        "nodeSelector: {c: d}",
        "nodeSelector: {a: b}",
    ),
    "a list is replaced": (
        assign("spec.volumes", "[{name: a}]"),
        "volumes: [{name: b}]",
        "volumes: [{name: a}]",
    ),
    "a field may be quoted": (assign('spec.nodeSelector."a.b/c"', "d"), "{}", "nodeSelector: {a.b/c: d}"),
    "a glob creates no list": (assign("spec.initContainers[name: *].tty", True), "{}", UNCHANGED),
    "globs nest": (
        assign("spec.containers[name:*].ports[name:*].hostIP", "a"),
        "containers: [{name: a, ports: [{containerPort: 1}]}, {name: b}]",
        "containers: [{name: a, ports: [{containerPort: 1, hostIP: a}]}, {name: b}]",
    ),
    "a named item is created": (
        assign("spec.containers[name:*].env[name:A].value", "new"),
        "containers: [{name: a, env: [{name: A, value: old}]}, {name: b}]",
        "containers: [{name: a, env: [{name: A, value: new}]}, {name: b, env: [{name: A, value: new}]}]",
    ),
    "unless it must exist": (
        assign("spec.containers[name:b].tty", True, must_exist="spec.containers[name:b]"),
        "containers: [{name: a}]",
        UNCHANGED,
    ),
    "only the named item is changed": (
        assign("spec.containers[name:b].env[name:A].value", "x", must_exist="spec.containers[name:b]"),
        "containers: [{name: a}, {name: b}]",
        "containers: [{name: a}, {name: b, env: [{name: A, value: x}]}]",
    ),
    "a whole item is replaced in place": (
        assign("spec.containers[name:a]", "{name: a, image: new}"),
        "containers: [{name: a, tty: true}, {name: b}]",
        "containers: [{name: a, image: new}, {name: b}]",
    ),
    "a whole item is added": (
        assign("spec.containers[name:a]", "{name: a, image: new}"),
        "containers: [{name: b}]",
        "containers: [{name: b}, {name: a, image: new}]",
    ),
    "an item that must not exist is left": (
        assign("spec.containers[name:a]", "{name: a, tty: true}", must_not_exist="spec.containers[name:a]"),
        "containers: [{name: a}]",
        UNCHANGED,
    ),
    "an item is found by any key": (
        assign("spec.tolerations[key:a].effect", "NoSchedule"),
        "tolerations: [{key: a, effect: NoExecute}, {key: b}]",
        "tolerations: [{key: a, effect: NoSchedule}, {key: b}]",
    ),
    "and is not added beside one with that key": (
        assign("spec.tolerations[key:a]", "{key: a, value: b}", must_not_exist="spec.tolerations[key:a]"),
        "tolerations: [{key: a}]",
        UNCHANGED,
    ),
    "a parent that must exist is not created": (
        assign("spec.dnsConfig.searches", "[a]", must_exist="spec.dnsConfig"),
        "{}",
        UNCHANGED,
    ),
    "a parent that must not exist is left": (
        assign("spec.nodeSelector.a", "b", must_not_exist="spec.nodeSelector"),
        "nodeSelector: {c: d}",
        UNCHANGED,
    ),
    "a field that must not exist is a default": (
        assign("spec.containers[name:*].image", "x", must_not_exist="spec.containers[name:*].image"),
        "containers: [{name: a, image: a}, {name: b}]",
        "containers: [{name: a, image: a}, {name: b, image: x}]",
    ),
    "fromMetadata": (
        mutator("Assign", "spec.subdomain", "assign: {fromMetadata: {field: namespace}}"),
        "{}",
        "subdomain: default",
    ),
    "merge adds to args": (
        modify_set("spec.containers[name:*].args", "merge", ["-a", "-b"]),
        "containers: [{name: a, args: [-c, -a]}, {name: b}]",
        "containers: [{name: a, args: [-c, -a, -b]}, {name: b, args: [-a, -b]}]",
    ),
    "merge adds to a set": (
        modify_set("spec.dnsConfig.searches", "merge", ["a", "b"]),
        "dnsConfig: {searches: [b]}",
        "dnsConfig: {searches: [b, a]}",
    ),
    "prune": (
        modify_set("spec.containers[name:*].args", "prune", ["-a"]),
        "containers: [{name: a, args: [-c, -a]}, {name: b}]",
        "containers: [{name: a, args: [-c]}, {name: b}]",
    ),
}


@pytest.mark.parametrize(("source", "before", "expected"), CASES.values(), ids=CASES)
def test_a_mutator(source, before, expected):
    assert after(pod(before), source) == pod(expected or before)


@pytest.mark.parametrize(
    ("parameters", "image", "expected"),
    [
        ("assignDomain: m.io", "redis:7", "m.io/redis:7"),
        ("assignDomain: m.io", "host:5000/a/b@sha256:0a", "m.io/a/b@sha256:0a"),
        ("assignDomain: m.io", "team/app", "m.io/team/app"),
        ("assignPath: x/z", "localhost/a:1", "localhost/x/z:1"),
        ("assignTag: ':2'", "host:5000/a", "host:5000/a:2"),
        ("assignTag: '@sha256:0b'", "a:1@sha256:0a", "a@sha256:0b"),
    ],
)
def test_assign_image(parameters, image, expected):
    source = mutator("AssignImage", "spec.containers[name:*].image", parameters)
    assert after(with_container({"image": image}), source) == with_container({"image": expected})


def owner(**spec):
    return mutator("AssignMetadata", "metadata.labels.owner", "assign: {value: us}", **spec)


def test_assign_metadata_never_overwrites():
    assert after(pod(), owner()) == pod(labels={"owner": "us"})
    assert after(pod(labels={"owner": "them"}), owner()) == pod(labels={"owner": "them"})


OBJECTS = {
    "web": pod(labels={"a": "b"}),
    "shop/db": pod(name="db", namespace="shop"),
    "deployment": resource("apps/v1", "Deployment"),
    "namespace": resource("v1", "Namespace", name="other"),
    "node": resource("v1", "Node"),
}


@pytest.mark.parametrize(
    ("match", "selected"),
    [
        ("scope: Namespaced", "web shop/db deployment"),
        ("scope: Cluster", "namespace node"),
        ("kinds: [{apiGroups: ['', apps], kinds: [Pod, Deployment]}]", "web shop/db deployment"),
        ("kinds: [{apiGroups: ['*'], kinds: [Node]}]", "node"),
        ("kinds: [{apiGroups: [apps], kinds: ['*']}]", "deployment"),
        ("name: 'd*'", "shop/db"),
        ("labelSelector: {matchLabels: {a: b}}", "web"),
        ("namespaces: ['sh*']", "shop/db node"),
        ("{namespaces: [shop], scope: Namespaced}", "shop/db"),
        ("{namespaces: [shop], kinds: [{kinds: [Pod, Node, Namespace]}]}", "shop/db node"),
        ("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}", "namespace node"),
        ("excludedNamespaces: [default, other]", "shop/db node"),
    ],
)
def test_match(match, selected):
    assert [
        name for name, obj in OBJECTS.items() if after(obj, owner(match=match)) != obj
    ] == selected.split()


def test_match_narrows_apply_to():
    applied = "[{groups: ['', apps], versions: [v1], kinds: [Pod, Deployment, StatefulSet]}]"
    match = "kinds: [{apiGroups: [apps], kinds: [Deployment, Job]}]"
    [policy] = imported(
        mutator("Assign", "spec.replicas", "assign: {value: 2}", applyTo=applied, match=match)
    )
    assert policy["spec"]["match"] == {"kinds": ["Deployment"]}


def test_mutators_of_one_name_keep_the_order_of_their_kinds():
    location = "spec.dnsConfig.searches"
    result = after(pod(), modify_set(location, "merge", ["b"]), assign(location, "[a]"))
    assert result["spec"]["dnsConfig"]["searches"] == ["a", "b"]
