"""`explain` and `decisions` on the default install."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.cluster.objects import labelling, named, pod
from tests.e2e.cluster import WORKLOADS
from tests.harness.objects import deployment, policy
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.tools import tool
from tests.harness.webhook import KUBEGRAFT

HERE = f"-n={WORKLOADS}"
SECRET = ("hunter2", "aHVudGVyMg")
# Prints the answer of each port of a replica.
NEIGHBOUR = """
import ssl, sys, urllib.request
unverified = ssl._create_unverified_context()
for url in ("http://%s:8444", "http://%s:8080/api/v1/decisions", "https://%s:8443/api/v1/decisions"):
    try:
        print(urllib.request.urlopen(url % sys.argv[1], timeout=5, context=unverified).read())
    except OSError as error:
        print(getattr(error, "code", None) or type(error.reason).__name__)
"""


@pytest.fixture(scope="module", autouse=True)
def _installed(cluster):
    sleeping = {"name": "web", "image": cluster.image, "command": ["sleep", "600"]}
    web = deployment("explained", pod_spec={"containers": [sleeping], "terminationGracePeriodSeconds": 0})
    try:
        cluster.deploy()
        cluster.enforce(
            labelling("team", {"kinds": ["Pod", "Deployment"]}),
            policy(
                "greeting", steps=[{"each": "containers", "ensure": {"env": [{"name": "A", "value": "b"}]}}]
            ),
            policy(
                "key", "Secret", steps=[{"ensure": {"data": {"copy": {"$from": "object.data.password"}}}}]
            ),
            policy("no-host", kind="ValidationPolicy", rules=[{"forbid": {"spec": {"hostPID": True}}}]),
        )
        cluster.kubectl(
            "apply",
            HERE,
            "-f-",
            input=[web, named("v1", "Secret", "db", WORKLOADS, stringData={"password": SECRET[0]})],
        )
        cluster.kubectl("rollout", "status", "deployment/explained", HERE, "--timeout=90s")
        yield
    finally:
        cluster.kubectl("delete", "deployment/explained", "secret/db", HERE, "--ignore-not-found")
        cluster.clear()
        cluster.kubectl("delete", "roles,rolebindings", "--all", "-n=kubegraft")


@pytest.fixture
def kubegraft(cluster, tmp_path):
    def run(*arguments, user=None):
        config = json.loads(cluster.kubectl("config", "view", "--minify", "--flatten", "-ojson").stdout)
        config["users"][0]["user"] |= {"as": user} if user else {}
        (tmp_path / "config").write_text(json.dumps(config))
        path = os.pathsep.join([str(Path(tool("kubectl")).parent), os.environ["PATH"]])
        environment = os.environ | {"KUBECONFIG": str(tmp_path / "config"), "PATH": path}
        result = subprocess.run([KUBEGRAFT, *arguments], env=environment, capture_output=True, text=True)
        print(result.stdout[:3000], result.stderr)
        assert not any(each in result.stdout + result.stderr for each in SECRET)
        return result

    return run


def test_explain_names_the_policy_behind_each_change_to_a_deployments_pod(cluster, kubegraft):
    [name] = cluster.kubectl("get", "pods", HERE, "-lapp=explained", "-oname").stdout.split()
    made, workload = json.loads(kubegraft("explain", name, HERE, "-ojson").stdout)["items"]
    assert [(each["text"], each["by"]) for each in made["changes"]] == [
        ('team: "yes"', "team"),
        ("env:", "greeting"),
        ("- name: A", "greeting"),
        ("value: b", "greeting"),
    ]
    assert (made["patchedBy"], made["changedSince"]) == (["greeting", "team"], [])
    assert {each["by"] for each in workload["changes"]} == {"team"}
    assert name.removeprefix("pod/") in kubegraft("explain", "deploy", "explained", HERE).stdout


def test_explain_masks_a_secret(kubegraft):
    assert "# key" in kubegraft("explain", "secret/db", HERE).stdout
    assert kubegraft("explain", "secret/db", HERE, "-ojson").returncode == 0


def test_decisions_shows_a_refusal_whichever_replica_made_it(cluster, kubegraft):
    bad = pod("bad", WORKLOADS)
    bad["spec"]["hostPID"] = True
    replicas = cluster.replicas()
    for name in replicas:  # the API server would keep to one
        path = f"/api/v1/namespaces/kubegraft/pods/https:{name}:8443/proxy{cluster.review_path('validating')}"
        cluster.kubectl("create", "--raw", path, "-f-", input=review(bad))
    assert cluster.kubectl("create", "-f-", input=bad, check=False).returncode
    flags = ("--since=1h", HERE, "--policy=no-host", "--refused", "-ojson")
    refusals = json.loads(kubegraft("decisions", *flags).stdout)["items"]
    assert (len(refusals), len(replicas), {each["replica"] for each in refusals}) == (3, 2, set(replicas))
    everything = kubegraft("decisions", "-owide").stdout
    assert "pod of deployment/explained" in everything
    assert "secret/db" in everything


def test_decisions_is_for_those_who_may_get_into_the_pods(cluster, kubegraft):
    for user in ("viewer", "exec", "portforward"):
        cluster.kubectl("create", "rolebinding", user, "-n=kubegraft", "--clusterrole=view", f"--user={user}")
    for way in ("exec", "portforward"):
        cluster.kubectl("create", "role", way, "-n=kubegraft", "--verb=create", f"--resource=pods/{way}")
        cluster.kubectl(
            "create", "rolebinding", f"may-{way}", "-n=kubegraft", f"--role={way}", f"--user={way}"
        )
        wait_until(lambda: "secret/db" in kubegraft("decisions", user=way).stdout, way)  # noqa: B023
    for user in ("viewer", "dev"):
        result = kubegraft("decisions", user=user)
        assert (result.returncode, result.stdout, result.stderr[:17]) == (2, "", "error: forbidden:")


def test_another_pod_cannot_read_the_decisions(cluster):
    for replica in cluster.replicas().values():
        command = ("python", "-c", NEIGHBOUR, replica["status"]["podIP"])
        answers = cluster.kubectl("exec", "deployment/explained", HERE, "--", *command).stdout
        assert answers.split() == ["ConnectionRefusedError", "404", "401"]


def test_a_replica_that_cannot_be_read_is_named(cluster, kubegraft):
    replica = next(iter(cluster.replicas().values()))
    labels = {key: it for key, it in replica["metadata"]["labels"].items() if key != "pod-template-hash"}
    spec = replica["spec"] | {"nodeName": None, "nodeSelector": {"no": "such"}}
    stuck = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stuck", "labels": labels}, "spec": spec}
    cluster.kubectl("create", "-n=kubegraft", "-f-", input=stuck)
    try:
        result = kubegraft("decisions")
    finally:
        cluster.kubectl("delete", "-n=kubegraft", "pod/stuck")
    assert (result.returncode, "secret/db" in result.stdout) == (2, True)
    assert "replica stuck are missing: it is Pending" in result.stderr
