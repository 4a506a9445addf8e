"""An upgrade with a bad setting, with real Pods."""

from tests.cluster.objects import config_map
from tests.e2e.cluster import OWN_PODS, WORKLOADS
from tests.harness.objects import abac_line
from tests.harness.processes import wait_until


def test_helm_names_a_bad_abac_file_and_the_old_pods_replacements_keep_working(cluster, admin):
    def abac(text):
        return {"authorization": {"mode": "ABAC", "policy": text, "exemptUsers": [admin]}}

    def create(user):
        obj = config_map("c", WORKLOADS)
        return cluster.kubectl("create", "--dry-run=server", f"--as={user}", "-f-", input=obj, check=False)

    cluster.deploy(abac(abac_line(user="dev", namespace=WORKLOADS, resource="*")))
    old, bad = cluster.replicas(), abac(abac_line(user="guest", readOnly=True))
    for helm in ("3", "4"):
        failed = cluster.deploy(bad, version=helm, check=False)
        assert failed.returncode
        assert "abac.jsonl:1" in failed.stdout + failed.stderr
    assert cluster.replicas().keys() == old.keys()
    cluster.kubectl("delete", "--namespace=kubegraft", "pod/kubegraft-upgrade-check")

    # Without the check, the bad file reaches the cluster.
    assert cluster.deploy(bad, "--no-hooks", "--timeout=3s", check=False).returncode
    cluster.kubectl("delete", "--namespace=kubegraft", "pods", *old)
    wait_until(lambda: not create("dev").returncode, "a replacement to answer", 120)
    assert "no line of the ABAC policy" in create("guest").stderr
    logs = ("logs", *OWN_PODS[1:])
    wait_until(lambda: "abac.jsonl:1" in cluster.kubectl(*logs, check=False).stdout, "the new Pod to fail")

    cluster.helm("rollback", "kubegraft", "1", "--wait")
    assert not create("dev").returncode
