"""Workloads and their Pods. No controller runs, so the tests make what a controller would."""

import json

import pytest

from tests.harness.objects import OPEN_SCHEMA, crd, deployment, manifest, pod, policy_yaml
from tests.harness.processes import wait_until

HOST = {"hostNetwork": True}
_IS_ON_HOST = "where: [{path: object.spec.hostNetwork, operator: In, values: [true]}]"
_RULES = "match: {kinds: [Pod]}, rules: [{name: network, forbid: {spec: {hostNetwork: true}}}]"
ACCESS = policy_yaml("p", f"match: {{kinds: [Pod], {_IS_ON_HOST}}}", "AccessPolicy")
VALIDATION = policy_yaml("p", _RULES, "ValidationPolicy")
FOR_REAL_PODS = policy_yaml("p", f"workloads: false, {_RULES}", "ValidationPolicy")
FIELDS = policy_yaml("p", "match: {kinds: [Pod]}, fields: [object.spec.hostNetwork]", "AccessPolicy")
PATCH = policy_yaml(
    "p", f"match: {{kinds: [Pod], {_IS_ON_HOST}}}, steps: [{{ensure: {{spec: {{hostPID: true}}}}}}]"
)


def workloads(name, pod_spec):
    """One of each kind, none of which has a Pod."""
    base = deployment(name, pod_spec=pod_spec)["spec"]
    job = {"template": {"spec": base["template"]["spec"] | {"restartPolicy": "Never"}}}
    return [
        manifest("v1", "ReplicationController", name, spec={"template": base["template"], "replicas": 0}),
        manifest("apps/v1", "DaemonSet", name, spec=base),
        *(
            manifest("apps/v1", kind, name, spec=base | {"replicas": 0})
            for kind in ("Deployment", "ReplicaSet", "StatefulSet")
        ),
        manifest("batch/v1", "CronJob", name, spec={"schedule": "@daily", "jobTemplate": {"spec": job}}),
        manifest("batch/v1", "Job", name, spec=job | {"suspend": True}),
    ]


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def replica_set(name, owner, pod_spec, replicas):
    made = deployment(name, pod_spec=pod_spec, spec={"replicas": replicas}, **owned_by(owner))
    return made | {"kind": "ReplicaSet"}


def test_every_kind_of_workload_is_followed_to_its_pod_for_every_kind_of_policy(space):
    bad = workloads("bad", HOST)
    space.create(*bad, *workloads("good", {}))
    for policy, finding, status in (
        (ACCESS, "refused p Pod", 1),
        (ACCESS.replace("match:", "mode: Audit, match:"), "refused p Pod", 1),
        (FIELDS, "refused p Pod", 1),
        (VALIDATION, "refused p", 1),
        (FOR_REAL_PODS, "refused p Pod", 1),
        (PATCH, "upcoming p Pod", 0),
    ):
        assert space.found([policy]) == [f"{each['kind']}/bad {finding}" for each in bad]
        assert space.scan([policy]).exit_code == status


def test_the_pod_is_made_from_what_is_stored_and_is_judged_past_earlier_refusals(space):
    space.create(deployment(pod_spec=HOST))
    mend = "match: {kinds: [Deployment]}, steps: [{ensure: {spec: {template: {spec: {hostNetwork: false}}}}}]"
    closed = policy_yaml(
        "closed", "match: {kinds: [Deployment, ReplicaSet], operations: [CREATE]}", "AccessPolicy"
    )
    assert "Deployment/web refused p Pod" in space.found([ACCESS, closed])
    policies = [VALIDATION, policy_yaml("mend", mend)]
    assert space.found(policies) == ["Deployment/web change mend", "Deployment/web refused p Pod"]
    assert space.scan(policies, "--fix --yes").exit_code == 0


def test_a_pod_that_would_be_mended_or_is_exempt_needs_no_attention(space):
    space.create(deployment(pod_spec=HOST))
    mend = policy_yaml("mend", "match: {kinds: [Pod]}, steps: [{ensure: {spec: {hostNetwork: false}}}]")
    spec = "policies: [{kind: AccessPolicy, name: p}], match: {workloads: [Deployment/web]}, reason: r"
    exemption = policy_yaml("e", spec, "Exemption")
    assert space.found([ACCESS, mend]) == ["Deployment/web upcoming mend Pod"]
    assert space.found([ACCESS, exemption]) == ["Deployment/web exempt p Pod"]
    result = space.scan([ACCESS, exemption], "-o wide")
    assert (result.exit_code, "(Exemption e)" in result.stdout) == (0, True)


def test_what_is_held_back_is_listed(space):
    space.create(pod(spec={"nodeName": "a"}, annotations={"kubernetes.io/config.mirror": "a"}))
    label = policy_yaml("p", "match: {kinds: [Pod]}, steps: [{ensure: {metadata: {labels: {a: b}}}}]")
    assert (space.found([label]), space.scan([label]).exit_code) == (["Pod/web held p"], 0)


def test_pods_are_grouped_under_their_workload_and_the_counts_are_by_rule(space):
    owner = space.create(deployment(pod_spec=HOST))
    revision = space.create(replica_set("web-1", owner, HOST, 2))
    space.create(*(pod(name, spec=HOST, **owned_by(revision)) for name in ("web-1-a", "web-1-b")), pod("x"))
    two_rules = VALIDATION.replace("rules: [", "rules: [{each: containers, require: {tty: true}}, ")
    assert space.scan([two_rules], "-o wide").stdout.replace(space.name, "scan-nn").splitlines() == [
        "NAMESPACE  NAME                     RESULT   POLICIES",
        "scan-nn    pod/x                    refused  p",
        "  p: rules[0]: container web: tty must be true",
        "scan-nn    deployment/web           refused  p",
        "  p: rules[0]: container web: tty must be true",
        "  p: network: spec.template.spec.hostNetwork must not be true",
        "scan-nn    deployment/web (2 Pods)  refused  p",
        "  p: rules[0]: container web: tty must be true",
        "  p: network: spec.hostNetwork must not be true",
        "  Pods: web-1-a web-1-b",
        "",
        "POLICY  RULE      RESULT   OBJECTS",
        "p       network   refused  3",
        "p       rules[0]  refused  4",
        "",
        "5 objects scanned: 4 would be refused",
    ]
    report = json.loads(space.scan([VALIDATION], "-o json").stdout)
    assert report["items"][-1]["workload"] == {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    assert report["counts"] == [
        {"policy": "p", "kind": "ValidationPolicy", "rule": "network", "result": "refused", "objects": 3}
    ]
    for policy in (PATCH, FOR_REAL_PODS):  # its Pods tell better than its template
        assert {each.partition("/")[0] for each in space.found([policy])} == {"Pod"}


def test_an_old_revision_counts_only_while_it_has_replicas(space):
    owner = space.create(deployment())
    privileged = {"containers": [{"name": "a", "image": "a", "securityContext": {"privileged": True}}]}
    space.create(replica_set("web-1", owner, HOST | privileged, 0), replica_set("web-2", owner, HOST, 1))
    assert space.found([VALIDATION]) == ["ReplicaSet/web-2 refused p Pod"]


@pytest.mark.slow
def test_a_custom_workload_is_followed(space, request):
    definition = crd("scan.example.com", "Rollout", {"template": OPEN_SCHEMA})
    space.plane.kubectl("create", "-f-", input=definition)
    request.addfinalizer(lambda: space.plane.kubectl("delete", "-f-", input=definition))
    wait_until(
        lambda: "Rollout" in space.plane.api("GET", "/openapi/v3/apis/scan.example.com/v1").text, "its schema"
    )
    space.create(
        manifest("scan.example.com/v1", "Rollout", spec={"template": {"spec": pod(spec=HOST)["spec"]}})
    )
    assert space.found([ACCESS]) == ["Rollout/web refused p Pod"]
