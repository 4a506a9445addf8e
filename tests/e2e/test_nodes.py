"""The default install on two workers, as nodes are drained, lost and restarted."""

import ipaddress

import pytest

from tests.cluster.objects import labelling, pod
from tests.e2e.cluster import WORKLOADS, Load, run
from tests.harness.processes import wait_until


@pytest.fixture(scope="module", autouse=True)
def _installed(cluster, kind_cluster):
    try:
        cluster.deploy()
        cluster.enforce(labelling("grafted", "*"))  # so kubegraft stands in the way of as much as it can
        yield
    finally:
        cluster.clear()


def nodes_of_replicas(cluster):
    return sorted(each["spec"]["nodeName"] for each in cluster.replicas().values())


def patches_every_pod(cluster):
    """Twenty writes, from four processes, so that they reach whichever replicas the Service still lists."""
    pods = [pod(f"p{number}", WORKLOADS) for number in range(5)]
    output = "--output=jsonpath={.metadata.labels.grafted} "
    create = ("create", "--dry-run=server", "--request-timeout=3s", output, "-f-")
    return all(
        cluster.kubectl(*create, input=pods, check=False).stdout.split() == ["yes"] * 5 for _ in range(4)
    )


def spread_again(cluster):
    cluster.kubectl("delete", "pod", min(cluster.replicas()), "-n=kubegraft")
    cluster.wait_for_replicas()
    assert len(set(nodes_of_replicas(cluster))) == 2


def test_the_replicas_spread_over_nodes_that_have_no_zone(cluster):
    assert len(set(nodes_of_replicas(cluster))) == 2


def test_no_request_suffers_from_a_drain(cluster):
    drained, other = nodes_of_replicas(cluster)
    with Load(cluster, "grafted"):
        cluster.kubectl("drain", drained, "--ignore-daemonsets", "--delete-emptydir-data", "--force")
        cluster.wait_for_replicas()
        assert nodes_of_replicas(cluster) == [other, other]
    cluster.kubectl("uncordon", drained)
    spread_again(cluster)


def test_the_cluster_recovers_from_the_loss_of_a_worker(cluster):
    lost = nodes_of_replicas(cluster)[-1]
    run("docker", "kill", lost)
    try:
        cluster.kubectl("wait", "--for=condition=Ready=Unknown", f"node/{lost}", "--timeout=120s")
        wait_until(lambda: patches_every_pod(cluster), "the other replica to get every review", 120)
        cluster.enforce(labelling("meanwhile", "ConfigMap"))  # and the lost one holds up no new policy
    finally:
        run("docker", "start", lost)
    cluster.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=120s")
    cluster.wait_for_replicas()


def test_it_comes_back_by_itself_when_every_node_restarts_at_once(cluster):
    def address(node):
        [internal] = [each for each in node["status"]["addresses"] if each["type"] == "InternalIP"]
        return ipaddress.ip_address(internal["address"])

    def restarts():
        pods = cluster.replicas().items()
        return {name: each["status"]["containerStatuses"][0]["restartCount"] for name, each in pods}

    before = restarts()
    names = [node["metadata"]["name"] for node in sorted(cluster.get("nodes"), key=address)]
    run("docker", "kill", *names)
    for name in names:  # Docker hands out addresses in order, and each node needs its old one
        run("docker", "start", name)
    wait_until(lambda: patches_every_pod(cluster), "reviews to be answered again", 240)
    wait_until(
        lambda: all(count > before[name] for name, count in restarts().items()), "both to restart", 120
    )
    cluster.wait_for_replicas()
    cluster.enforce(labelling("afterwards", "ConfigMap"))
