"""The annotation, `explain` and `--from-cluster`, with the chart's flags behind a real API server."""

import json
import time

import pytest

from kubegraft.admission.patched_by import PATCHED_BY
from kubegraft.kube.identities import controller_account
from tests.cli.commands import kubegraft, write
from tests.cluster.objects import config_map, labelling, named, namespace, refusing
from tests.cluster.release import path_of
from tests.harness.objects import abac_line, deployment, manifest, pod, policy
from tests.harness.processes import wait_until

DEPLOYMENT = "/apis/apps/v1/namespaces/kubegraft/deployments/kubegraft"
NO_HOST = {"kind": "ValidationPolicy", "rules": [{"forbid": {"spec": {"hostPID": True}}}]}


def mirror(to):
    return policy("mirror", steps=[{"images": [{"from": "docker.io", "to": to}]}])


@pytest.fixture
def run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(release.plane.kubeconfig))
    return kubegraft


def test_the_annotation_is_kept_true_whatever_a_client_sends(release):
    def stored(*command, labels=None, claim=None):
        obj = config_map("noted")
        obj["metadata"] |= {"labels": labels or {}} | ({"annotations": {PATCHED_BY: claim}} if claim else {})
        metadata = json.loads(release.plane.kubectl(*command, "-f-", "-ojson", input=obj).stdout)["metadata"]
        return metadata.get("annotations", {}).get(PATCHED_BY), metadata.get("resourceVersion")

    later = {"kinds": ["ConfigMap"], "objectSelector": {"matchLabels": {"later": "yes"}}}
    release.enforce(labelling("a", "ConfigMap"), labelling("b", later))
    assert stored("create", "--dry-run=server", claim="b")[0] == "a"
    assert stored("create", "--dry-run=server", claim="a", labels={"a": "yes"})[0] is None
    first = stored("apply", "--server-side")
    assert first[0] == "a"
    assert stored("apply", "--server-side") == first
    assert stored("apply", "--server-side", "--force-conflicts", claim="b")[0] == "a"
    assert stored("apply", "--server-side", labels={"later": "yes"})[0] == "a,b"
    assert stored("replace", labels={"a": "yes"}, claim="b")[0] == "a,b"
    assert stored("replace")[0] == "a"
    release.delete(config_map("noted"))


def test_explain_says_what_happened_and_what_has_changed_since(release, run):
    def explained(name):
        result = run(f"explain {name} -o json")
        assert result.exit_code == 0, result.output
        [item] = json.loads(result.stdout)["items"]
        return item, [(each["sign"], each["text"], each["by"]) for each in item["changes"]]

    spec = {
        "policies": [{"kind": "PatchPolicy", "name": "waived"}],
        "match": {"names": ["applied"]},
        "reason": "-",
    }
    exemption = manifest("kubegraft.io/v1alpha1", "Exemption", "legacy", spec=spec)
    release.enforce(mirror("m.test"), labelling("team", "Pod"), labelling("waived", "Pod"), exemption)
    release.plane.kubectl("apply", "-f-", input=pod("applied", spec={"hostPID": True}))
    release.plane.kubectl("create", "-f-", input=pod("created"))
    assert explained("pod/applied")[1] == [
        ("+", "labels:", "team"),
        ("+", 'team: "yes"', "team"),
        ("-", "image: nginx:1.27", "mirror"),
        ("+", "image: m.test/library/nginx:1.27", "mirror"),
    ]
    item, changes = explained("po created")
    assert ({by for *_, by in changes} - {""}, len(item["notes"])) == ({"team", "waived"}, 1)

    time.sleep(1)  # timestamps have whole seconds
    release.delete(labelling("team", "Pod"))
    dns = policy("dns", steps=[{"ensure": {"spec": {"dnsPolicy": "Default"}}}])
    release.enforce(mirror("other.test"), dns, policy("no-host", **NO_HOST))
    item, changes = explained("pod/applied")
    assert {by for *_, by in changes} - {""} == {"perhaps mirror, team"}
    assert [(it["policy"], bool(it["editedAt"])) for it in item["changedSince"]] == [
        ("mirror", True),
        ("team", False),
    ]
    outcomes = {(each["policy"], each["outcome"]) for each in item["findings"]}
    assert outcomes == {("waived", "exempt"), ("dns", "patched"), ("dns", "held"), ("no-host", "refused")}
    assert 'violated: ValidationPolicy "no-host"' in run("explain pod/applied").stdout
    for line, error in [
        ("pod/none", "not found"),
        ("nothing/x", "no resource type"),
        ("pod", "name one object"),
    ]:
        result = run(f"explain {line}")
        assert (result.exit_code, error in result.stderr) == (2, True)
    release.plane.kubectl("delete", "pods", "applied", "created")


def test_explain_prints_no_value_of_a_secret(release, run):
    copy = {"$from": "object.data.password"}
    release.enforce(
        policy(
            "copy",
            "Secret",
            steps=[{"ensure": {"data": {"b": copy}, "metadata": {"annotations": {"c": copy}}}}],
        )
    )
    release.plane.kubectl(
        "apply", "-f-", input=named("v1", "Secret", "db", stringData={"password": "hunter2"})
    )
    release.plane.kubectl("patch", "secret/db", "-p", '{"stringData": {"password": "hunter3"}}')
    printed = run("explain secret/db").output + run("explain secret/db -o json").output
    assert ("# copy" in printed, "hunter" in printed, "aHVudGVy" in printed) == (True, False, False)
    release.plane.kubectl("delete", "secret/db")


def test_a_controllers_pod_is_named_by_its_workload(release, replica):
    release.enforce(policy("by-workload", **NO_HOST))
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-7d4", "uid": "1", "controller": True}
    made = pod(
        "",
        generateName="web-7d4-",
        namespace="default",
        labels={"pod-template-hash": "7d4"},
        ownerReferences=[owner],
        spec={"hostPID": True},
    )
    assert release.create(made, dry_run=False, user=controller_account("replicaset")).status_code == 403
    assert "Deployment/web" in [each.get("workload") for each in replica.log_entries()]
    events = "/api/v1/namespaces/default/events"
    wait_until(lambda: "CREATE Pod of Deployment default/web:" in str(release.get(events)), "the Event")


def test_preview_takes_what_it_needs_from_the_cluster(release, run):
    release.apply(namespace("previewed", env="prod"))
    in_prod = {"kinds": ["Pod"], "namespaceSelector": {"matchLabels": {"env": "prod"}}}
    release.enforce(mirror("m.test"), labelling("prod", in_prod))
    write(
        "web.yaml",
        deployment(
            pod_spec={"containers": [{"name": "a", "image": "a", "securityContext": {"privileged": True}}]}
        ),
    )
    write("new.yaml", mirror("new.test"))
    preview = "preview -f web.yaml --from-cluster"
    result = run(f"{preview} -n previewed")
    assert (result.exit_code, "m.test" in result.stdout, "# prod" in result.stdout) == (0, True, True)
    assert PATCHED_BY not in result.stdout
    replaced = run(f"{preview} -n previewed --policies new.yaml").stdout
    assert ("m.test" in replaced, "new.test" in replaced, "# prod" in replaced) == (False, True, True)
    assert run(f"{preview} -n previewed --allow-privileged=false").exit_code == 1
    assert "1 unchanged" in run(f"{preview} -n kube-system").stdout
    assert "Namespace absent was not given" in run(f"{preview} -n absent").stderr


def test_can_i_asks_the_cluster(release, run):
    release.plane.kubectl(
        "create", "rolebinding", "asked", "--clusterrole=cluster-admin", "--user=ann", "--user=bob"
    )
    release.enforce(
        refusing("kept", {"kinds": ["Secret"], "operations": ["DELETE"]}, message="Keep it."),
        refusing("owner", "ConfigMap", fields=["object.data"], message="No."),
    )

    def answer(question):
        result = run(f"can-i {question}")
        return result.exit_code, result.stdout

    assert answer("create pods --as ann") == (0, "yes\n")
    assert answer("create pods --as stranger")[0] == 1
    assert answer("delete secrets --as ann")[1].startswith('no\nAccessPolicy "kept" refuses this: Keep it.')
    assert answer("patch cm --as ann") == (
        0,
        'yes\nAccessPolicy "owner" may refuse it, depending on the object.\n',
    )
    assert answer("create pods --as stranger --authorization-mode=AlwaysAllow")[0] == 0

    file = named("v1", "ConfigMap", "asked", "kubegraft")
    release.apply(file | {"data": {"abac.jsonl": abac_line(user="ann", namespace="*", resource="*")}})
    original = release.get(DEPLOYMENT)["spec"]["template"]["spec"]
    [container] = original["containers"]
    flags = ["--authorization-mode=ABAC", "--authorization-policy-file=/etc/kubegraft/abac.jsonl"]
    with_abac = original | {
        "containers": [container | {"args": container["args"] + flags}],
        "volumes": [*original["volumes"], {"name": "abac", "configMap": {"name": "asked"}}],
    }

    def use(spec):
        patch = [{"op": "replace", "path": "/spec/template/spec", "value": spec}]
        release.write("PATCH", DEPLOYMENT, patch, content_type="application/json-patch+json")

    use(with_abac)
    try:
        assert [answer(each)[0] for each in ("create pods --as ann", "get pods --as bob")] == [0, 0]
        assert "no line of the ABAC policy" in answer("create pods --as bob")[1]
    finally:
        use(original)
        release.write("DELETE", path_of(file), None)
