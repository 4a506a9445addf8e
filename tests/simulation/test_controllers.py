"""The Pod that `preview` shows for a workload is the one that the real controller makes."""

import pytest

from kubegraft.admission.decision import Snapshot
from kubegraft.kube.controllers import created_by
from kubegraft.kube.request import UserInfo
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.writes import Simulator
from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until


def workload(api_version, kind, restart_policy="Always", **spec):
    labels = {"app": kind}
    pod = {
        "restartPolicy": restart_policy,
        "automountServiceAccountToken": False,
        "containers": [{"name": "a", "image": "a", "resources": {"limits": {"cpu": 1}}}],
        "volumes": [{"name": "scratch"}],
    }
    spec["template"] = {"metadata": {"labels": labels, "annotations": {"a": "b"}}, "spec": pod}
    if api_version == "apps/v1":
        spec["selector"] = {"matchLabels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": kind.lower()}, "spec": spec}


CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
WORKLOADS = [
    workload("apps/v1", "Deployment"),
    workload("apps/v1", "DaemonSet"),
    workload(
        "apps/v1",
        "StatefulSet",
        serviceName="a",
        volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": CLAIM}],
    ),
    workload("batch/v1", "Job", "Never"),
    workload("v1", "ReplicationController"),
]


@pytest.fixture(scope="module")
def plane():
    with ControlPlane("--disable-admission-plugins=TaintNodesByCondition", controllers=True) as plane:
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "xxxxx"}}
        plane.kubectl("create", "-f", "-", input=[node, *WORKLOADS])
        yield plane


@pytest.mark.parametrize("obj", WORKLOADS, ids=lambda obj: obj["kind"])
def test_a_workloads_pod_is_the_one_that_its_controller_makes(plane, obj):
    pods = f"/api/v1/namespaces/default/pods?labelSelector=app={obj['kind']}"
    real, *_ = wait_until(lambda: plane.api("GET", pods).json()["items"], "the Pod")

    def admitted(obj):
        lookup = StaticLookup(assume_namespaces=True)
        return Simulator(Snapshot(PolicySet()), lookup, UserInfo(), "default").write(obj).admitted

    obj = admitted(obj)
    while creation := created_by(obj):
        account = creation.user.username.rpartition(":")[2]
        assert plane.api("GET", f"/api/v1/namespaces/kube-system/serviceaccounts/{account}").ok
        obj = admitted(creation.object)
    assert obj["spec"] == real["spec"]
    assert obj["metadata"]["labels"].keys() == real["metadata"]["labels"].keys()
    assert obj["metadata"]["annotations"] == real["metadata"]["annotations"]
