"""With a real controller manager, a workload is refused exactly when its Pod would be."""

import json
import re

import pytest

from kubegraft import manifests
from kubegraft.cluster.client import Client
from kubegraft.cluster.lookup import InformerLookup
from kubegraft.cluster.options import ClusterConfig
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.policy.pod_completion import PodCompletion
from tests.harness.control_plane import ControlPlane
from tests.harness.objects import manifest
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook
from tests.policy.validation.judging import rules
from tests.policy.validation.test_cluster_defaults import COMPLETED
from tests.policy.writing import pod, policy, resource, value

pytestmark = pytest.mark.slow

KINDS = [kind for _, kind in WORKLOADS]
RULES = [
    "{name: images, each: containers, require: {image: {$matches: ours.test/.*}}}",
    "{name: cpu, each: containers, require: {resources: {requests: {cpu: {$max: 1}}}}}",
    "{name: host, forbid: {spec: {hostPID: true}}}",
    "{name: token, require: {spec: {volumes: [{projected: {$exists: true}}]}}}",
]
POLICIES = [
    policy("images: [{from: docker.io, to: ours.test}]"),
    policy(
        "ensure: {spec: {containers: [{name: proxy, image: evil.test/a}]}}",
        name="inject",
        match="objectSelector: {matchLabels: {variant: injected}}",
    ),
    rules(*RULES, name="early", match="namespaces: [early, older]"),
    # Here the controllers get to try, which shows what would have come of the Pod.
    rules(*RULES, name="late", match="namespaces: [late]", workloads=False),
]
GOOD = "{name: a, image: ours.test/a, resources: {limits: {cpu: 1}}}"
# The Pod's spec, and whether it is admitted.
VARIANTS = {
    "good": (f"containers: [{GOOD}]", True),
    "mended": ("containers: [{name: a, image: nginx, resources: {requests: {cpu: 1}}}]", True),
    "injected": (f"containers: [{GOOD}]", False),
    "init": (f"{{containers: [{GOOD}], initContainers: [{{name: b, image: evil.test/a}}]}}", False),
    "tokenless": (f"{{containers: [{GOOD}], automountServiceAccountToken: false}}", False),
}
OLDER = "{hostPID: true, containers: [{name: a, image: evil.test/a}, {name: b, image: evil.test/b}]}"


def workload(kind, variant, pod_spec, namespace):
    name = f"{kind.lower()}-{variant}"
    labels, is_batch = {"app": name, "variant": variant}, kind.endswith("Job")
    restart = {"restartPolicy": "Never" if is_batch else "Always"}
    spec = {"template": {"metadata": {"labels": labels}, "spec": value(pod_spec) | restart}}
    if kind == "CronJob":
        spec = {"schedule": "* * * * *", "jobTemplate": {"spec": spec}}
    elif not is_batch and kind != "ReplicationController":
        spec["selector"] = {"matchLabels": labels}
    api_version = "batch/v1" if is_batch else "v1" if kind == "ReplicationController" else "apps/v1"
    return manifest(api_version, kind, name, spec=spec, namespace=namespace)


def in_all_variants(namespace):
    return [workload(kind, name, spec, namespace) for kind in KINDS for name, (spec, _) in VARIANTS.items()]


def listed(plane, namespace, plural, group="api/v1"):
    return plane.api("GET", f"/{group}/namespaces/{namespace}/{plural}").json()["items"]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    policies = tmp_path_factory.mktemp("workloads") / "policies.yaml"
    policies.write_text(manifests.to_yaml(*POLICIES))
    with ControlPlane("--disable-admission-plugins=TaintNodesByCondition", controllers=True) as plane:
        for name in ("early", "late", "older"):
            plane.create_namespace(name)
        older = [workload(kind, "old", OLDER, "older") for kind in KINDS]
        plane.kubectl("apply", "-f-", input=[manifest("v1", "Node", "one"), *older])
        with (
            Webhook(f"--policies={policies}", f"--kubeconfig={plane.kubeconfig}") as webhook,
            webhook.registered(plane, "/mutate", "/validate"),
        ):
            yield plane


def test_a_workload_is_refused_at_apply_exactly_when_its_pod_would_be(plane):
    applied = plane.kubectl("apply", "-f-", "-oname", input=in_all_variants("early"), check=False)
    admitted = {line.partition("/")[2] for line in applied.stdout.splitlines()}
    assert admitted == {f"{kind.lower()}-{name}" for kind in KINDS for name in VARIANTS if VARIANTS[name][1]}
    assert applied.stderr.count('ValidationPolicy "early" refuses') == len(KINDS) * len(VARIANTS) - len(
        admitted
    )

    plane.kubectl("apply", "-f-", input=in_all_variants("late"))
    for name in VARIANTS:  # as if their schedule had come round
        path = f"/apis/batch/v1/namespaces/late/cronjobs/cronjob-{name}"
        for subresource, patch in (
            ("/status", {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}),
            ("", {"spec": {"startingDeadlineSeconds": 120}}),
        ):
            plane.api("PATCH", path + subresource, patch, content_type="application/merge-patch+json")

    def outcomes():
        made = {each["metadata"]["labels"]["app"] for each in listed(plane, "late", "pods")}
        events = [each for each in listed(plane, "late", "events") if '"late" refuses Pod' in each["message"]]
        refused = {"-".join(each["involvedObject"]["name"].split("-")[:2]) for each in events}
        return len(made | refused) == len(KINDS) * len(VARIANTS) and (made, refused)

    made, refused = wait_until(outcomes, "every controller to try", 90)
    assert made == admitted
    assert refused.isdisjoint(admitted)


@pytest.mark.parametrize("kind", KINDS)
def test_an_older_workload_can_be_scaled_mended_step_by_step_and_deleted(plane, kind):
    target = f"{kind.lower()}/{kind.lower()}-old"
    if kind not in ("DaemonSet", "Job", "CronJob"):
        plane.kubectl("scale", "-nolder", target, "--replicas=2")
    plane.kubectl("label", "-nolder", target, "a=b")
    if kind != "Job":  # whose template cannot change
        worse = plane.kubectl("set", "image", "-nolder", target, "a=evil.test/c", check=False)
        assert "images: container a: image must match" in worse.stderr
        plane.kubectl("set", "image", "-nolder", target, "a=ours.test/a")
    if kind == "Deployment":
        of_it = "replicasets?labelSelector=app=deployment-old"
        wait_until(lambda: len(listed(plane, "older", of_it, "apis/apps/v1")) == 2, "the rollout")
    plane.kubectl("delete", "-nolder", target, "--cascade=foreground", "--timeout=60s")


def test_a_pod_is_completed_as_the_api_server_completes_it(plane):
    plane.create_namespace("given")
    ranges = "[{type: Container, default: {cpu: 1}, min: {ephemeral-storage: 1Mi}, max: {memory: 1Gi}}]"
    given = [
        resource("v1", "LimitRange", f"spec: {{limits: {ranges}}}"),
        *(each for each, *_ in COMPLETED[1:]),
    ]
    plane.kubectl("apply", "-ngiven", "-f-", input=given)
    client = Client(ClusterConfig(kubeconfig=str(plane.kubeconfig)))
    own = value("initContainers: [{name: a, image: a, resources: {requests: {cpu: 10m}}}]")
    own["imagePullSecrets"] = [{"name": "own"}]

    def parts(of):
        text = json.dumps([of["spec"], of["metadata"]["annotations"]])
        text = text.replace("ours.test/library/", "")  # this cluster has a policy that mirrors images
        return json.loads(re.sub(r"kube-api-access-\w+", "token", text))

    for spec in (own, *(spec for _, spec, _ in COMPLETED)):
        sent = pod(spec, namespace="given")
        real = plane.api("POST", "/api/v1/namespaces/given/pods?dryRun=All", sent).json()
        assert parts(PodCompletion(InformerLookup(client), "given").as_received(sent)) == parts(real)
    client.close()
    plane.kubectl("delete", "-ngiven", "-f-", input=given)
