"""`workloads` covers what the real controllers make for a workload, and nothing that only claims so."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from kubegraft import manifests
from kubegraft.kube.identities import controller_account
from kubegraft.patch import merge_patch
from tests.cli.commands import kubegraft
from tests.cluster.release import paused
from tests.harness import objects
from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook
from tests.policy.exemptions.samples import LATEST, POLICIES, exemption
from tests.policy.writing import policy
from tests.simulation.test_controllers import WORKLOADS

pytestmark = pytest.mark.slow

PODS = "/api/v1/namespaces/default/pods"
SETS = "/apis/apps/v1/namespaces/default/replicasets"
MERGE = "application/merge-patch+json"
JOB = next(each for each in WORKLOADS if each["kind"] == "Job")
CRON_JOB = objects.manifest(
    "batch/v1",
    "CronJob",
    "cronjob",
    spec={
        "schedule": "* * * * *",
        "jobTemplate": {
            "spec": merge_patch(JOB["spec"], {"template": {"metadata": {"labels": {"app": "CronJob"}}}})
        },
    },
)
EXEMPT = [
    json.loads(json.dumps(each).replace('"image": "a"', f'"image": "{LATEST}"'))
    for each in (*WORKLOADS, CRON_JOB)
]
RULE = {
    "operations": ["CREATE", "UPDATE", "CONNECT"],
    "apiGroups": ["", "apps", "batch"],
    "apiVersions": ["v1"],
    "resources": ["pods", "pods/exec", "pods/ephemeralcontainers", "replicationcontrollers"],
}
RULE["resources"] += ["deployments", "replicasets", "daemonsets", "statefulsets", "jobs", "cronjobs"]


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    names = [f"{each['kind']}/{each['metadata']['name']}" for each in EXEMPT]
    marking = policy("ensure: {metadata: {labels: {marked: 'yes'}}}")
    refusing = [each for kind, each in POLICIES.items() if kind != "PatchPolicy"]
    match = {"kinds": ["Pod"], "subresources": ["exec"]}
    refusing.append(objects.policy("no-exec", match, "AccessPolicy"))
    no_exec = exemption(
        {"workloads": names}, name="exec", policies=[{"kind": "AccessPolicy", "name": "no-exec"}]
    )
    exempting = exemption({"namespaces": ["default"], "workloads": [*names, "Deployment/billing"]})
    path = tmp_path_factory.mktemp("exemptions") / "policies.yaml"
    path.write_text(manifests.to_yaml(marking, *refusing, exempting, no_exec))
    return path


@pytest.fixture(scope="module")
def plane(policies):
    with (
        ControlPlane("--disable-admission-plugins=TaintNodesByCondition", controllers=True) as plane,
        Webhook(f"--policies={policies}", f"--kubeconfig={plane.kubeconfig}") as webhook,
        webhook.registered(plane, "/mutate", "/validate", rules=[RULE]),
    ):
        plane.kubectl("create", "-f-", input=[objects.manifest("v1", "Node", "node"), *EXEMPT])
        # As if it had missed a run, so that it need not wait for the next minute.
        missed = {"status": {"lastScheduleTime": f"{datetime.now(UTC) - timedelta(minutes=2):%FT%TZ}"}}
        plane.kubectl("patch", "cronjob/cronjob", "--subresource=status", "-p", json.dumps(missed))
        plane.kubectl("annotate", "cronjob/cronjob", "wake=up")
        yield plane


def listed(plane, path, app):
    return wait_until(lambda: plane.api("GET", f"{path}?labelSelector=app={app}").json()["items"], app, 70)


def is_marked(pod):
    return "marked" in pod["metadata"]["labels"]


@pytest.mark.parametrize("kind", [each["kind"] for each in EXEMPT])
def test_a_controllers_pod_is_exempt_and_a_copy_of_it_is_not(plane, kind):
    real, *_ = listed(plane, PODS, kind)
    assert not is_marked(real)
    metadata = real["metadata"] | {"name": f"{real['metadata']['name']}x", "resourceVersion": None}
    reply = plane.api("POST", f"{PODS}?dryRun=All", real | {"metadata": metadata})
    assert reply.status_code == 403, reply.text


def test_a_workload_with_a_longer_name_is_not_exempt(plane):
    plane.kubectl("create", "-f-", input=objects.deployment("billing-v2"))
    assert is_marked(listed(plane, PODS, "billing-v2")[0])


def test_an_earlier_revision_stays_exempt_and_a_forged_one_is_not(plane):
    plane.kubectl("create", "-f-", input=objects.deployment("billing", image=LATEST))
    [first], [genuine] = listed(plane, PODS, "billing"), listed(plane, SETS, "billing")
    # With no kubelet the rollout never ends, so the old ReplicaSet has to replace its Pod.
    plane.kubectl("set", "image", "deployment/billing", "web=other:latest")
    wait_until(lambda: len(listed(plane, PODS, "billing")) == 2, "the rollout")
    plane.api("DELETE", f"{PODS}/{first['metadata']['name']}").raise_for_status()
    wait_until(lambda: len(listed(plane, PODS, "billing")) == 2, "the replacement")
    assert not any(map(is_marked, listed(plane, PODS, "billing")))

    forged = objects.deployment("forged") | {"kind": "ReplicaSet"}
    forged["metadata"] = {"name": "billing-forged", "ownerReferences": genuine["metadata"]["ownerReferences"]}
    # Labelled as the Deployment's, or its controller would disown it; paused, or it would scale it down.
    forged["metadata"]["labels"] = {"app": "billing"}
    plane.kubectl("rollout", "pause", "deployment/billing")
    offending = merge_patch(forged, {"spec": objects.deployment("forged", image=LATEST)["spec"]})
    assert plane.api("POST", SETS, offending).status_code == 403
    plane.api("POST", SETS, forged).raise_for_status()
    assert is_marked(listed(plane, PODS, "forged")[0])


def test_a_stored_pod_is_exempt_only_if_a_controller_made_it(plane):
    [real] = listed(plane, PODS, "Job")
    claim = objects.pod("job-claim", ownerReferences=real["metadata"]["ownerReferences"])
    plane.api("POST", f"{PODS}?fieldManager=kube-controller-manager", claim).raise_for_status()

    def debug(pod):
        patch = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "debug:latest"}]}}
        path = f"{PODS}/{pod['metadata']['name']}/ephemeralcontainers?dryRun=All"
        return plane.api("PATCH", path, patch, content_type=MERGE).status_code

    assert (debug(real), debug(claim)) == (200, 403)


def may_exec(plane, name):
    """Past admission, it fails for want of a kubelet."""
    reply = plane.api("POST", f"{PODS}/{name}/exec?command=sh&stdout=true")
    assert reply.status_code in (400, 403), reply.text
    return reply.status_code == 400


@pytest.mark.parametrize("way", ["as-its-manager", "with-its-records", "by-an-update"])
def test_a_pod_that_a_client_signs_as_the_controller_is_not_exempt(plane, way):
    [real] = listed(plane, PODS, "Job")
    name = f"job-{way}"
    signed = {key: real["metadata"][key] for key in ("ownerReferences", "managedFields")}
    sent = signed if way == "with-its-records" else {"ownerReferences": signed["ownerReferences"]}
    manager = "kube-controller-manager" if way != "by-an-update" else "kubectl"
    with paused(plane.controller_manager.popen.pid):  # or it would soon disown it
        fake = objects.pod(name, **sent)
        plane.api("POST", f"{PODS}?fieldManager={manager}", fake).raise_for_status()
        if way == "by-an-update":
            plane.api("PATCH", f"{PODS}/{name}", {"metadata": signed}, content_type=MERGE).raise_for_status()
        assert (may_exec(plane, real["metadata"]["name"]), may_exec(plane, name)) == (True, False)
        unmarked = {"metadata": {"labels": {"marked": None}}}
        assert is_marked(plane.api("PATCH", f"{PODS}/{name}", unmarked, content_type=MERGE).json())
        plane.api("DELETE", f"{PODS}/{name}").raise_for_status()


def test_a_client_cannot_sign_an_earlier_revision_as_the_controller(plane):
    [genuine] = listed(plane, SETS, "Deployment")
    forged = objects.deployment("signed") | {"kind": "ReplicaSet"}
    forged["metadata"] = {key: genuine["metadata"][key] for key in ("ownerReferences", "labels")}
    forged["metadata"]["name"], forged["spec"]["replicas"] = "deployment-signed", 0
    plane.kubectl("rollout", "pause", "deployment/deployment")
    plane.api("POST", f"{SETS}?fieldManager=kube-controller-manager", forged).raise_for_status()
    plane.kubectl("patch", "deployment/deployment", '-p={"spec": {"minReadySeconds": 1}}')  # a later edit
    with paused(plane.controller_manager.popen.pid):
        owner = plane.api("GET", f"{SETS}/deployment-signed").json()["metadata"]
        reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True}
        pod = objects.pod(ownerReferences=[reference | {key: owner[key] for key in ("name", "uid")}])
        made = plane.api("POST", f"{PODS}?dryRun=All", pod, user=controller_account("replicaset"))
        assert is_marked(made.json())


def test_scan_lists_what_is_exempt(plane, policies):
    listed(plane, PODS, "Deployment")
    ran = kubegraft(f"scan --kubeconfig {plane.kubeconfig} --policies {policies} -l app=Deployment -o json")
    [pod] = [item for item in json.loads(ran.stdout)["items"] if item["kind"] == "Pod"]
    assert {(each["result"], each["exemption"]) for each in pod["findings"]} == {("exempt", "e")}
    assert ran.exit_code == 0


def test_only_a_controller_may_take_a_pod_from_its_workload(plane):
    [pod] = listed(plane, PODS, "ReplicationController")
    path, disown = f"{PODS}/{pod['metadata']['name']}", {"metadata": {"ownerReferences": None}}
    assert plane.api("PATCH", path, disown, content_type=MERGE).status_code == 403
    plane.kubectl(
        "delete", "replicationcontroller/replicationcontroller", "--cascade=orphan", "--timeout=30s"
    )
    assert "ownerReferences" not in plane.api("GET", path).json()["metadata"]


def test_a_pod_that_the_controller_adopts_is_not_exempt(plane):
    [real] = listed(plane, PODS, "Deployment")
    name = f"{real['metadata']['generateName']}stray"
    # The finalizer keeps it, whichever Pod the controller finds one too many.
    orphan = objects.pod(name, labels=real["metadata"]["labels"], finalizers=["a.test/keep"])
    plane.api("POST", f"{PODS}?fieldManager=kube-controller-manager", orphan).raise_for_status()
    path = f"{PODS}/{name}"
    wait_until(lambda: plane.api("GET", path).json()["metadata"].get("ownerReferences"), "the adoption")
    assert not may_exec(plane, name)
