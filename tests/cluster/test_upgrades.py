"""What `helm upgrade` leaves for the Pods that already run. Here, their ReplicaSet is made by hand."""

import contextlib
import json
import re

import pytest

from kubegraft.cluster.client import Client
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.cluster.path_keys import path_of
from kubegraft.cluster.registration import Registration
from kubegraft.cluster.replicas import Replica, Replicas
from tests.cluster.objects import labelling
from tests.harness.helm import CHART, helm
from tests.harness.objects import policy
from tests.harness.processes import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("version", ["3", "4"])]


@pytest.fixture
def run(installed, version):
    def run(*arguments, **options):
        environment = installed.plane.environment
        return helm(*arguments, "-n=other", "--no-hooks", version=version, environment=environment, **options)

    yield run
    run("uninstall", "old")


def abac(text):
    return {"authorization": {"mode": "ABAC", "policy": text}}


def test_failed_upgrades_leave_the_running_pods_their_file_and_their_secret(installed, run):
    apps, core = "/apis/apps/v1/namespaces/other", "/api/v1/namespaces/other"
    run("install", "old", CHART, "--create-namespace", values=abac('{"user": "ann"}'))
    spec = installed.get(f"{apps}/deployments/old-kubegraft")["spec"]
    metadata = {"name": "old-kubegraft-1", "labels": {"pod-template-hash": "1"}}
    running = {"metadata": metadata, "spec": {key: spec[key] for key in ("replicas", "selector", "template")}}
    installed.write("POST", f"{apps}/replicasets", running)
    file = f"{core}/configmaps/{spec['template']['spec']['volumes'][1]['configMap']['name']}"
    account = "system:serviceaccount:other:old-kubegraft"

    for bad in (
        abac('{"readOnly": true}'),
        {"tls": {"existingSecret": "absent"}},
        {"image": {"tag": "absent"}},
    ):
        run("upgrade", "old", CHART, values=bad)
        assert installed.get(file)["data"] == {"abac.jsonl": '{"user": "ann"}'}
        secret = installed.plane.api("GET", f"{core}/secrets/old-kubegraft-tls", user=account)
        assert secret.ok, secret.text
    run("rollback", "old", "1")
    assert installed.get(file)["data"] == {"abac.jsonl": '{"user": "ann"}'}

    installed.write("DELETE", f"{apps}/replicasets/old-kubegraft-1", None)
    for _ in range(2):
        run("upgrade", "old", CHART, values={"replicaCount": 1})
    assert installed.plane.api("GET", file).status_code == 404


def test_only_an_upgrade_with_new_settings_is_tried_in_a_pod_first(installed, run):
    def hooks(values):
        release = run("upgrade", "old", CHART, "--dry-run=server", "--output=json", values=values).stdout
        return [each["manifest"] for each in json.loads(release)["hooks"] if "pre-upgrade" in each["events"]]

    run("install", "old", CHART, "--create-namespace", values=abac('{"user": "ann"}'))
    assert hooks(abac('{"user": "ann"}') | {"replicaCount": 3}) == []
    manifests = "\n---\n".join(hooks(abac('{"user": "bob"}') | {"tls": {"existingSecret": "mine"}}))
    made = installed.plane.kubectl("create", "--dry-run=server", "-o=name", "-f-", input=manifests).stdout
    assert made.split() == [f"{kind}/old-kubegraft-upgrade-check" for kind in ("configmap", "pod")]
    assert "--tls-secret-dir" in manifests


def test_an_upgrade_works_after_the_runbook_has_softened_a_policy(installed, run, version):
    values = {"policies": [labelling("from-values", "Secret", mode="Enforce")]}
    run("install", "old", CHART, "--create-namespace", values=values)
    kubectl = installed.plane.kubectl
    patch = ["patch", "ppol/from-values", "--type=merge", '-p={"spec": {"mode": "Audit"}}']
    softened = kubectl(*patch, "--dry-run=client", "-o=yaml").stdout
    kubectl("apply", "--server-side", "--field-manager=helm", "--force-conflicts", "-f-", input=softened)
    mode = ["get", "ppol/from-values", "-o=jsonpath={.spec.mode}"]
    assert kubectl(*mode).stdout == "Audit"
    assert "has no CRD" not in run("upgrade", "old", CHART, values=values).stdout
    assert kubectl(*mode).stdout == {"3": "Audit", "4": "Enforce"}[version]


@pytest.fixture
def registration(installed):
    """What a replica of the release would do to its webhooks, one step at a time."""
    installation = Installation(namespace="other", webhook_configuration="old-kubegraft", pod_name="replica")
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(installed.plane.kubeconfig)))) as client:
        replicas = Replicas(client, installation)
        yield Registration(client, installation, replicas), replicas
        replicas.leave()


def test_an_upgrade_keeps_the_path_keys_and_a_rollback_meets_no_conflict(run, registration):
    registration, replicas = registration

    def paths():
        return {path_of(entry) for each in registration.read() for entry in each.entries}

    def renew_keys():
        before = paths()
        while paths() & before:
            for each in registration.read():
                registration.path_keys.see(each.plural, each.obj)
            replicas.announce(Replica(next_path_keys=registration.path_keys.next_digests))
            registration.reconcile()
        return paths()

    plain = {"/mutate", "/validate", "/authorize"}
    run("install", "old", CHART, "--create-namespace", values={"webhook": {"pathKeys": False}})
    run("upgrade", "old", CHART, "--reset-values")
    assert paths() == plain  # which running replicas may need
    keyed = renew_keys()
    run("upgrade", "old", CHART, values={"replicaCount": 1})
    assert paths() == keyed
    run("rollback", "old", "1")
    assert paths() == plain


def test_a_forced_upgrade_is_refused_before_it_wipes_the_rules(installed, run, version):
    run("install", "old", CHART, "--create-namespace")
    kubectl = installed.plane.kubectl
    kinds = [f"{kind}webhookconfiguration/old-kubegraft" for kind in ("mutating", "validating")]
    rule = {"apiGroups": ["a.test"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
    patch = [{"op": "add", "path": "/webhooks/0/rules", "value": [rule]}]
    kubectl("patch", *kinds, "--type=json", f"-p={json.dumps(patch)}")
    wipe = ["--type=json", '-p=[{"op": "remove", "path": "/webhooks/0/rules"}]', "--dry-run=server"]
    wait_until(lambda: kubectl("patch", kinds[0], *wipe, check=False).returncode, "the admission policy")

    force = {"3": ["--force"], "4": ["--force-replace", "--server-side=false"]}[version]
    assert "upgrade without --force" in run("upgrade", "old", CHART, *force, check=False).stderr
    run("upgrade", "old", CHART)
    groups = kubectl("get", *kinds, "-o=jsonpath={.items[*].webhooks[0].rules[0].apiGroups[0]}")
    assert groups.stdout == "a.test a.test"


def test_an_upgrade_names_a_crd_that_is_missing(installed, run):
    run("install", "old", CHART, "--create-namespace")
    crd = CHART / "crds" / "exemptions.yaml"
    installed.plane.kubectl("delete", "-f", crd)
    try:
        assert re.findall(r"no CRD for (\w+)", run("upgrade", "old", CHART).stdout) == ["Exemption"]
    finally:
        installed.plane.kubectl("create", "-f", crd)
        installed.plane.kubectl("wait", "--for=condition=Established", "-f", crd)


def test_an_upgrade_keeps_a_null_in_a_policy_or_is_refused(installed, run, version):
    def values(*labels):
        steps = [{"ensure": {"metadata": {"labels": dict.fromkeys(labels) | {"kept": "yes"}}}}]
        return {"policies": [policy("nulls", "Secret", steps=steps)]}

    with installed.replica():
        installed.wait_until_idle()
        run("install", "old", CHART, "--create-namespace", values=values("a"))
        upgrade = run("upgrade", "old", CHART, values=values("a", "b"), check=False)
        [step] = installed.get("/apis/kubegraft.io/v1alpha1/patchpolicies/nulls")["spec"]["steps"]
        installed.delete_policies()
        installed.wait_until_idle()
    assert ("dropped the null" in upgrade.stderr) == (version == "3")
    assert step["ensure"]["metadata"]["labels"].keys() == {"kept", *{"3": "a", "4": "ab"}[version]}
