"""What a policy does to an object that is stored already, by whichever way the request comes."""

import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.kube.request import UserInfo
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import for_subresource
from kubegraft.simulation.writes import Simulator
from tests.harness import objects, reviews
from tests.policy.writing import LOOKUP, after, load, mutate, pod, policy, resource, with_container

DELETED = {"deletionTimestamp": "2030-01-01T00:00:00Z"}
CAP = "{where: [{path: object.spec.replicas, operator: Gt, values: ['5']}], ensure: {spec: {replicas: 5}}}"


def test_a_held_change_is_a_finding_but_no_report():
    policies = PolicySet(load(policy("ensure: {spec: {hostname: h}}")))
    decision = decide(reviews.request(pod(), old=pod()), Snapshot(policies), LOOKUP)
    [finding] = decision.findings
    assert (finding.outcome, finding.message) == (
        "held",
        "/spec/hostname: it lies in an immutable part of the object",
    )
    assert decision.reports == decision.warnings == decision.patch == []


def test_nothing_is_held_back_from_an_object_that_has_it_all():
    sidecar = "ensure: {spec: {containers: [{name: logs, image: a/logs}]}}"
    steps = policy(sidecar, "images: [{from: docker.io, to: m.test}]")
    stored = mutate(pod(), steps).object
    assert mutate(stored, steps, old=stored).findings == []


@pytest.mark.parametrize("verb", ["default", "ensure"])
def test_a_claim_template_keeps_the_class_that_it_got(verb):
    def with_claim(spec):
        claims = f"[{{metadata: {{name: data}}, spec: {spec}}}]"
        return resource("apps/v1", "StatefulSet", f"spec: {{volumeClaimTemplates: {claims}}}")

    step = f"{{each: object.spec.volumeClaimTemplates, {verb}: {{spec: {{storageClassName: gp3}}}}}}"
    stored = with_claim("{storageClassName: gp2}")
    assert after(with_claim("{}"), step, old=stored) == stored


@pytest.mark.parametrize(("limit", "gives_way"), [("1Gi", True), ("2Gi", False)])
def test_only_a_limit_that_was_a_default_gives_way_to_a_request(limit, gives_way):
    def workload(resources):
        return objects.deployment(pod_spec=with_container(f"resources: {{{resources}}}")["spec"])

    limits, requests = f"limits: {{memory: {limit}}}", "requests: {memory: 4Gi}"
    sent, step = (
        workload(f"{limits}, {requests}"),
        "{each: containers, default: {resources: {limits: {memory: 1Gi}}}}",
    )
    wanted = workload(requests) if gives_way else sent
    assert after(sent, step, old=workload(limits)) == wanted
    # Any client can write this annotation, and one that cannot be read counts as none.
    sent["metadata"]["annotations"] = {LAST_APPLIED: "[" * 100_000}
    assert after(sent, step, old=workload(limits))["spec"] == wanted["spec"]


@pytest.mark.parametrize(("was", "is_set"), [("ClusterIP", True), ("LoadBalancer", False)])
def test_a_service_gets_its_class_as_it_becomes_a_load_balancer(was, is_set):
    stored, sent = (resource("v1", "Service", {"spec": {"type": each}}) for each in (was, "LoadBalancer"))
    result = after(sent, "default: {spec: {loadBalancerClass: a/b}}", old=stored)
    assert ("loadBalancerClass" in result["spec"]) == is_set


@pytest.mark.parametrize(("status", "added"), [({}, {"nodeSelector"}), ({"startTime": "x"}, set())])
def test_a_suspended_job_can_be_placed_until_it_has_run(status, added):
    spec = {"suspend": True, "template": {"spec": pod()["spec"]}}
    job = resource("batch/v1", "Job", {"spec": spec, "status": status})
    result = after(job, "ensure: {spec: {template: {spec: {nodeSelector: {a: b}, hostname: h}}}}", old=job)
    assert result["spec"]["template"]["spec"].keys() == {"containers", *added}


def test_a_pod_gains_no_apparmor_annotation():
    key = "container.apparmor.security.beta.kubernetes.io/web"
    step = f"ensure: {{metadata: {{annotations: {{{key}: unconfined}}}}}}"
    assert after(pod(), step, old=pod()) == pod() != after(pod(), step)


def test_an_older_pods_request_follows_its_limit_down_in_a_resize():
    def sized(request, limit):
        return with_container(f"resources: {{requests: {{memory: {request}}}, limits: {{memory: {limit}}}}}")

    step = "{each: containers, ensure: {resources: {limits: {memory: 1Gi}}}}"
    assert after(sized("2Gi", "8Gi"), step, old=sized("2Gi", "3Gi"), subresource="resize") == sized(
        "1Gi", "1Gi"
    )


def test_a_defaulted_port_goes_whole_when_the_owner_takes_its_name():
    owned = {"f:spec": {"f:ports": {'k:{"port":80}': {".": {}, "f:name": {}}}}}

    def service(ports):
        return resource("v1", "Service", f"spec: {{ports: [{ports}]}}", managedFields=[{"fieldsV1": owned}])

    added = "{port: 90, name: b}"
    stored, sent = (service(f"{{port: 80, name: {name}}}, {added}") for name in "ab")
    assert after(sent, f"default: {{spec: {{ports: [{added}]}}}}", old=stored) == service(
        "{port: 80, name: b}"
    )


def test_an_allocated_address_is_not_taken_for_a_default():
    def service(fields):
        spec = f"spec: {{clusterIP: 127.0.0.9, clusterIPs: [127.0.0.9], {fields}}}"
        return resource("v1", "Service", spec, managedFields=[{"fieldsV1": {"f:spec": {"f:type": {}}}}])

    sent = service("type: ExternalName, externalName: a")
    assert after(sent, "default: {spec: {clusterIP: None}}", old=service("type: ClusterIP")) == sent


def test_during_a_deletion_only_what_the_request_changes_is_patched():
    steps = "ensure: {metadata: {finalizers: [a/b], labels: {a: b}}, spec: {externalIPs: {$delete: true}}}"
    stored = resource("v1", "Service", "spec: {type: ClusterIP}", finalizers=["a/b"], **DELETED)
    sent = resource("v1", "Service", "spec: {type: ClusterIP, externalIPs: [127.0.0.9]}", **DELETED)
    assert after(sent, steps, old=stored) == sent | {"spec": stored["spec"]}


def test_a_policy_that_fails_does_not_hold_up_a_deletion():
    failing = policy("ensure: {metadata: {labels: {by: {$from: request.userInfo.username}}}}")
    assert mutate(pod(), failing, user="a:b").findings[0].refuses
    stored = pod(finalizers=["a/b"], **DELETED)
    assert mutate(pod(**DELETED), failing, user="a:b", old=stored).findings == []


def test_a_pod_keeps_only_the_labels_that_its_owner_selects_by():
    workload = objects.deployment()
    workload["spec"]["template"]["metadata"]["labels"]["team"] = "bank"
    policies = PolicySet(load(policy("ensure: {metadata: {labels: {team: shop, app: other}}}")))
    simulator = Simulator(Snapshot(policies), LOOKUP, UserInfo(), "shop")
    *_, made = simulator.created_after(simulator.write(workload))
    assert made.admitted["metadata"]["labels"] == {"app": "web", "team": "shop", "pod-template-hash": "xxxxx"}
    assert [each.changed_paths for each in made.decision.findings if each.outcome == "held"] == [
        ["/metadata/labels/app"]
    ]


def scaled(replicas, *policies, lookup):
    parent = reviews.request(objects.deployment(spec={"replicas": 2}))
    request = for_subresource(parent, "scale", {"spec": {"replicas": replicas}})
    scale, findings = PolicySet(load(*policies)).mutate(request, lookup)
    return scale["spec"].get("replicas"), [each.outcome for each in findings]


def test_a_scale_is_patched_as_its_parent_would_be():
    parent = objects.deployment(namespace="default", labels={"tier": "free"})
    cluster, no_cluster = (StaticLookup(each, assume_namespaces=False) for each in ([parent], []))
    every = policy(CAP, kinds=["Deployment"])
    free, paid = (
        policy(CAP, kinds=["Deployment"], match=f"objectSelector: {{matchLabels: {{tier: {tier}}}}}")
        for tier in ("free", "paid")
    )
    assert scaled(9, every, lookup=no_cluster) == scaled(9, free, lookup=cluster) == (5, ["patched"])
    assert scaled(3, every, lookup=cluster) == (3, [])
    assert scaled(9, paid, lookup=cluster) == (9, [])
    assert scaled(9, free, lookup=no_cluster) == (9, ["failed"])
    free["spec"]["match"]["namespaces"] = ["elsewhere"]
    assert scaled(9, free, lookup=no_cluster) == (9, [])
    assert scaled(
        9, policy(CAP, kinds=["Deployment"], exclude="[{subresources: [scale]}]"), lookup=cluster
    ) == (9, [])


def test_a_resize_is_patched_where_it_changes_something():
    step = "{each: containers, ensure: {tty: true, resources: {limits: {memory: 1Gi, cpu: 1}}}}"
    stored, sent = (with_container(f"resources: {{limits: {{memory: {each}}}}}") for each in ("1Gi", "8Gi"))
    assert after(sent, step, old=stored, subresource="resize") == stored


@pytest.mark.parametrize(
    ("kind", "step", "subresources"),
    [
        ("Deployment", CAP, ["scale"]),
        ("Deployment", "{each: containers, default: {resources: {limits: {cpu: 1}}}}", []),
        ("Pod", "{each: containers, default: {resources: {limits: {cpu: 1}}}}", ["resize"]),
        ("Pod", "json: [{op: add, path: /spec/containers/0/resources, value: {}}]", ["resize"]),
        ("Pod", "ensure: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}", []),
    ],
)
def test_only_the_subresources_that_write_its_fields_are_asked_for(kind, step, subresources):
    [compiled] = load(policy(step, kinds=[kind]))
    assert [each.subresource for each in compiled.extra_requests] == subresources


@pytest.mark.parametrize(
    ("kind", "spec", "stored", "sent", "wanted"),
    [
        ("Pod", "activeDeadlineSeconds: %s", 100, 50, 200),
        ("Pod", "activeDeadlineSeconds: %s", 100, 50, "{$delete: true}"),
        ("PersistentVolumeClaim", "resources: {requests: {storage: %s}}", "5Gi", "9Gi", "1Gi"),
    ],
)
def test_an_amount_that_moves_one_way_stops_at_the_stored_one(kind, spec, stored, sent, wanted):
    old, new = (resource("v1", kind, f"spec: {{{spec % each}}}") for each in (stored, sent))
    assert after(new, f"ensure: {{spec: {{{spec % wanted}}}}}", old=old) == old


@pytest.mark.parametrize(
    ("obj", "spec", "path"),
    [
        (pod(), "containers: [{name: web, image: other}]", "/spec/containers/0/image"),
        (pod(), "tolerations: [{operator: Exists}]", "/spec/tolerations/0"),
        (pod(), "activeDeadlineSeconds: 1", "/spec/activeDeadlineSeconds"),
        (
            resource("v1", "PersistentVolumeClaim", "spec: {}"),
            "storageClassName: a",
            "/spec/storageClassName",
        ),
    ],
)
def test_what_could_change_but_would_disturb_a_running_object_is_held_back(obj, spec, path):
    mutation = mutate(obj, policy(f"ensure: {{spec: {{{spec}}}}}", kinds=[obj["kind"]]), old=obj)
    assert mutation.object == obj
    assert [(each.outcome, *each.changed_paths) for each in mutation.findings] == [("held", path)]


def test_a_load_balancer_keeps_its_class_if_a_later_step_restores_its_type():
    obj = resource("v1", "Service", "spec: {type: LoadBalancer, loadBalancerClass: a/b, ports: [{port: 80}]}")
    steps = [f"ensure: {{spec: {{type: {each}}}}}" for each in ("ClusterIP", "LoadBalancer")]
    assert after(obj, *steps, old=obj) == obj


def service(ports, owned):
    record = {"manager": "owner", "fieldsV1": {"f:spec": owned}}
    return resource("v1", "Service", f"spec: {{ports: {ports}}}", managedFields=[record])


def test_a_step_takes_back_nothing_from_an_item_that_another_added():
    owned = {"f:ports": {'k:{"port":80}': {"f:name": {}}}}
    stored, sent = (service(f"[{{port: 80, name: {it}}}, {{port: 90, name: b}}]", owned) for it in "ab")
    steps = [f"default: {{spec: {{ports: [{it}]}}}}" for it in ("{port: 80, name: c}", "{port: 90, name: b}")]
    assert after(sent, *steps, old=stored) == service("[{port: 80, name: b}]", owned)


def test_a_container_that_was_a_default_gives_way_to_the_owners_sidecar():
    def workload(spec):
        obj = objects.deployment(pod_spec=pod(spec)["spec"])
        return obj | {"metadata": obj["metadata"] | {"managedFields": [{"fieldsV1": {}}]}}

    added = "containers: [{name: web, image: nginx}, {name: logs, image: a}]"
    own = "initContainers: [{name: logs, image: b, restartPolicy: Always}]"
    step = "default: {spec: {template: {spec: {containers: [{name: logs, image: a}]}}}}"
    result = after(workload(f"{{{added}, {own}}}"), step, old=workload(added))
    assert result == workload(f"{{containers: [{{name: web, image: nginx}}], {own}}}")


@pytest.mark.parametrize(
    ("field", "earlier", "own", "left"),
    [
        (
            "ownerReferences",
            {"uid": "a", "controller": True},
            {"uid": "b", "controller": True},
            [{"uid": "a"}],
        ),
        ("finalizers", "orphan", "foregroundDeletion", []),
    ],
)
def test_a_default_in_the_metadata_gives_way_too(field, earlier, own, left):
    def holding(*items):
        return resource("v1", "Service", managedFields=[{"fieldsV1": {}}], **{field: list(items)})

    step = {"default": {"metadata": {field: [earlier]}}}
    assert after(holding(earlier, own), step, old=holding(earlier)) == holding(own, *left)
    assert after(holding(own, earlier), step, old=holding(earlier)) == holding(own, *left)


def test_a_data_source_that_was_dropped_is_not_made_valid():
    stored, sent = (
        resource("v1", "PersistentVolumeClaim", f"spec: {{{each}}}")
        for each in ("", "dataSource: {kind: Unknown, name: a}")
    )
    assert after(sent, "ensure: {spec: {dataSource: {kind: PersistentVolumeClaim}}}", old=stored) == sent
