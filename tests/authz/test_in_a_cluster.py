"""The modes and the guards, behind a real API server and its controllers."""

import json
from contextlib import contextmanager

import pytest

from tests.harness.control_plane import ControlPlane
from tests.harness.objects import deployment, pod
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook

PRIVILEGED = {"name": "agent", "image": "agent:1", "securityContext": {"privileged": True}}


@pytest.fixture(scope="module")
def plane():
    with ControlPlane(controllers=True) as plane:
        plane.kubectl("create", "clusterrolebinding", "dev", "--clusterrole=cluster-admin", "--user=dev")
        yield plane


@contextmanager
def serving(plane, *flags):
    with Webhook(*flags) as webhook, webhook.registered(plane, "/authorize", "/validate"):
        yield webhook


def images_of_pods(plane, namespace):
    pods = plane.api("GET", f"/api/v1/namespaces/{namespace}/pods").json()["items"]
    return [pod["spec"]["containers"][0]["image"] for pod in pods]


def refusal(plane, command, user="dev", **options):
    result = plane.kubectl(*command.split(), user=user, check=False, **options)
    assert result.returncode == 1
    return result.stderr


def test_under_always_deny_controllers_work_and_reviews_are_answered(plane):
    with serving(plane, "--authorization-mode=AlwaysDeny"):
        assert "Everything is forbidden." in refusal(plane, "create configmap settings -n kube-system")
        assert plane.kubectl("auth", "can-i", "create", "pods", user="dev").stdout == "yes\n"
        assert "*.*" in plane.kubectl("auth", "can-i", "--list", user="dev").stdout
        assert "dev" in plane.kubectl("auth", "whoami", user="dev").stdout

        plane.kubectl("create", "namespace", "denied")
        plane.kubectl("create", "deployment", "web", "--image=web:1", "--replicas=2", "-n", "denied")
        wait_until(lambda: images_of_pods(plane, "denied") == ["web:1"] * 2, "the Deployment's Pods")
        plane.kubectl("delete", "deployment", "web", "-n", "denied")
        wait_until(lambda: not images_of_pods(plane, "denied"), "the garbage collector")


def test_a_user_whom_abac_allows_one_namespace_gets_pods_there(plane, tmp_path):
    policy = tmp_path / "abac.jsonl"
    policy.write_text('{"user": "dev", "namespace": "shop"}')
    plane.create_namespace("shop")
    with serving(plane, "--authorization-mode=ABAC", f"--authorization-policy-file={policy}"):
        plane.kubectl("create", "deployment", "web", "--image=web:1", "-n", "shop", user="dev")
        wait_until(lambda: images_of_pods(plane, "shop"), "the Deployment's Pod")
        assert (
            'User "dev" cannot create resource "deployments" in API group "apps" in the namespace "default"'
            in refusal(plane, "create deployment web --image=web:1")
        )


@pytest.mark.parametrize(("enforcement", "warns"), [("Warn", True), ("Audit", False)])
def test_a_trial_admits_the_request_and_counts_it(plane, enforcement, warns):
    flags = ("--authorization-mode=AlwaysDeny", f"--authorization-enforcement={enforcement}")
    with serving(plane, *flags) as webhook:
        result = plane.kubectl("create", "configmap", "trial", "--dry-run=server", user="dev")
        assert ("Everything is forbidden." in result.stderr) == warns
        assert webhook.metric("kubegraft_policy_outcomes_total", mode=enforcement, outcome="refused") == 1
        webhook.process.wait_until(lambda: "Everything is forbidden." in webhook.process.log)


def test_guards_refuse_new_violations_and_let_older_ones_live_on(plane):
    plane.create_namespace("agents")
    agent = deployment(
        "agent",
        namespace="agents",
        pod_spec={"containers": [PRIVILEGED]},
        spec={"strategy": {"type": "Recreate"}},
    )
    plane.kubectl("create", "-f-", input=[agent, pod("plain")])
    plane.kubectl("create", "service", "clusterip", "old", "--tcp=80", "--clusterip=127.77.9.9")
    with serving(plane, f"--kubeconfig={plane.kubeconfig}", "--portal-net=127.77.1.0/24,192.0.2.0/24"):
        plane.kubectl("set", "image", "deployment/agent", "agent=agent:2", "-n", "agents", user="dev")
        wait_until(lambda: images_of_pods(plane, "agents") == ["agent:2"], "the rollout")
        plane.kubectl("delete", "deployment", "agent", "-n", "agents", user="dev")
        assert "privileged containers are not allowed" in refusal(plane, "create -f-", input=agent)
        assert "ephemeralContainers[0]" in refusal(plane, "debug plain --image=tools:1 --profile=sysadmin")

        plane.kubectl("label", "service", "old", "tier=web", user="dev")
        plane.kubectl(
            "create", "service", "clusterip", "new", "--tcp=80", "--clusterip=127.77.1.1", user="dev"
        )
        assert "outside" in refusal(plane, "create service clusterip out --tcp=80 --clusterip=127.77.2.1")
        assert "inside" in refusal(plane, 'patch service new -p {"spec":{"externalIPs":["192.0.2.1"]}}')


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_as_an_authorizer_it_grants_reads_and_follows_edits_to_the_file(version, tmp_path):
    policy, kubeconfig = tmp_path / "abac.jsonl", tmp_path / "kubeconfig"
    policy.write_text('{"group": "audit", "namespace": "default", "readonly": true}')
    with Webhook("--authorization-mode=ABAC", f"--authorization-policy-file={policy}") as webhook:
        cluster = {"server": f"{webhook.url}/authorize", "certificate-authority": webhook.ca_file}
        config = {
            "clusters": [{"name": "kubegraft", "cluster": cluster}],
            "contexts": [{"name": "kubegraft", "context": {"cluster": "kubegraft"}}],
            "current-context": "kubegraft",
        }
        kubeconfig.write_text(json.dumps(config))
        flags = (
            f"--authorization-webhook-config-file={kubeconfig}",
            f"--authorization-webhook-version={version}",
            "--authorization-webhook-cache-authorized-ttl=1ms",
            "--authorization-webhook-cache-unauthorized-ttl=1ms",
        )
        with ControlPlane(*flags, authorization_mode="RBAC,Webhook") as plane:

            def status(method, namespace):
                path = f"/api/v1/namespaces/{namespace}/secrets"
                return plane.api(method, path, user="ann", headers={"Impersonate-Group": "audit"}).status_code

            assert [status("GET", "default"), status("DELETE", "default")] == [200, 403]
            assert status("GET", "kube-system") == 403
            policy.write_text('{"group": "audit", "namespace": "kube-system", "readonly": true}')
            wait_until(lambda: status("GET", "kube-system") == 200, "the edit to take effect")
            assert status("GET", "default") == 403
