"""The default install, with real Pods behind the Service, through all that happens to it."""

import base64
import json
import os

import pytest

from tests.cluster.objects import config_map, labelling, named, pod, refusing
from tests.e2e.cluster import CONFIGURATIONS, WORKLOADS, Load
from tests.harness.objects import policy
from tests.harness.processes import wait_until
from tests.harness.reviews import review

GREETING = {"name": "GREETING", "value": "grafted"}
NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}


@pytest.fixture(scope="module", autouse=True)
def _installed(cluster):
    try:
        cluster.deploy()
        cluster.enforce(labelling("grafted", "Pod"))
        yield
    finally:
        cluster.clear()


def test_a_deployments_pods_run_with_the_patch(cluster):
    cluster.enforce(policy("greeting", "Pod", steps=[{"each": "containers", "ensure": {"env": [GREETING]}}]))
    container = {
        "name": "app",
        "image": cluster.image,
        "command": ["sh", "-c", "echo $GREETING; exec sleep 600"],
    }
    template = {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 0},
    }
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    cluster.kubectl("apply", "-f-", input=named("apps/v1", "Deployment", "web", WORKLOADS, spec=spec))
    cluster.kubectl("rollout", "status", "deployment/web", f"-n={WORKLOADS}", "--timeout=90s")
    assert (
        wait_until(lambda: cluster.kubectl("logs", "deployment/web", f"-n={WORKLOADS}").stdout, "a line")
        == "grafted\n"
    )


@pytest.mark.skipif("E2E_KIND_CLUSTER" not in os.environ, reason="the image may have been built without gcc")
def test_the_image_is_compiled(cluster):
    metadata = next(iter(cluster.replicas().values()))["metadata"]
    command = "python", "-c", "from kubegraft.server import app; print(app.is_compiled())"
    answer = cluster.kubectl("exec", metadata["name"], f"-n={metadata['namespace']}", "--", *command)
    assert answer.stdout == "True\n"


def test_an_access_policy_refuses_exec_and_leaves_an_event(cluster):
    match = {"kinds": ["Pod"], "subresources": ["exec"], "namespaces": [WORKLOADS]}
    cluster.enforce(refusing("no-exec", match, message="Ask on-call."))
    cluster.kubectl(
        "apply", "-f-", input=pod("target", WORKLOADS, image=cluster.image, command=["sleep", "600"])
    )
    cluster.kubectl("wait", "--for=condition=Ready", "pod/target", f"-n={WORKLOADS}", "--timeout=90s")
    result = cluster.kubectl("exec", "target", f"-n={WORKLOADS}", "--", "true", check=False)
    assert result.returncode
    assert "Ask on-call." in result.stderr
    wait_until(lambda: "Refused" in cluster.kubectl("describe", "apol/no-exec").stdout, "the Event")
    cluster.kubectl("delete", "pod/target", f"-n={WORKLOADS}", "--grace-period=1", "--wait=false")


def test_ready_means_in_force_on_both_replicas(cluster):
    for generation in range(5):
        cluster.enforce(labelling("generation", "ConfigMap", f"g{generation}"))
        maps = [config_map(f"map-{number}", WORKLOADS) for number in range(10)]
        output = "--output=jsonpath={.metadata.labels.generation} "
        created = cluster.kubectl("create", "--dry-run=server", output, "-f-", input=maps)
        assert created.stdout.split() == [f"g{generation}"] * 10


def test_no_request_suffers_from_a_rolling_restart(cluster):
    old = cluster.replicas()
    with Load(cluster, "grafted"):
        cluster.kubectl("rollout", "restart", "deployment/kubegraft", "-n=kubegraft")
        cluster.wait_for_replicas(other_than=old)


def test_only_the_api_server_is_answered_and_helm_lets_no_request_slip(cluster):
    def post(path):
        proxy = "/api/v1/namespaces/kubegraft/services/https:kubegraft:443/proxy"
        return cluster.kubectl("create", f"--raw={proxy}{path}", "-f-", input=review(pod()), check=False)

    assert '"patch"' in post(cluster.review_path()).stdout
    assert "path in the webhook configuration" in post("/mutate").stderr
    with Load(cluster, "grafted"):
        for helm in ("4", "3"):
            cluster.deploy(version=helm)
            cluster.helm("rollback", "kubegraft", "1", version=helm)  # to a key that has been replaced
        assert "upgrade without --force" in cluster.deploy(None, "--force", version="3", check=False).stderr
        cluster.helm("test", "kubegraft")


def test_no_request_suffers_from_the_deletion_of_a_pod(cluster):
    victim = min(cluster.replicas())
    with Load(cluster, "grafted"):
        cluster.kubectl("delete", "pod", victim, "-n=kubegraft")
        cluster.wait_for_replicas(other_than=[victim])


def test_no_request_suffers_from_a_ca_rotation(cluster):
    def bundles():
        entries = [entry for each in cluster.get(CONFIGURATIONS, "kubegraft") for entry in each["webhooks"]]
        return {base64.b64decode(entry["clientConfig"]["caBundle"]) for entry in entries}

    def only_a_new_ca_is_trusted():
        return len(now := bundles()) == 1 and old not in min(now)

    (old,) = bundles()
    with Load(cluster, "grafted"):
        cluster.kubectl("delete", "secret/kubegraft-tls", "-n=kubegraft")
        wait_until(only_a_new_ca_is_trusted, "the old CA to be dropped")
        cluster.helm("test", "kubegraft")
    assert bundles() == {
        base64.b64decode(cluster.get("secret/kubegraft-tls", "-n=kubegraft")["data"]["ca.crt"])
    }


def test_with_every_replica_down_the_cluster_runs_and_kubegraft_comes_back(cluster):
    audit = {"kinds": ["*"], "operations": ["CREATE", "UPDATE", "DELETE"]}
    cluster.enforce(
        labelling("nodes", "Node"), labelling("everything", "*"), refusing("all", audit, mode="Audit")
    )
    nodes = [node["metadata"]["name"] for node in cluster.get("nodes")]
    # The node controller takes this taint off a ready node, and can only if it gets past the policy on Nodes.
    taint = json.dumps([{"op": "add", "path": "/spec/taints", "value": [NOT_READY]}])
    as_node_controller = (
        "--as=system:serviceaccount:kube-system:node-controller",
        "--as-group=system:serviceaccounts:kube-system",
    )

    cluster.kubectl("scale", "deployment/kubegraft", "-n=kubegraft", "--replicas=0")
    cluster.wait_for_replicas(0)
    refused = cluster.kubectl("create", "--dry-run=server", "-f-", input=pod("p", WORKLOADS), check=False)
    assert "failed calling webhook" in refused.stderr
    cluster.kubectl("create", "--dry-run=server", "-f-", input=pod("p", "kube-system"))
    cluster.kubectl("delete", "ppol/greeting", "--ignore-not-found")
    cluster.kubectl("patch", "node", nodes[0], "--type=json", f"--patch={taint}", *as_node_controller)

    def heartbeats():
        return {lease["spec"]["renewTime"] for lease in cluster.get("leases", "-n=kube-node-lease")}

    before = heartbeats()
    wait_until(lambda: not heartbeats() & before, "every kubelet's next heartbeat")
    wait_until(lambda: not cluster.get("node", nodes[0])["spec"].get("taints"), "the taint to be taken off")
    cluster.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=1s")

    cluster.kubectl("scale", "deployment/kubegraft", "-n=kubegraft", "--replicas=2")
    cluster.wait_for_replicas()
    create = ("create", "--dry-run=server", "--output=jsonpath={.metadata.labels.everything}", "-f-")
    wait_until(
        lambda: cluster.kubectl(*create, input=pod("p", WORKLOADS), check=False).stdout == "yes", "a patch"
    )
