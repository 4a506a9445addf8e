"""From the last release, with its examples stored, to this one and back, under a stream of writes."""

import json
import re

import pytest

from tests.cluster.objects import labelling, pod
from tests.e2e.cluster import WORKLOADS, Load, run
from tests.harness.docs import ROOT
from tests.harness.helm import CHART
from tests.harness.objects import policy
from tests.harness.processes import wait_until

RELEASE = "9443efe"  # 0.1.0
IMAGE = f"localhost/kubegraft:{RELEASE}"
ALLOWED = "registry.example.com/app:1"


@pytest.fixture
def released(cluster, kind_cluster, tmp_path):
    """A checkout of the release, whose image is on the nodes."""
    run("tar", "--extract", "--directory", tmp_path, input=run("git", "archive", RELEASE, cwd=ROOT))
    run("docker", "build", "--tag", IMAGE, tmp_path)
    run("kind", "load", "docker-image", "--name", kind_cluster, IMAGE)
    yield tmp_path
    cluster.clear()


def verdicts(cluster):
    """What the stored policies make of a Pod that they admit, and of one that they refuse."""
    create = ("create", "--dry-run=server", "--output=json", "-f-")
    admitted = cluster.kubectl(*create, input=pod("p", WORKLOADS, image=ALLOWED)).stdout
    admitted = json.loads(re.sub(r"kube-api-access-\w+", "token", admitted))
    refusal = cluster.kubectl(*create, input=pod("p", WORKLOADS, image="evil.test/app"), check=False).stderr
    return admitted["spec"], admitted["metadata"]["labels"], re.findall(r'AccessPolicy "(.*?)"', refusal)


def test_an_upgrade_and_a_rollback_keep_every_policy_in_force(cluster, released):
    def replace_replicas(*helm):
        old = cluster.replicas()
        notes = cluster.helm(*helm, "--wait", "--timeout=150s").stdout
        cluster.wait_for_replicas(other_than=old)
        cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "ppol,apol", "--all")
        assert verdicts(cluster) == before
        return notes

    cluster.deploy(chart=released / "charts" / "kubegraft", image=IMAGE)
    cluster.kubectl("apply", *(f"-f={each}" for each in released.glob("examples/*/policy.yaml")))
    cluster.enforce(labelling("grafted", "Pod"))
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "ppol,apol", "--all")
    before = verdicts(cluster)
    assert before[2] == ["known-registries", "no-latest-images"]
    tag = f"--set=image.tag={cluster.image.rpartition(':')[2]}"
    upgrade = ("upgrade", "kubegraft", CHART, "--reset-then-reuse-values", tag)

    with Load(cluster, "grafted", image=ALLOWED):
        assert "no CRD for ValidationPolicy" in replace_replicas(*upgrade)
        wait_until(lambda: cluster.review_path() != "/mutate", "a key")
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(CHART / "crds"))
        rules = [{"forbid": {"spec": {"hostNetwork": True}}}]
        cluster.enforce(policy("new", "Pod", "ValidationPolicy", rules=rules))
        cluster.kubectl("delete", "validationpolicy/new")
        replace_replicas("rollback", "kubegraft")
        assert cluster.review_path() == "/mutate"
        assert "no CRD" not in replace_replicas(*upgrade)  # now by the documented steps
