"""Install, upgrade and uninstall, on both major versions of Helm."""

import json

import pytest

from tests.cluster.objects import config_map, labelling, pod, refusing
from tests.e2e.cluster import CONFIGURATIONS, WORKLOADS, Load
from tests.harness.objects import abac_line
from tests.harness.processes import wait_until

LEFTOVERS = "all,secrets,leases,roles,rolebindings,poddisruptionbudgets"


def abac(*users, admin):
    spec = {"namespace": WORKLOADS, "resource": "*", "apiGroup": "*"}
    lines = [abac_line(user=user, **spec) for user in users]
    return {"mode": "ABAC", "policy": "".join(lines), "exemptUsers": [admin]}


@pytest.mark.parametrize("helm", ["3", "4"])
def test_each_step_is_in_force_when_helm_returns_and_uninstall_blocks_nothing(cluster, admin, helm):
    def create(obj, user):
        output = "--output=jsonpath={.metadata.labels}"
        return cluster.kubectl(
            "create", "--dry-run=server", output, f"--as={user}", "-f-", input=obj, check=False
        )

    values = {"policies": [labelling("charted", "Pod", "one")], "authorization": abac("dev", admin=admin)}
    cluster.deploy(values, version=helm)
    assert json.loads(create(pod("p", WORKLOADS), "dev").stdout) == {"charted": "one"}
    assert 'authorize.kubegraft.io" denied' in create(config_map("c", WORKLOADS), "guest").stderr

    old = cluster.replicas()
    values = {
        "policies": [labelling("charted", "Pod", "two")],
        "authorization": abac("guest", admin=admin),
        "allowPrivileged": False,
    }
    with Load(cluster, "charted"):
        cluster.deploy(values, version=helm)
        assert json.loads(create(pod("p", WORKLOADS), "guest").stdout) == {"charted": "two"}
        assert "denied" in create(config_map("c", WORKLOADS), "dev").stderr
        assert (
            "privileged" in create(pod("p", WORKLOADS, securityContext={"privileged": True}), "guest").stderr
        )
        cluster.wait_for_replicas(other_than=old)

    cluster.kubectl("delete", CONFIGURATIONS, "kubegraft")
    cluster.deploy(values, version=helm)
    assert "denied" in create(config_map("c", WORKLOADS), "dev").stderr

    cluster.enforce(refusing("no-deletions", {"kinds": ["*"], "operations": ["DELETE"]}))
    cluster.helm("uninstall", "kubegraft", "--wait", version=helm)
    assert [each["metadata"]["name"] for each in cluster.get("kubegraft")] == ["no-deletions"]
    owned = "--selector=app.kubernetes.io/name=kubegraft"
    assert cluster.get(f"{CONFIGURATIONS},clusterroles,clusterrolebindings", owned) == []
    assert create(pod("p", WORKLOADS), "dev").returncode == 0
    wait_until(lambda: not cluster.get(LEFTOVERS, "--namespace=kubegraft"), "the namespace to be empty")
