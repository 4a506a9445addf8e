"""A Pod has what other objects give it. `test_with_controllers` holds that against a real API server."""

import pytest

from kubegraft.policy.lookup import LookupFailed, StaticLookup
from tests.cli.commands import kubegraft, write
from tests.harness.objects import deployment
from tests.policy.validation.judging import refusal, rules
from tests.policy.writing import pod, policy, resource, value

LIMITS = "{each: containers, require: {resources: {limits: {memory: {$max: 2Gi}}}}}"
LIMIT_RANGE = resource("v1", "LimitRange", "spec: {limits: [{type: Container, max: {memory: 1Gi}}]}")
PRIORITY, RUNTIME = ("scheduling.k8s.io/v1", "PriorityClass"), ("node.k8s.io/v1", "RuntimeClass")
ACCOUNT = ("v1", "ServiceAccount")
# An object, a Pod's spec, and a rule that the Pod passes only with that object.
COMPLETED = [
    (LIMIT_RANGE, "{}", LIMITS),
    (
        resource(*ACCOUNT, "imagePullSecrets: [{name: pull}]", name="default"),
        "{}",
        "require: {spec: {imagePullSecrets: [{name: pull}]}}",
    ),
    (
        resource(*ACCOUNT, "automountServiceAccountToken: false"),
        "serviceAccountName: x",
        "forbid: {spec: {volumes: [{projected: {$exists: true}}]}}",
    ),
    (resource(*PRIORITY, "value: 5"), "priorityClassName: x", "require: {spec: {priority: {$max: 9}}}"),
    (
        resource(*PRIORITY, "{value: 3, globalDefault: true}", name="usual"),
        "{}",
        "require: {spec: {priorityClassName: usual}}",
    ),
    (
        resource(
            *RUNTIME,
            "{handler: a, overhead: {podFixed: {cpu: 0.1}},"
            " scheduling: {nodeSelector: {a: b}, tolerations: [{key: a, operator: Exists}]}}",
        ),
        "runtimeClassName: x",
        "require: {spec: {overhead: {cpu: 100m}, nodeSelector: {a: b}, tolerations: [{key: a}]}}",
    ),
]


def cluster(*objects, kind=StaticLookup):
    return kind(objects, assume_namespaces=True)


@pytest.mark.parametrize(("given", "spec", "rule"), COMPLETED)
def test_what_another_object_would_complete_is_admitted(given, spec, rule):
    for obj in (pod(spec), deployment(pod_spec=value(spec))):
        assert refusal(obj, rules(rule))
        assert not refusal(obj, rules(rule), lookup=cluster(given))


@pytest.mark.parametrize(("given", "spec", "rule"), [each for each in COMPLETED if "require" in each[2]])
def test_what_another_object_would_make_offend_is_refused(given, spec, rule):
    opposite = value(rule)
    opposite["forbid"] = {"$allOf": [opposite.pop("require")]}
    workload = deployment(pod_spec=value(spec))
    assert not refusal(workload, rules(opposite))
    assert refusal(workload, rules(opposite), lookup=cluster(given))


def test_a_limit_range_counts_only_in_its_namespace_and_only_as_far_as_it_goes():
    assert refusal(deployment(namespace="other"), rules(LIMITS), lookup=cluster(LIMIT_RANGE))
    both = rules(LIMITS, "forbid: {spec: {hostPID: true}}")
    said = refusal(deployment(pod_spec={"hostPID": True}), both, lookup=cluster(LIMIT_RANGE))
    assert said == "rules[1]: spec.template.spec.hostPID must not be true"


def test_patch_policies_see_it_and_it_completes_what_they_add():
    copying = policy("{each: containers, ensure: {workingDir: {$from: item.resources.limits.memory}}}")
    sidecar = policy("ensure: {spec: {containers: [{name: proxy, image: envoy}]}}", name="sidecar")
    judging = rules(LIMITS, "require: {spec: {containers: [{workingDir: 1Gi}]}}")
    assert not refusal(deployment(), judging, copying, sidecar, lookup=cluster(LIMIT_RANGE))


def test_it_is_read_only_where_it_matters_and_a_refusal_stands_if_it_cannot_be():
    asked = []

    class Forbidden(StaticLookup):
        def items(self, resource, namespace):
            asked.append(resource.resource)
            raise LookupFailed("no")

    lookup, judging = cluster(LIMIT_RANGE, kind=Forbidden), rules(LIMITS)
    assert not refusal(deployment(), rules("forbid: {spec: {hostPID: true}}"), lookup=lookup)
    assert not refusal(deployment(), rules("podSecurity: {level: baseline}"), lookup=lookup)
    assert not asked
    assert refusal(deployment(), judging, rules(LIMITS, name="too"), lookup=lookup)
    assert asked == ["limitranges", "priorityclasses"] * 2  # as watched, and before the refusal as they are


@pytest.mark.parametrize(("flags", "status"), [("", 1), ("--live range.yaml", 0), ("-f range.yaml", 0)])
def test_preview_takes_it_from_the_files(flags, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("policy.yaml", rules(LIMITS))
    write("range.yaml", LIMIT_RANGE)
    write("web.yaml", deployment())
    assert kubegraft(f"preview --policies policy.yaml {flags} -f web.yaml").exit_code == status
