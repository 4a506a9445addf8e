"""All the examples together, on a real API server with a real controller manager.

There is no kubelet, so the tests report the Pods' status themselves.
"""

import pytest

from kubegraft import manifests
from tests.harness.control_plane import ControlPlane
from tests.harness.docs import EXAMPLES
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook
from tests.policy.writing import pod, policy, resource, value

MERGE, STRATEGIC = "application/merge-patch+json", "application/strategic-merge-patch+json"
MIRRORED = "mirror.example.com/hub/library"

# What would strand a workload, or set its controller spinning, if nothing held it back.
RISKY = [
    policy(
        "{each: containers, ensure: {env: [{name: TEMPLATE, value: patched}]}}",
        "images: [{from: docker.io, to: mirror.example.com/hub}]",
        name="templates",
        kinds=["Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob"],
    ),
    policy(
        "{each: object.spec.volumeClaimTemplates, ensure: {spec: {storageClassName: fast}}}",
        name="claims",
        kinds=["StatefulSet"],
    ),
    policy(
        "ensure: {metadata: {labels: {app: hijacked, seen: 'true'}}}",
        name="labels",
        kinds=["Pod", "ReplicaSet"],
    ),
    policy(
        "ensure: {spec: {automountServiceAccountToken: false}}",
        name="no-token",
        match="names: [tokenless]",
    ),
    policy(
        "{where: [{path: object.spec.replicas, operator: Gt, values: ['1']}], ensure: {spec: {replicas: 1}}}",
        "{each: containers, default: {env: [{name: K, value: x}], resources: {limits: {memory: 1Gi}}}}",
        name="owned",
        kinds=["Deployment"],
        match="objectSelector: {matchLabels: {owned: 'true'}}",
    ),
    policy(
        "{each: containers, ensure: {resources: {limits: {memory: 256Mi}}}}",
        "ensure: {metadata: {labels: {team: shop}}}",
        name="resized",
        match="names: [resized*]",
    ),
]


def template(app, **spec):
    return {"metadata": {"labels": {"app": app}}, "spec": pod(spec)["spec"]}


def workload(kind, name, **spec):
    selected = {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": template(name)}
    return resource("apps/v1", kind, {"spec": selected | spec}, name=name)


def job(name):
    return resource(
        "batch/v1", "Job", {"spec": {"template": template(name, restartPolicy="Never")}}, name=name
    )


CLAIM = (
    "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
)
YEARLY = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job("cron")["spec"]}}
OLDER = [
    workload("Deployment", "web"),
    workload("StatefulSet", "db", volumeClaimTemplates=[value(CLAIM)]),
    job("once"),
    resource("batch/v1", "CronJob", {"spec": YEARLY}, name="cron"),
    pod(name="held", finalizers=["example.com/hold"]),
    pod(name="debugged"),
]


class Shop:
    """The namespace that the tests work in."""

    def __init__(self, plane):
        self.plane = plane

    def call(self, method, path, body=None, **options):
        group = "api/v1" if path.startswith("pods") else "apis/batch/v1" if "jobs" in path else "apis/apps/v1"
        reply = self.plane.api(method, f"/{group}/namespaces/shop/{path}", body, **options)
        assert reply.ok or reply.status_code == 404, reply.text
        return reply.json() if reply.ok else None

    def apply(self, *objects, flags=()):
        self.plane.kubectl("apply", "-n", "shop", "-f", "-", *flags, input=list(objects))

    def patch(self, path, patch, content_type=MERGE):
        return self.call("PATCH", path, value(patch), content_type=content_type)

    def named(self, plural, prefix):
        return [
            each for each in self.call("GET", plural)["items"] if each["metadata"]["name"].startswith(prefix)
        ]

    def report(self, prefix, phase):
        """Returns the Pods."""
        pods = self.named("pods", prefix)
        for each in pods:
            if each["status"]["phase"] != phase:
                conditions = [{"type": "Ready", "status": str(phase == "Running")}]
                self.patch(
                    f"pods/{each['metadata']['name']}/status",
                    {"status": {"phase": phase, "conditions": conditions}},
                )
        return pods

    def rolled_out(self, path, prefix):
        self.report(prefix, "Running")
        obj = self.call("GET", path)
        counts = [obj["status"].get(key) for key in ("replicas", "updatedReplicas", "readyReplicas")]
        is_current = obj["status"].get("observedGeneration") == obj["metadata"]["generation"]
        return (
            is_current
            and counts == [obj["spec"]["replicas"]] * 3
            and len(self.named("pods", prefix)) == counts[0]
        )

    def finished(self, prefix):
        self.report(prefix, "Succeeded")
        return [each for each in self.named("jobs", prefix) if "completionTime" in each["status"]]

    def delete(self, path, prefix):
        self.call("DELETE", path, {"propagationPolicy": "Foreground"})
        wait_until(lambda: not self.call("GET", path) and not self.named("pods", prefix), f"{path} to go")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    examples = [each.value for each in manifests.read_paths([str(EXAMPLES)])]
    policies = tmp_path_factory.mktemp("together") / "policies.yaml"
    policies.write_text(
        manifests.to_yaml(*RISKY, *(each for each in examples if each["kind"] == "PatchPolicy"))
    )
    with ControlPlane(controllers=True) as plane:
        shop = Shop(plane)
        for name, priority, is_default in (("usual", 1, True), ("urgent", 1000, False)):
            body = {"metadata": {"name": name}, "value": priority, "globalDefault": is_default}
            plane.api("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", body).raise_for_status()
        plane.create_namespace("shop", {"example.com/priority-class": "urgent", "team": "sales"})
        shop.apply(*OLDER)
        wait_until(lambda: shop.rolled_out("deployments/web", "web-"), "the Deployment")
        wait_until(lambda: shop.rolled_out("statefulsets/db", "db-"), "the StatefulSet")
        wait_until(lambda: shop.named("pods", "once-"), "the Job's Pod")
        with (
            Webhook(f"--policies={policies}", f"--kubeconfig={plane.kubeconfig}") as webhook,
            webhook.registered(plane, "/mutate", reinvocationPolicy="IfNeeded"),
        ):
            yield shop


def images(pods):
    return [each["spec"]["containers"][0]["image"] for each in pods]


def test_one_pod_gets_every_job_done(shop):
    spec = """
        terminationGracePeriodSeconds: 900
        tolerations: [{key: gpu, operator: Exists}]
        volumes: [{name: host, hostPath: {path: /}}, {name: tmp, emptyDir: {}}]
        initContainers: [{name: migrate, image: "registry.example.com/migrate:1"}]
        containers:
          - name: web
            image: "acme/web:main"
            securityContext: {privileged: true}
            resources: {requests: {memory: 2Gi}}
            env: [{name: NO_PROXY, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
            volumeMounts: [{name: host, mountPath: /host}]
    """
    created = shop.call("POST", "pods?dryRun=All", pod(spec, labels={"example.com/logs": "true"}))
    spec = created["spec"]
    containers = [*spec["initContainers"], *spec["containers"]]
    assert [(each["image"], each["imagePullPolicy"]) for each in containers] == [
        (f"{MIRRORED}/busybox:1.37", "IfNotPresent"),
        ("registry.example.com/migrate:1", "IfNotPresent"),
        ("mirror.example.com/hub/acme/web:main", "Always"),
        ("mirror.example.com/hub/fluent/fluent-bit:4.0", "IfNotPresent"),
    ]
    for each in containers:
        assert each["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        }
        assert {variable["name"] for variable in each["env"]} == {"NO_PROXY", "HTTPS_PROXY"}
        assert sorted(mount["name"][:9] for mount in each["volumeMounts"]) == ["ca-bundle", "kube-api-"]
        assert each["resources"]["requests"]["cpu"] == "100m"
    assert containers[2]["resources"] == {"requests": {"cpu": "100m", "memory": "2Gi"}}
    assert [each["key"] for each in spec["tolerations"]][::3] == ["gpu", "example.com/spot"]
    assert [each["name"][:9] for each in spec["volumes"]] == ["tmp", "kube-api-", "ca-bundle"]
    expected = value("""
        priorityClassName: urgent
        priority: 1000
        terminationGracePeriodSeconds: 120
        enableServiceLinks: false
        imagePullSecrets: [{name: private-registry}]
        dnsConfig: {options: [{name: ndots, value: "2"}]}
        securityContext: {runAsUser: 1000, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
    """)
    assert {key: spec[key] for key in expected} == expected
    assert created["metadata"]["annotations"] == {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}


def test_a_pod_without_its_token_has_no_token_volume(shop):
    spec = shop.call("POST", "pods?dryRun=All", pod(name="tokenless"))["spec"]
    assert [each["name"] for each in [*spec["volumes"], *spec["containers"][0]["volumeMounts"]]] == [
        "ca-bundle"
    ] * 2


def test_an_older_deployment_scales_rolls_and_goes(shop):
    shop.patch("deployments/web/scale", "spec: {replicas: 3}")
    wait_until(lambda: shop.rolled_out("deployments/web", "web-"), "the third Pod")
    [replica_set] = shop.named("replicasets", "web-")
    assert replica_set["spec"]["template"]["spec"]["containers"][0]["image"] == "nginx:1.27"
    assert sorted(images(shop.named("pods", "web-"))) == [
        f"{MIRRORED}/nginx:1.27",
        "nginx:1.27",
        "nginx:1.27",
    ]

    shop.patch(
        "deployments/web", "spec: {template: {spec: {containers: [{name: web, image: httpd}]}}}", STRATEGIC
    )
    wait_until(lambda: shop.rolled_out("deployments/web", "web-"), "the rollout")
    pods = shop.named("pods", "web-")
    assert images(pods) == [f"{MIRRORED}/httpd"] * 3
    assert {(each["metadata"]["labels"]["app"], each["metadata"]["labels"]["seen"]) for each in pods} == {
        ("web", "true")
    }
    assert len(shop.named("replicasets", "web-")) == 2
    shop.delete("deployments/web", "web-")


def test_an_older_stateful_set_rolls_and_goes(shop):
    shop.patch(
        "statefulsets/db", "spec: {template: {spec: {containers: [{name: web, image: redis}]}}}", STRATEGIC
    )
    wait_until(lambda: shop.rolled_out("statefulsets/db", "db-"), "the rollout")
    assert images(shop.named("pods", "db-")) == [f"{MIRRORED}/redis"] * 2
    shop.delete("statefulsets/db", "db-")


def test_an_older_job_is_applied_again_finishes_and_goes(shop):
    again = job("once")
    again["metadata"]["annotations"] = {"run": "2"}
    shop.apply(again)
    [finished] = wait_until(lambda: shop.finished("once"), "the Job to finish")
    assert finished["spec"]["ttlSecondsAfterFinished"] == 86400
    assert images(shop.named("pods", "once-")) == ["nginx:1.27"]
    shop.delete("jobs/once", "once-")


def test_an_older_cron_job_runs_once_and_goes(shop):
    shop.patch("cronjobs/cron/status", "status: {lastScheduleTime: '2020-01-01T00:00:00Z'}")
    shop.patch("cronjobs/cron", "spec: {suspend: false}")
    wait_until(lambda: shop.finished("cron-"), "its Job to finish")
    assert len(shop.named("jobs", "cron-")) == 1
    assert images(shop.named("pods", "cron-")) == [f"{MIRRORED}/nginx:1.27"]
    shop.delete("cronjobs/cron", "cron-")


@pytest.mark.parametrize("flags", [(), ("--server-side", "--force-conflicts")], ids=["client", "server"])
def test_a_patched_job_and_pod_can_be_applied_again(shop, flags):
    name = f"again{len(flags)}"
    spec = """
        tolerations: [{key: gpu, operator: Exists}]
        volumes: [{name: host, hostPath: {path: /}}]
        containers:
          - name: web
            image: nginx
            securityContext: {privileged: true}
            volumeMounts: [{name: host, mountPath: /host}]
    """
    objects = job(name), pod(spec, name=name, labels={"example.com/logs": "true"})
    shop.apply(*objects, flags=flags)
    first = shop.call("GET", f"pods/{name}")["spec"]
    shop.apply(*objects, flags=flags)
    assert shop.call("GET", f"pods/{name}")["spec"] == first


def test_a_finalizer_comes_off_an_older_pod(shop):
    before = shop.call("GET", "pods/held")
    assert shop.patch("pods/held", "metadata: {finalizers: null}")["spec"] == before["spec"]


def test_an_older_pod_can_be_debugged(shop):
    before = shop.call("GET", "pods/debugged")["spec"]
    for name in ("first", "second"):
        debugger = {"spec": {"ephemeralContainers": [{"name": name, "image": "busybox"}]}}
        spec = shop.patch("pods/debugged/ephemeralcontainers", debugger, STRATEGIC)["spec"]
    for each in spec.pop("ephemeralContainers"):
        assert (each["image"], each["securityContext"]["capabilities"]) == (
            f"{MIRRORED}/busybox",
            {"drop": ["ALL"]},
        )
    assert spec == before


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client", "server"])
def test_an_owners_later_choice_beats_a_default(shop, flags):
    name = f"owned{len(flags)}"

    def applied(fields):
        containers = [{"name": "web", "image": "a", **fields}]
        manifest = workload("Deployment", name, replicas=0, template=template(name, containers=containers))
        manifest["metadata"]["labels"] = {"owned": "true"}
        shop.apply(manifest, flags=flags)
        [container] = shop.call("GET", f"deployments/{name}")["spec"]["template"]["spec"]["containers"]
        return next(each for each in container["env"] if each["name"] == "K"), container["resources"]

    assert applied({}) == ({"name": "K", "value": "x"}, {"limits": {"memory": "1Gi"}})
    variable = {"name": "K", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}
    resources = {"requests": {"memory": "2Gi"}}
    assert applied({"env": [variable], "resources": resources}) == (variable, resources)
    assert shop.patch(f"deployments/{name}/scale", "spec: {replicas: 50}")["spec"] == {"replicas": 1}


def test_a_replica_gets_a_label_that_is_not_selected_and_keeps_its_limit(shop):
    replica_set = workload("ReplicaSet", "resized", replicas=1, selector={"matchLabels": {"id": "resized"}})
    replica_set["spec"]["template"]["metadata"]["labels"] = {"id": "resized", "team": "bank"}
    shop.apply(replica_set)
    [made] = wait_until(lambda: shop.named("pods", "resized-"), "its Pod")
    assert made["metadata"]["labels"]["team"] == "shop"
    resources = "{limits: {cpu: 2, memory: 8Gi}, requests: {memory: 1Gi}}"
    larger = f"spec: {{containers: [{{name: web, resources: {resources}}}]}}"
    [container] = shop.patch(f"pods/{made['metadata']['name']}/resize", larger, STRATEGIC)["spec"][
        "containers"
    ]
    assert container["resources"]["limits"] == {"cpu": "2", "memory": "256Mi"}
