"""A workload is judged by the Pod that it would make. `test_with_controllers` asks the real controllers."""

import gc

import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.kube.identities import controller_account
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness import reviews
from tests.harness.objects import deployment, manifest
from tests.policy.validation.judging import decided, refusal, rules
from tests.policy.writing import LOOKUP, load, policy

OURS = "{each: containers, require: {image: {$matches: ours.test/.*}}}"
MIRROR = "images: [{from: docker.io, to: ours.test}]"
TEMPLATE = deployment()["spec"]["template"]
CRON_JOB = manifest("batch/v1", "CronJob", spec={"jobTemplate": {"spec": {"template": TEMPLATE}}})


def test_paths_are_those_of_what_was_applied():
    written = "require: {metadata: {name: a, labels: {a: b}}, spec: {hostPID: true}}"
    assert refusal(CRON_JOB, rules(written)).removeprefix("rules[0]: ").split("; ") == [
        "metadata.name must be a",
        "spec.jobTemplate.spec.template.metadata.labels.a must be b",
        "spec.jobTemplate.spec.template.spec.hostPID must be true",
    ]


@pytest.mark.parametrize("kinds", [["Pod"], ["Pod", "Deployment"], ["*"]])
@pytest.mark.parametrize("mended", ["Pod", "Deployment"])
def test_one_whose_pod_would_be_mended_is_admitted(kinds, mended):
    judging = rules(OURS, kinds=kinds)
    assert refusal(deployment(), judging) == "rules[0]: container web: image must match ours.test/.*"
    assert not refusal(deployment(), judging, policy(MIRROR, kinds=[mended]))
    assert refusal(deployment(), judging, policy(MIRROR, kinds=[mended], mode="Warn"))


def test_a_patch_on_the_way_counts_and_so_does_one_that_offends():
    assert not refusal(CRON_JOB, rules(OURS), policy(MIRROR, kinds=["Job"]))
    sidecar = policy("ensure: {spec: {containers: [{name: proxy, image: envoy}]}}")
    assert "container proxy:" in refusal(deployment(image="ours.test/web"), rules(OURS), sidecar)


def test_a_patch_that_fails_is_named():
    failing = policy("ensure: {spec: {priority: {$from: request.namespace, $as: integer}}}", name="broken")
    said = decided(reviews.request(deployment()), rules(OURS), failing).message
    assert 'PatchPolicy "broken" failed' in said


def test_the_pod_has_what_its_controller_and_the_api_server_add():
    added = (
        "require: {metadata: {ownerReferences: [{kind: ReplicaSet}]}, spec: {serviceAccountName: default}}"
    )
    requests = "{each: containers, require: {resources: {requests: {cpu: 1}}}}"
    limited = {"containers": [{"name": "a", "image": "a", "resources": {"limits": {"cpu": 1}}}]}
    assert not refusal(deployment(pod_spec=limited), rules(added, requests))


@pytest.mark.parametrize(
    ("scope", "is_refused"),
    [
        ({"workloads": False}, False),
        ({"match": "operations: [UPDATE]"}, False),
        ({"match": "operations: [CREATE]"}, True),
        ({"match": "names: [web-*]"}, True),
        ({"match": "objectSelector: {matchLabels: {app: web}}"}, True),
        ({"match": "objectSelector: {matchLabels: {own: label}}"}, False),
        ({"exclude": "[{users: [dev]}]"}, True),
        ({"exclude": [{"users": [controller_account("replicaset")]}]}, False),
        ({"exclude": "[{namespaces: [default]}]"}, False),
    ],
)
def test_match_and_exclude_see_the_pod(scope, is_refused):
    assert bool(refusal(deployment(labels={"own": "label"}), rules(OURS, **scope))) == is_refused


def test_an_older_workload_can_change_in_any_way_that_adds_nothing():
    judging, old = rules(OURS, "forbid: {spec: {hostPID: true}}"), deployment(pod_spec={"hostPID": True})
    for new in (deployment(pod_spec={"hostPID": True}, spec={"replicas": 5}), deployment()):
        assert not refusal(new, judging, old=old)
    assert not refusal(old, judging, operation="DELETE")
    worse = deployment(image="evil", pod_spec={"hostPID": True})
    assert refusal(worse, judging, old=old) == "rules[0]: container web: image must match ours.test/.*"


def test_a_template_that_leaves_exclude_is_judged_in_full():
    old = deployment(spec={"template": TEMPLATE | {"metadata": {"labels": {"app": "web", "legacy": "a"}}}})
    judging = rules(OURS, exclude="[{objectSelector: {matchLabels: {legacy: a}}}]")
    assert not refusal(old, judging)
    assert refusal(deployment(), judging, old=old)


def test_only_a_real_controller_carries_on_a_rollout():
    owned = deployment(ownerReferences=[{"kind": "Deployment", "name": "web", "controller": True}])
    owned["kind"] = "ReplicaSet"
    assert not refusal(owned, rules(OURS), user=controller_account("deployment"))
    assert refusal(owned, rules(OURS))


def test_even_an_internal_error_is_a_403():
    class Broken(StaticLookup):
        def namespace(self, name):
            raise KeyError(name)

    judging = rules("{at: namespace.metadata.labels.a, require: b}")
    assert decided(reviews.request(deployment()), judging, lookup=Broken(assume_namespaces=True)).code == 403


def test_a_review_leaves_nothing_to_the_garbage_collector():
    """One cycle would keep the whole request in memory, and collections would take a tenth of the time."""
    snapshot, request = Snapshot(PolicySet(load(rules(OURS)))), reviews.request(deployment())
    decide(request, snapshot, LOOKUP)  # which compiles the rule
    gc.collect(0)
    gc.disable()
    try:
        assert not decide(request, snapshot, LOOKUP).allowed
        assert gc.collect(0) == 0
    finally:
        gc.enable()
