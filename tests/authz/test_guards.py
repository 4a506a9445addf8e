from ipaddress import ip_network

import pytest

from kubegraft.authz.guards import Guards
from kubegraft.policy.lookup import StaticLookup
from tests.harness.objects import manifest, pod
from tests.harness.reviews import request

PLAIN = {"name": "web", "securityContext": {"privileged": False}}
PRIVILEGED = {"name": "agent", "securityContext": {"privileged": True}}
HOST_PROCESS = {"windowsOptions": {"hostProcess": True}}
OWNER = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": True}
OWNED = {"ownerReferences": [OWNER]}
MIRROR = {"annotations": {"kubernetes.io/config.mirror": "1"}}
CONTROLLER = "system:serviceaccount:kube-system:daemon-set-controller"
PORTALS = Guards(portal_nets=(ip_network("10.96.0.0/16"), ip_network("fd00::/108")))


def pod_of(*containers, metadata=None, **spec):
    return pod(spec={"containers": [*containers], **spec}, **(metadata or {}))


def workload(api_version, kind, path):
    value = {"containers": [PRIVILEGED]}
    for field in reversed(path.split(".")):
        value = {field: value}
    return manifest(api_version, kind) | value


def daemon_set(container):
    metadata, template = {"name": "agent", "namespace": "default"}, {"spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": metadata,
        "spec": {"template": template},
    }


def service(**spec):
    return manifest("v1", "Service", spec=spec)


def refusal(obj, old=None, guards=PORTALS, stored=(), **options):
    read = StaticLookup(stored, assume_namespaces=True).get
    findings = guards.review(request(obj, operation="UPDATE" if old else "CREATE", old=old, **options), read)
    return "".join(finding.message for finding in findings)


@pytest.mark.parametrize(
    ("api_version", "kind", "path"),
    [
        ("v1", "Pod", "spec"),
        ("v1", "PodTemplate", "template.spec"),
        ("v1", "ReplicationController", "spec.template.spec"),
        ("apps/v1", "DaemonSet", "spec.template.spec"),
        ("apps/v1", "Deployment", "spec.template.spec"),
        ("apps/v1", "ReplicaSet", "spec.template.spec"),
        ("apps/v1", "StatefulSet", "spec.template.spec"),
        ("batch/v1", "Job", "spec.template.spec"),
        ("batch/v1", "CronJob", "spec.jobTemplate.spec.template.spec"),
    ],
)
def test_a_privileged_container_is_refused_in_every_workload_unless_allowed(api_version, kind, path):
    obj = workload(api_version, kind, path)
    place = f"{path}.containers[0].securityContext.privileged"
    assert refusal(obj) == f"privileged containers are not allowed: {place}"
    assert refusal(obj, guards=Guards(allow_privileged=True)) == ""


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        (None, pod_of(PLAIN, initContainers=[PRIVILEGED]), "spec.initContainers[0]"),
        (None, pod_of({"name": "a", "securityContext": HOST_PROCESS}), "hostProcess"),
        (None, pod_of(PLAIN, securityContext=HOST_PROCESS), "hostProcess"),
        (pod_of(PLAIN), pod_of(PLAIN, ephemeralContainers=[PRIVILEGED]), "spec.ephemeralContainers[0]"),
        (pod_of(PLAIN, PRIVILEGED), pod_of(PRIVILEGED | {"name": "web"}), "spec.containers[0]"),
        (None, pod_of(*(PRIVILEGED | {"name": str(i)} for i in range(500))), "and 490 more"),
    ],
)
def test_a_container_that_becomes_privileged_is_refused(old, new, place):
    assert place in refusal(new, old)


def test_a_container_that_was_privileged_may_be_changed_moved_and_deleted():
    old = pod_of(PRIVILEGED)
    assert refusal(pod_of(PLAIN, PRIVILEGED | {"image": "agent:2"}), old) == ""
    assert Guards().review(request(old, operation="DELETE"), lambda _: None) == []


@pytest.mark.parametrize(
    ("metadata", "user", "group", "passes"),
    [
        (OWNED, CONTROLLER, "x", True),
        (OWNED, "system:kube-controller-manager", "x", True),
        (MIRROR, "system:node:a", "system:nodes", True),
        ({}, CONTROLLER, "x", False),
        ({}, "system:node:a", "system:nodes", False),
        (OWNED | MIRROR, "root", "system:masters", False),
        (OWNED, "system:serviceaccount:kube-system:helm", "system:serviceaccounts:kube-system", False),
    ],
)
def test_only_the_control_plane_may_copy_a_privileged_template(metadata, user, group, passes):
    copy = pod_of(PRIVILEGED, metadata=metadata)
    assert (refusal(copy, user=user, groups=[group], stored=[daemon_set(PRIVILEGED)]) == "") == passes


@pytest.mark.parametrize("stored", [[], [daemon_set(PLAIN)], [daemon_set(PRIVILEGED | {"name": "other"})]])
def test_a_controller_s_pod_may_be_no_more_privileged_than_its_template(stored):
    assert "containers[0]" in refusal(pod_of(PRIVILEGED, metadata=OWNED), user=CONTROLLER, stored=stored)


@pytest.mark.parametrize(
    ("spec", "violation"),
    [
        (
            {"clusterIP": "10.96.0.9", "clusterIPs": ["10.96.0.9", "fd00::9"], "externalIPs": ["10.97.0.0"]},
            "",
        ),
        ({"clusterIP": "None", "clusterIPs": ["None"]}, ""),
        ({"type": "ExternalName", "clusterIP": ""}, ""),
        ({"clusterIP": "10.97.0.1", "clusterIPs": ["10.97.0.1"]}, "spec.clusterIP is outside it"),
        ({"clusterIPs": ["10.96.0.9", "fd01::9"]}, "spec.clusterIPs[1] is outside it"),
        ({"externalIPs": ["192.0.2.1", "10.96.255.255"]}, "spec.externalIPs[1] is inside it"),
        ({"externalIPs": ["FD00:0000::0010"]}, "spec.externalIPs[0] is inside it"),
        ({"externalIPs": ["010.096.000.010"]}, "spec.externalIPs[0] is inside it"),
        ({"externalIPs": ["::ffff:10.96.0.10"]}, "spec.externalIPs[0] is inside it"),
        ({"externalIPs": ["s3cret"]}, "spec.externalIPs[0] is not an IP address"),
    ],
)
def test_the_portal_range_holds_cluster_ips_and_no_others(spec, violation):
    rule = "the range for cluster IPs is 10.96.0.0/16, fd00::/108"
    assert refusal(service(**spec)) == (violation and f"{rule}: {violation}")
    assert refusal(service(**spec), guards=Guards()) == ""


def test_a_service_keeps_its_misplaced_addresses_but_gains_none():
    old = service(clusterIP="10.0.0.1", externalIPs=["10.96.0.1"])
    assert refusal(service(clusterIP="10.0.0.1", externalIPs=["192.0.2.1", "10.96.0.1"]), old) == ""
    worse = service(clusterIP="10.0.0.1", externalIPs=["10.96.0.1", "10.96.0.2"])
    assert refusal(worse, old).endswith(": spec.externalIPs[1] is inside it")


def test_guards_that_are_off_need_to_see_nothing():
    assert Guards(allow_privileged=True).resources == []
    assert {("", "pods/ephemeralcontainers"), ("", "services")} < set(PORTALS.resources)
