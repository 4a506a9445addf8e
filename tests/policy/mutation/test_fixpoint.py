"""Order, rounds, failures, modes and authorship."""

import pytest

from kubegraft.policy.lookup import LookupFailed, StaticLookup
from tests.policy.writing import mutate, patched, pod, policy, resource, value

SIDECAR = "ensure: {spec: {containers: [{name: proxy, image: envoy}]}}"
MOUNT = "{each: containers, ensure: {volumeMounts: [{name: ca, mountPath: /ca}]}}"
MIRROR = "images: [{from: docker.io, to: m.test}]"
BROKEN = "json: [{op: replace, path: /spec/affinity/nodeAffinity, value: {}}]"
GROWING = "ensure: {metadata: {name: {$from: object.metadata.name, $replace: {pattern: $, with: x}}}}"


def label(text, verb="ensure"):
    return f"{verb}: {{metadata: {{labels: {{{text}}}}}}}"


def outcomes(mutation):
    return {finding.name: finding.outcome for finding in mutation.findings}


def authors(mutation):
    return {change.path: (each.name, change.step) for each in mutation.findings for change in each.changes}


@pytest.mark.parametrize(
    ("verb", "priority_of_a", "winner"),
    [("ensure", 0, "b"), ("ensure", 1, "a"), ("default", 0, "a"), ("default", 1, "b")],
)
def test_the_last_ensure_wins_and_the_first_default(verb, priority_of_a, winner):
    policies = (
        policy(label("k: b", verb), name="b"),
        policy(label("k: a", verb), name="a", priority=priority_of_a),
    )
    mutation = mutate(pod(), *policies)
    assert mutation.object["metadata"]["labels"] == {"k": winner}
    assert authors(mutation) == {"/metadata/labels/k": (winner, 0)}


def test_a_sidecar_gets_what_earlier_policies_give_every_container():
    policies = policy(MIRROR, name="a"), policy(MOUNT, name="b"), policy(SIDECAR, name="c")
    result = patched(pod(), *policies)
    mounts = [{"name": "ca", "mountPath": "/ca"}]
    assert result["spec"]["containers"][1] == {
        "name": "proxy",
        "image": "m.test/library/envoy",
        "volumeMounts": mounts,
    }

    result["spec"]["containers"].append({"name": "new", "image": "m.test/new"})
    assert authors(mutate(result, *policies)) == {"/spec/containers/2/volumeMounts/0": ("b", 0)}


def test_images_run_even_if_the_policys_other_steps_end_its_match():
    once = policy(
        MIRROR,
        label("done: 'yes'"),
        match="where: [{path: object.metadata.labels.done, operator: DoesNotExist}]",
    )
    assert patched(pod(), once)["spec"]["containers"][0]["image"] == "m.test/library/nginx:1.27"


@pytest.mark.parametrize(("count", "direction", "converges"), [(20, 1, True), (4, -1, True), (5, -1, False)])
def test_a_policy_sees_the_labels_that_others_add(count, direction, converges):
    chain = [
        policy(
            label(f"l{n + 1}: x"),
            name=f"p{n}",
            priority=n * direction,
            match=f"objectSelector: {{matchLabels: {{l{n}: x}}}}",
        )
        for n in range(count)
    ]
    mutation = mutate(pod(labels={"l0": "x"}), *chain)
    assert (f"l{count}" in mutation.object["metadata"]["labels"]) == converges
    assert any(finding.refuses for finding in mutation.findings) != converges


FOLLOWER = policy("ensure: {metadata: {annotations: {n1: {$from: object.metadata.name}}}}", name="follower")


def test_a_set_that_does_not_converge_names_only_the_policy_at_fault():
    mutation = mutate(pod(), FOLLOWER, policy(GROWING, name="grower"))
    assert (mutation.object, outcomes(mutation)) == (pod(), {"grower": "failed"})
    assert "has not settled in 5 rounds" in mutation.findings[0].message


def test_under_ignore_the_others_converge_without_it():
    mutation = mutate(pod(), FOLLOWER, policy(GROWING, name="grower", failurePolicy="Ignore"))
    assert mutation.object == pod(annotations={"n1": "web"})
    assert outcomes(mutation) == {"follower": "patched", "grower": "ignored"}


def test_a_failure_refuses_and_changes_nothing():
    mutation = mutate(pod(), policy(label("a: b"), name="a"), policy(label("c: d"), BROKEN, name="b"))
    assert (mutation.object, outcomes(mutation)) == (pod(), {"b": "failed"})
    assert mutation.findings[0].message.startswith("steps[1]: spec.affinity: does not exist")


def test_an_ignored_policy_is_dropped_with_all_that_was_built_on_it():
    late = value(BROKEN) | value("where: [{path: object.metadata.labels.b, operator: Exists}]")
    mutation = mutate(
        pod(),
        policy(label("a: x"), late, name="a", failurePolicy="Ignore"),
        policy(label("b: x"), name="b"),
        policy(label("c: x"), name="c", match="objectSelector: {matchLabels: {a: x}}"),
    )
    assert (mutation.object, outcomes(mutation)) == (pod(labels={"b": "x"}), {"a": "ignored", "b": "patched"})


class Failing(StaticLookup):
    def __init__(self, error):
        super().__init__(assume_namespaces=True)
        self.error, self.calls = error, 0

    def namespace(self, name):
        self.calls += 1
        raise self.error


@pytest.mark.parametrize("error", [LookupFailed("the cluster is down"), KeyError("hunter2")])
@pytest.mark.parametrize(("failure_policy", "outcome"), [("Fail", "failed"), ("Ignore", "ignored")])
@pytest.mark.parametrize(
    "match",
    ["namespaceSelector: {matchLabels: {a: b}}", "where: [{path: namespace.metadata.uid, operator: Exists}]"],
)
def test_any_error_is_contained_by_the_failure_policy(error, failure_policy, outcome, match):
    mutation = mutate(
        pod(), policy(label("a: b"), match=match, failurePolicy=failure_policy), lookup=Failing(error)
    )
    assert outcomes(mutation) == {"p": outcome}
    assert "hunter2" not in mutation.findings[0].message


def test_a_failed_lookup_is_not_tried_again_for_each_policy():
    lookup, match = Failing(LookupFailed("down")), "namespaceSelector: {matchLabels: {a: b}}"
    mutate(
        pod(),
        *(policy(label("a: b"), name=name, match=match, failurePolicy="Ignore") for name in "abc"),
        lookup=lookup,
    )
    assert lookup.calls == 2  # once for the request, and once when the result is sent back


@pytest.mark.parametrize("mode", ["Warn", "Audit"])
def test_a_policy_unenforced_says_what_it_would_change(mode):
    mutation = mutate(pod(), policy(label("a: b"), name="a"), policy(label("c: d"), name="new", mode=mode))
    assert mutation.object == pod(labels={"a": "b"})
    assert [(each.name, each.mode) for each in mutation.findings] == [("a", "Enforce"), ("new", mode)]
    assert authors(mutation)["/metadata/labels/c"] == ("new", 0)


@pytest.mark.parametrize(("verb", "would_change"), [("ensure", False), ("default", True)])
def test_a_warn_policy_runs_in_its_order_among_the_enforced(verb, would_change):
    unenforced = policy(label("k: unenforced", verb), name="new", mode="Warn", priority=-1)
    assert ("new" in outcomes(mutate(pod(), unenforced, policy(label("k: v", verb))))) == would_change


def test_an_audit_policy_that_fails_refuses_nothing():
    mutation = mutate(pod(), policy(BROKEN, name="new", mode="Audit"), policy(label("a: b")))
    assert outcomes(mutation) == {"p": "patched", "new": "failed"}
    assert not any(finding.refuses for finding in mutation.findings)


def test_changes_that_cancel_out_have_no_author():
    before = pod(labels={"k": "b"})
    disagreeing = policy(label("k: a"), name="a"), policy(label("k: b"), name="b")
    mutation = mutate(before, *disagreeing)
    assert mutation == (before, [])
    assert authors(mutate(before, *disagreeing, policy(label("z: z")))) == {"/metadata/labels/z": ("p", 0)}


def test_a_path_follows_its_item_when_that_moves():
    mutation = mutate(
        pod("initContainers: [{name: old}, {name: own}]"),
        policy("{each: object.spec.initContainers, ensure: {tty: true}}", name="a"),
        policy(
            "{each: containers, where: [{path: item.name, operator: In, values: [old]}], remove: true}",
            "json: [{op: add, path: /spec/initContainers/0, value: {name: x, tty: true}}]",
            "json: [{op: add, path: /spec/initContainers/0, value: {name: z, tty: true}}]",
            name="b",
        ),
    )
    changes = {
        each.name: sorted((change.step, change.path) for change in each.changes) for each in mutation.findings
    }
    assert changes == {
        "a": [(0, "/spec/initContainers/2/tty")],
        "b": [(0, "/spec/initContainers/0"), (1, "/spec/initContainers/1"), (2, "/spec/initContainers/0")],
    }


def test_a_delete_is_never_patched():
    deleting = policy(label("a: b"), match="operations: [CREATE, DELETE]")
    assert mutate(pod(), deleting, operation="DELETE") == (None, [])


def test_a_policy_on_pods_leaves_a_deployment_alone():
    deployment = resource("apps/v1", "Deployment", {"spec": {"template": {"spec": pod()["spec"]}}})
    assert mutate(deployment, policy(label("a: b"), MOUNT)) == (deployment, [])


def test_the_path_of_a_removed_item_follows_its_list_when_that_moves():
    steps = (
        "{each: 'containers[*].args', where: [{path: item, operator: In, values: [-v]}], remove: true}",
        "json: [{op: add, path: /spec/containers/0, value: {name: first}}]",
    )
    mutation = mutate(pod("containers: [{name: web, args: [-v, run]}]"), policy(*steps))
    assert authors(mutation) == {"/spec/containers/0": ("p", 1), "/spec/containers/1/args/0": ("p", 0)}
