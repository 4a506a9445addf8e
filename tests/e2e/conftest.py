import os

import pytest

from tests.e2e.cluster import OWN_PODS, WORKLOADS, Cluster
from tests.harness.processes import wait_until


@pytest.fixture(scope="session")
def cluster():
    if not ({"E2E_KUBECONFIG", "E2E_IMAGE"} <= os.environ.keys()):
        pytest.exit("run `make e2e`: this suite never uses your current context", returncode=2)
    cluster = Cluster(os.environ["E2E_KUBECONFIG"], os.environ["E2E_IMAGE"])
    if cluster.kubectl("get", "crd/patchpolicies.kubegraft.io", "--ignore-not-found").stdout:
        pytest.exit(
            "this cluster has kubegraft's CRDs, which the suite would delete; use another", returncode=2
        )
    for namespace in ("kubegraft", WORKLOADS):
        cluster.kubectl("create", "namespace", namespace)
    cluster.kubectl("label", "namespace", "kubegraft", "pod-security.kubernetes.io/enforce=restricted")
    cluster.kubectl(
        "create", "rolebinding", "edit", f"-n={WORKLOADS}", "--clusterrole=edit", "--user=dev", "--user=guest"
    )
    account = ("get", "serviceaccount/default", f"-n={WORKLOADS}", "--ignore-not-found")
    wait_until(lambda: cluster.kubectl(*account).stdout, "the default ServiceAccount")
    yield cluster
    cluster.kubectl("delete", "namespace", "kubegraft", WORKLOADS, "--wait=false")


@pytest.fixture(scope="session")
def kind_cluster():
    """Its name. The nodes are then Docker containers, and an image can be loaded into them."""
    return os.environ.get("E2E_KIND_CLUSTER") or pytest.skip(
        "this needs the kind cluster that `make e2e` makes"
    )


@pytest.fixture
def admin(cluster):
    yield cluster.kubectl("auth", "whoami", "--output=jsonpath={.status.userInfo.username}").stdout
    cluster.clear()


@pytest.fixture(autouse=True)
def _show_the_replicas_logs(cluster):
    """pytest prints them only for a test that failed."""
    yield
    print(cluster.kubectl("get", "pods", "--namespace=kubegraft").stdout)
    print(cluster.kubectl("logs", *OWN_PODS[1:], "--prefix", "--tail=30", check=False).stdout)
