"""The chart's scheduled scan, run by a real Job."""

import pytest

from tests.cluster.objects import config_map, pod
from tests.e2e.cluster import WORKLOADS
from tests.harness.docs import ROOT
from tests.harness.objects import crd, deployment, policy

CRDS = ROOT.parent / "shared/data/openreports"
STAND_INS = [
    crd("openreports.io", "Report", name="v1alpha1"),
    crd("openreports.io", "ClusterReport", name="v1alpha1", scope="Cluster"),
]
TEAM = policy(
    "team",
    {"kinds": ["Pod", "Secret"], "namespaces": [WORKLOADS]},
    "ValidationPolicy",
    lookups={"teams": {"kind": "ConfigMap", "namespace": "kubegraft", "name": "teams"}},
    rules=[{"require": {"metadata": {"labels": {"team": {"$from": "lookups.teams.data.owner"}}}}}],
)
PRIVILEGED = {"securityContext": {"privileged": True}}


@pytest.fixture
def old_workload(cluster):
    """It is older than the release, breaks the policy and the guard, and has no Pod."""
    cluster.kubectl("delete", "deployments,replicasets,pods", "--all", f"-n={WORKLOADS}", "--grace-period=1")
    pod_spec = pod(**PRIVILEGED)["spec"]
    objects = [
        deployment("old", namespace=WORKLOADS, pod_spec=pod_spec, spec={"replicas": 0}),
        config_map("teams", "kubegraft", data={"owner": "shop"}),
    ]
    files, objects = ([f"-f={CRDS}"], objects) if CRDS.is_dir() else ([], STAND_INS + objects)
    cluster.kubectl("create", *files, "-f-", input=objects)
    yield
    cluster.clear()
    cluster.kubectl("delete", *files, "-f-", input=objects)


@pytest.mark.usefixtures("old_workload")
def test_the_cron_job_publishes_what_the_release_would_refuse_until_it_is_mended(cluster):
    def scan(name):
        cluster.kubectl("create", "job", name, "--from=cronjob/kubegraft-scan", "-n=kubegraft")
        ended = cluster.kubectl(
            "wait", f"job/{name}", "--for=condition=Complete", "--timeout=90s", "-n=kubegraft", check=False
        )
        log = cluster.kubectl("logs", f"job/{name}", "-n=kubegraft").stdout
        cluster.kubectl("delete", f"job/{name}", "-n=kubegraft")
        assert not ended.returncode, log
        return cluster.get("reports.openreports.io", f"-n={WORKLOADS}")

    cluster.deploy({"scan": {"schedule": "0 0 29 2 *"}, "allowPrivileged": False, "policies": [TEAM]})
    create = ("create", "--dry-run=server", "-f-")
    refusal = cluster.kubectl(*create, input=pod("p", WORKLOADS, **PRIVILEGED), check=False).stderr
    assert ("privileged containers" in refusal, "labels.team" in refusal) == (True, True)

    (report,) = scan("first")
    assert {(it["policy"], it["result"], it["resources"][0]["name"]) for it in report["results"]} == {
        ("allow-privileged", "fail", "old"),
        ("team", "fail", "old"),
    }
    (gap,) = cluster.get("clusterreports.openreports.io", "kubegraft")["results"]
    assert (gap["policy"], "cannot list secrets" in gap["message"]) == ("team", True)
    assert scan("unchanged") == [report]

    mended = deployment("old", namespace=WORKLOADS, spec={"replicas": 0})
    mended["spec"]["template"]["metadata"]["labels"]["team"] = "shop"
    cluster.kubectl("replace", "-f-", input=mended)
    assert scan("mended") == []
