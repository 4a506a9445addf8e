"""How conflicts are ended. `tests/kube/test_pairs.py` holds the constraints themselves to an API server."""

import random

import pytest

from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube.constraints import catalog
from kubegraft.patch import schema_for
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.watchlist import watchlist_for
from tests.policy.writing import after, mutate, pod, policy, resource, value, widget

WINDOWS = pod("os: {name: windows}")
AS_USER = "{spec: {securityContext: {runAsUser: 1000, runAsNonRoot: true}}}"
MOUNT = "{each: containers, default: {volumeMounts: [{name: ca, mountPath: /ca}]}}"


def said(mutation):
    return {finding.outcome: finding.message for finding in mutation.findings if finding.message}


def test_default_sets_the_rest_and_says_what_it_left_out():
    mutation = mutate(WINDOWS, policy(f"default: {AS_USER}"))
    assert mutation.object["spec"]["securityContext"] == {"runAsNonRoot": True}
    assert said(mutation) == {
        "held": "/spec/securityContext/runAsUser: it cannot stand together with spec.os.name"
    }


@pytest.mark.parametrize(("failure_policy", "outcome"), [("Fail", "failed"), ("Ignore", "ignored")])
def test_ensure_fails_where_nothing_can_give_way(failure_policy, outcome):
    mutation = mutate(WINDOWS, policy(f"ensure: {AS_USER}", failurePolicy=failure_policy))
    assert mutation.object == WINDOWS
    assert said(mutation) == {
        outcome: "steps[0]: spec.os.name cannot stand together with spec.securityContext.runAsUser, "
        "and neither can give way"
    }


def test_a_later_step_may_supply_what_ensure_needs():
    steps = ["ensure: {spec: {dnsPolicy: None}}", "ensure: {spec: {dnsConfig: {nameservers: [192.0.2.1]}}}"]
    assert after(pod(), *steps) == pod("{dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}")


def test_a_step_that_was_held_back_runs_again():
    assert after(pod(), MOUNT) == pod()
    mutation = mutate(pod(), policy(MOUNT, "ensure: {spec: {volumes: [{name: ca, emptyDir: {}}]}}"))
    assert mutation.object["spec"]["containers"][0]["volumeMounts"] == [{"name": "ca", "mountPath": "/ca"}]
    assert said(mutation) == {}


def test_ensure_mounts_a_volume_that_a_later_webhook_may_add():
    [container] = after(pod(), MOUNT.replace("default", "ensure"))["spec"]["containers"]
    assert container["volumeMounts"] == [{"name": "ca", "mountPath": "/ca"}]


def test_a_computed_fragment_is_checked_too():
    obj = pod("os: {name: windows}", annotations={"context": '{"runAsUser": 1}'})
    step = "default: {spec: {securityContext: {$from: object.metadata.annotations.context, $as: json}}}"
    assert after(obj, step) == obj


def test_an_item_that_where_passes_over_gives_way():
    port = "ports: [{containerPort: 80, hostPort: 80}]"
    obj = pod(f"containers: [{{name: a, image: a}}, {{name: b, image: b, {port}}}]")
    step = (
        f"{{each: containers, where: [{{path: item.name, operator: In, values: [a]}}], ensure: {{{port}}}}}"
    )
    ports = [each["ports"] for each in after(obj, step)["spec"]["containers"]]
    assert ports == [[{"containerPort": 80, "hostPort": 80}], [{"containerPort": 80}]]


def test_an_init_container_gets_no_limit_above_the_pods():
    obj = pod("{resources: {limits: {memory: 256Mi}}, initContainers: [{name: a, image: a}]}")
    small = "{each: containers, default: {resources: {requests: {memory: 1Mi}, limits: {memory: 1Gi}}}}"
    assert after(obj, small)["spec"]["initContainers"][0]["resources"] == {"requests": {"memory": "1Mi"}}


def test_host_ports_go_with_the_host_network():
    obj = pod(
        "{hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}"
    )
    assert after(obj, "ensure: {spec: {hostNetwork: false}}")["spec"]["containers"][0]["ports"] == [
        {"containerPort": 80}
    ]


def test_nothing_gives_way_to_a_change_that_an_update_cannot_make():
    obj = pod(annotations={"container.apparmor.security.beta.kubernetes.io/web": "unconfined"})
    step = "{each: containers, ensure: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}"
    assert after(obj, step)["metadata"]["annotations"] == {}
    assert after(obj, step, old=obj) == obj


def test_ensure_is_held_back_by_what_an_update_cannot_change():
    obj = resource("v1", "PersistentVolumeClaim", "spec: {storageClassName: a}")
    step = "ensure: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: b}}}"
    mutation = mutate(obj, policy(step, kinds=["PersistentVolumeClaim"]), old=obj)
    assert mutation.object == obj
    assert "/spec/storageClassName: it lies in an immutable part" in said(mutation)["held"]


@pytest.mark.parametrize("spec", ["{type: ClusterIP}", "{type: ExternalName, externalName: a}"])
def test_an_update_can_change_a_services_type(spec):
    stored = """{type: LoadBalancer, loadBalancerClass: a/b, externalTrafficPolicy: Local,
        healthCheckNodePort: 30001, clusterIP: 127.77.0.9, clusterIPs: [127.77.0.9], ipFamilies: [IPv4],
        ports: [{port: 80, nodePort: 30000}]}"""
    obj = resource("v1", "Service", {"spec": value(stored)})
    result = after(obj, f"ensure: {{spec: {spec}}}", old=obj)["spec"]
    assert result["type"] == value(spec)["type"]
    assert "externalTrafficPolicy" not in result


def test_a_custom_resource_may_be_incomplete():
    obj = widget("containers: [{name: a, resources: {requests: {cpu: 2}}}]")
    step = "{each: containers, default: {readinessProbe: {timeoutSeconds: 5}, resources: {limits: {cpu: 1}}}}"
    expected = "containers: [{name: a, resources: {requests: {cpu: 2}}, readinessProbe: {timeoutSeconds: 5}}]"
    assert after(obj, step) == widget(expected)


@pytest.mark.parametrize(
    "fragment",
    [
        "metadata: {labels: {a: b}, annotations: {a: b}}",
        "spec: {nodeSelector: {a: b}, imagePullSecrets: [{name: a}], priorityClassName: a}",
    ],
)
def test_a_step_that_can_break_nothing_is_not_watched(fragment):
    assert watchlist_for(Layout(schema_for("v1", "Pod"), ("spec",)), [((), value(fragment))]) is None


def test_constraints_take_values_of_any_shape():
    chance = random.Random(1)

    def junk(paths):
        if chance.random() < 0.15 or not (paths := [path for path in paths if path]):
            return chance.choice([None, True, 0, 7, 1.5, "", "a", "1Gi", [], [[]], [1, {}], {}, {"a": []}])
        if any(path[0] is EVERY for path in paths):
            return [junk([path[1:] for path in paths]) for _ in range(2)]
        return {key: junk([path[1:] for path in paths if path[0] == key]) for key, *_ in paths}

    found = 0
    for constraint in catalog.ALL:
        paths = [path for setting in constraint.watched for path in setting.paths]
        for obj in (junk(paths) for _ in range(20)):
            if type(obj) is dict and obj.keys() >= constraint.needs:
                found += len(list(constraint.find(obj)))
    assert found


def test_a_change_that_counts_as_harmless_adds_no_conflict():
    chance = random.Random(1)

    def port():
        fields = {"name": chance.choice("abc"), "hostPort": chance.choice([0, 80]), "protocol": "UDP"}
        return {"containerPort": chance.choice([80, 81]), **dict(chance.sample([*fields.items()], 1))}

    def named():
        return {"name": chance.choice("abc")}

    def edited(items, new):
        at = chance.randrange(len(items) + 1)
        return chance.choice(
            [items, items, [*items, new()], [*items[:at], new(), *items[at + 1 :]], items[1:]]
        )

    def step(obj):
        spec, [container] = obj["spec"], obj["spec"]["containers"]
        lists = {"ports": port, "volumeMounts": named}
        container = {field: edited(container.get(field, []), new) for field, new in lists.items()}
        spec = {"containers": [container], "volumes": edited(spec.get("volumes", []), named)}
        return {"spec": spec | {"hostNetwork": chance.random() < 0.2}}

    def parts(obj):
        return {"Pod": obj, "PodSpec": obj["spec"], "Container": obj["spec"]["containers"][0]}

    def culprits(constraint, value):
        return {sides[0].path for sides in constraint.find(value)}

    harmless, harmful = set(), set()
    for _ in range(200):
        obj = {"spec": {"containers": [{}]}}
        for _ in range(8):
            before, now = parts(obj), parts(obj := step(obj))
            for name, part in now.items():
                for each in (each for each in catalog.BY_DEFINITION[name] if each.is_harmless):
                    if not culprits(each, part) <= culprits(each, before[name]):
                        assert not each.is_harmless(part, before[name]), (each.name, before[name], part)
                        harmful.add(each.name)
                    elif each.is_harmless(part, before[name]):
                        harmless.add(each.name)
    assert len(harmful) == 3
    assert harmful <= harmless


def test_what_names_a_removed_item_goes_with_it():
    profile = {"container.apparmor.security.beta.kubernetes.io/debug": "unconfined"}
    before = pod("initContainers: [{name: debug}, {name: own}]", annotations=profile | {"a": "b"})
    step = "{each: containers, where: [{path: item.name, operator: In, values: [debug]}], remove: true}"
    assert after(before, step) == pod("initContainers: [{name: own}]", annotations={"a": "b"})


def test_a_removal_that_nothing_can_make_up_for_fails_the_policy():
    service = resource("v1", "Service", "spec: {type: NodePort, ports: [{port: 23}]}")
    mutation = mutate(service, policy("{each: object.spec.ports, remove: true}", kinds=["Service"]))
    assert "spec.ports" in said(mutation)["failed"]
