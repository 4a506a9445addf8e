"""A Pod as built-in admission left it, and what a step makes of it. `tests/kube` asks the API server."""

import pytest

from kubegraft.policy.lookup import StaticLookup
from tests.policy.writing import LOOKUP, after, mutate, pod, policy, resource

ACCOUNT, RUNTIME = ("v1", "ServiceAccount"), ("node.k8s.io/v1", "RuntimeClass")
CLUSTER = StaticLookup(
    [
        resource(*ACCOUNT, "imagePullSecrets: [{name: first}]", name="default"),
        resource(*ACCOUNT, "imagePullSecrets: [{name: second}]", name="puller"),
        resource(*ACCOUNT, "automountServiceAccountToken: false", name="quiet"),
        resource(*RUNTIME, "scheduling: {nodeSelector: {box: a}, tolerations: [{key: a}]}", name="a"),
        resource(*RUNTIME, "scheduling: {nodeSelector: {box: b}}", name="b"),
        resource("scheduling.k8s.io/v1", "PriorityClass", "{value: 1, globalDefault: true}", name="usual"),
    ],
    assume_namespaces=True,
)
FIRST = "serviceAccountName: default, imagePullSecrets: [{name: first}]"
TOKEN = "volumes: [{name: kube-api-access-x, projected: {}}]"
LOW = "priorityClassName: low, priority: 5, preemptionPolicy: Never"
BOXED = "runtimeClassName: a, nodeSelector: {box: a, disk: ssd}, tolerations: [{key: a}, {key: own}]"


@pytest.mark.parametrize(
    ("before", "fragment", "expected"),
    [
        (
            FIRST,
            "serviceAccountName: puller",
            "serviceAccountName: puller, imagePullSecrets: [{name: second}]",
        ),
        (
            FIRST,
            "serviceAccountName: puller, imagePullSecrets: [{name: more}]",
            "serviceAccountName: puller, imagePullSecrets: [{name: second}, {name: more}]",
        ),
        (
            "serviceAccountName: default, imagePullSecrets: [{name: own}]",
            "serviceAccountName: puller",
            "serviceAccountName: puller, imagePullSecrets: [{name: own}]",
        ),
        (f"{FIRST}, {TOKEN}", "serviceAccountName: quiet", "serviceAccountName: quiet, volumes: []"),
        (
            "serviceAccountName: a, serviceAccount: a",
            "serviceAccount: b",
            "serviceAccountName: b, serviceAccount: b",
        ),
        (
            "serviceAccountName: a, serviceAccount: a",
            "serviceAccountName: {$delete: true}",
            "imagePullSecrets: [{name: first}]",
        ),
        (LOW, "priority: 1", "priority: 1"),
        (
            BOXED,
            "runtimeClassName: b",
            "runtimeClassName: b, nodeSelector: {disk: ssd}, tolerations: [{key: own}]",
        ),
        ("nodeSelector: {box: c}", "runtimeClassName: b", "runtimeClassName: b"),
    ],
)
def test_what_came_from_the_old_value_goes(before, fragment, expected):
    result = after(pod(f"{{{before}}}"), f"ensure: {{spec: {{{fragment}}}}}", lookup=CLUSTER)
    assert result == pod(f"{{{expected}}}")


@pytest.mark.parametrize("lookup", [CLUSTER, LOOKUP], ids=["accounts known", "accounts unknown"])
@pytest.mark.parametrize(("written", "is_kept"), [("f:imagePullSecrets", True), ("f:containers", False)])
def test_field_managers_tell_whose_the_pull_secrets_are(lookup, written, is_kept):
    before = pod(f"{{{FIRST}}}", managedFields=[{"fieldsV1": {"f:spec": {written: {}}}}])
    result = after(before, "ensure: {spec: {serviceAccountName: quiet}}", lookup=lookup)
    assert ("imagePullSecrets" in result["spec"]) == is_kept


@pytest.mark.parametrize(
    ("before", "step", "outcome", "message"),
    [
        (
            "priority: 0, preemptionPolicy: PreemptLowerPriority",
            "ensure: {spec: {preemptionPolicy: Never}}",
            "failed",
            "spec.preemptionPolicy needs spec.priorityClassName",
        ),
        (LOW, "ensure: {spec: {priority: 0}}", "failed", "together with spec.priorityClassName"),
        ("", "ensure: {spec: {overhead: {cpu: 1}}}", "failed", "spec.overhead needs spec.runtimeClassName"),
        ("", "default: {spec: {overhead: {cpu: 1}}}", "held", "it needs spec.runtimeClassName"),
        (BOXED, "ensure: {spec: {nodeSelector: {box: b}}}", "failed", "together with spec.runtimeClassName"),
        (
            "nodeSelector: {box: c}",
            "default: {spec: {runtimeClassName: b}}",
            "held",
            "with spec.nodeSelector",
        ),
    ],
)
def test_what_admission_would_refuse_is_not_sent(before, step, outcome, message):
    mutation = mutate(obj := pod(f"{{{before}}}"), policy(step), lookup=CLUSTER)
    assert mutation.object == obj
    assert [(each.outcome, message in each.message) for each in mutation.findings] == [(outcome, True)]


def test_a_later_step_may_name_the_class():
    steps = ["ensure: {spec: {preemptionPolicy: Never}}", "ensure: {spec: {priorityClassName: low}}"]
    result = after(pod("{priority: 0, preemptionPolicy: PreemptLowerPriority}"), *steps)
    assert result == pod("{priorityClassName: low, preemptionPolicy: Never}")


def test_a_template_loses_the_values_of_the_old_class_too():
    before = resource("batch/v1", "Job", f"spec: {{template: {{spec: {{{LOW}, containers: []}}}}}}")
    result = after(before, "ensure: {spec: {template: {spec: {priorityClassName: high}}}}")
    assert result["spec"]["template"]["spec"] == {"priorityClassName": "high", "containers": []}
