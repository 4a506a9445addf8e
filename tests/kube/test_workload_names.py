import time

import pytest

from kubegraft.kube.workload_names import workload_of
from tests.harness.objects import pod
from tests.harness.reviews import request


@pytest.mark.parametrize(
    ("kind", "name", "workload"),
    [
        ("ReplicaSet", "my-web-7d4b9c", "Deployment/my-web"),
        ("ReplicaSet", "my-web", "ReplicaSet/my-web"),
        ("Job", "backup-NOW", "CronJob/backup"),
        ("Job", "backup-20270102", "Job/backup-20270102"),
        ("StatefulSet", "db", "StatefulSet/db"),
        ("Node", "worker", ""),
    ],
)
def test_a_pod_is_named_by_its_workload(kind, name, workload):
    owner = {"kind": kind, "name": name.replace("NOW", str(int(time.time() // 60))), "controller": True}
    assert (
        workload_of(request(pod(labels={"pod-template-hash": "7d4b9c"}, ownerReferences=[owner]))) == workload
    )
