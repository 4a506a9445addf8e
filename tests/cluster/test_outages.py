"""One policy's trouble stays with that policy, and the way out of it always works."""

import contextlib
import json
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from click.testing import CliRunner

from kubegraft.cli.lint import lint
from kubegraft.cluster.client import MERGE_PATCH, Client
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.cluster.waiting import obstacles
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.matching.kinds import Kind, parse_kind
from tests.cluster.objects import config_map, labelling, named, namespace, pod, refusing
from tests.cluster.proxies import serving
from tests.cluster.release import path_of
from tests.harness.helm import CHART
from tests.harness.objects import policy
from tests.harness.processes import wait_until


class Autopilot(BaseHTTPRequestHandler):
    """Stands before the API server, and refuses a mutating rule on every group while `server.refuses`."""

    protocol_version = "HTTP/1.1"

    def forward(self):
        plane, body = self.server.plane, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.refuses and self.command == "PUT" and "/mutatingwebhook" in self.path:
            rules = [rule for entry in json.loads(body)["webhooks"] for rule in entry.get("rules", ())]
            if any(rule["apiGroups"] == ["*"] for rule in rules):
                status = {"kind": "Status", "code": 403, "message": "no wildcards here"}
                self.reply(403, {}, [json.dumps(status).encode()])
                return
        headers = {**self.headers, "Authorization": f"Bearer {plane.admin_token}"}
        with (
            contextlib.suppress(OSError),
            requests.request(
                self.command,
                plane.url + self.path,
                data=body,
                headers=headers,
                verify=plane.ca_file,
                stream=True,
            ) as answer,
        ):
            self.reply(answer.status_code, answer.headers, answer.iter_content(None))

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = forward  # noqa: N815

    def reply(self, code, headers, chunks):
        self.send_response_only(code)
        for name in {"Content-Type", "Warning", "Etag"} & set(headers):
            self.send_header(name, headers[name])
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if code != 304:
            for chunk in chunks:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")


@pytest.mark.slow
def test_a_refused_rule_holds_up_no_other_policy_and_no_new_replica(installed, tmp_path):
    wide, narrow, secrets = labelling("wide", "*"), labelling("narrow", "ConfigMap"), refusing("no", "Secret")
    with serving(Autopilot) as proxy:
        proxy.plane, proxy.refuses = installed.plane, True
        config = json.loads(installed.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{proxy.server_address[1]}"}
        (tmp_path / "config").write_text(json.dumps(config))
        installed.apply(wide)
        with installed.replica(f"--kubeconfig={tmp_path / 'config'}"):
            try:
                assert "no wildcards here" in installed.wait_for(wide, "NotRegistered")["message"]
                installed.enforce(narrow, secrets)
                assert "narrow" in installed.labels_given_to(config_map())
                assert installed.create(named("v1", "Secret")).status_code == 403
                proxy.refuses = False
                installed.wait_for(wide, "InForce")
            finally:
                installed.delete_policies()
                installed.wait_until_idle()


def test_an_invalid_policy_can_be_softened_and_its_last_good_version_obeys(release):
    release.enforce(policy := refusing("strict", "ConfigMap"))
    release.store_unchecked(refusing("strict", "ConfigMap", exlude=[]))
    release.wait_for(policy, "Invalid")
    assert release.create(config_map()).status_code == 403

    def patch(**spec):
        return release.plane.api(
            "PATCH", path_of(policy), {"spec": spec}, content_type="application/merge-patch+json"
        )

    assert not patch(mode="Audit", message="and another change").ok
    assert patch(mode="Audit").ok
    wait_until(lambda: release.create(config_map()).ok, "the milder mode")
    assert not patch(mode="Enforce").ok


def test_an_invalid_policy_can_be_made_to_fail_open(release):
    steps = [{"json": [{"op": "add", "path": "/spec/containers/7/image", "value": "app"}]}]
    release.enforce(failing := policy("failing", "Pod", steps=steps))
    release.store_unchecked(policy("failing", "Pod", steps=steps, exlude=[]))
    release.wait_for(failing, "Invalid")
    assert release.create(pod()).status_code == 500
    release.write("PATCH", path_of(failing), {"spec": {"failurePolicy": "Ignore"}}, content_type=MERGE_PATCH)
    wait_until(lambda: release.create(pod()).ok, "the milder failurePolicy")


@pytest.mark.slow
def test_a_refused_status_holds_up_no_other_policy(release):
    rule = {
        "apiGroups": ["kubegraft.io"],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": ["*/status"],
    }
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "object.metadata.name != 'stuck'"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": "sample", "validationActions": ["Deny"]},
    }
    guard = [named("admissionregistration.k8s.io/v1", kind, namespace="", spec=specs[kind]) for kind in specs]
    release.plane.kubectl("create", "-f-", input=guard)
    try:
        release.apply(stuck := labelling("stuck", "ConfigMap"))
        status = ("PATCH", f"{path_of(stuck)}/status?dryRun=All", {})
        wait_until(lambda: not release.plane.api(*status, content_type=MERGE_PATCH).ok, "the refusal")
        release.apply(stuck := labelling("stuck", "ConfigMap", "again"))
        release.enforce(refusing("other", "Secret"))
        assert release.labels_given_to(config_map()) == {"stuck": "again"}
        assert not release.condition(stuck)
    finally:
        release.plane.kubectl("delete", "-f-", input=guard)
    release.wait_for(stuck, "InForce")


@pytest.mark.slow
def test_a_missing_crd_holds_up_no_other_kind_and_no_new_replica(release):
    crd = CHART / "crds" / "validationpolicies.yaml"
    release.plane.kubectl("delete", "-f", crd)
    try:
        with release.replica():
            release.enforce(labelling("patched", "ConfigMap"))
    finally:
        release.plane.kubectl("create", "-f", crd)
        release.plane.kubectl("wait", "--for=condition=Established", "-f", crd)
    release.enforce(
        policy("late", "Pod", "ValidationPolicy", rules=[{"forbid": {"spec": {"hostPID": True}}}])
    )


@pytest.mark.parametrize(
    "kind", ["MutatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding", "kubegraft.io/PatchPolicy"]
)
def test_a_policy_that_can_never_act_is_refused(release, kind):
    futile = refusing("futile", kind)
    assert "can never act" in release.create(futile).json()["message"]
    assert "1 error" in CliRunner().invoke(lint, ["-"], input=json.dumps(futile)).output
    assert release.create(refusing("partly", {"kinds": [kind, "Secret"]})).ok


def test_a_stored_one_says_that_it_does_nothing_and_one_on_exemptions_acts(release):
    release.store_unchecked(futile := refusing("futile", "ValidatingWebhookConfiguration"))
    assert "does nothing" in release.wait_for(futile, "NoEffect")["message"]
    release.enforce(refusing("exemptions", "kubegraft.io/Exemption"))


def test_the_install_check_says_why_a_replica_does_not_start(release):
    crashing = pod("crashing", "kubegraft")
    crashing["metadata"]["labels"] = {
        "app.kubernetes.io/name": "kubegraft",
        "app.kubernetes.io/component": "webhook",
    }
    release.apply(crashing)
    ended = {"terminated": {"exitCode": 1, "message": "abac.jsonl:1: unknown key\n"}}
    container = {
        "name": "app",
        "image": "app",
        "imageID": "",
        "ready": False,
        "restartCount": 1,
        "lastState": ended,
    }
    status = {"status": {"containerStatuses": [container]}}
    release.write("PATCH", f"{path_of(crashing)}/status", status, content_type="application/merge-patch+json")
    installation = Installation(namespace="kubegraft", webhook_configuration="kubegraft", revision="new")
    with contextlib.closing(Client(ClusterConfig(kubeconfig=str(release.kubeconfig)))) as client:
        assert "Pod crashing says: abac.jsonl:1: unknown key" in next(obstacles(client, installation, []))
    release.delete(crashing)


def test_lint_warns_of_a_namespace():
    policy = labelling("team", "ConfigMap")
    policy["metadata"]["namespace"] = "shop"
    assert "narrows nothing" in CliRunner().invoke(lint, ["-"], input=json.dumps(policy)).output


def test_a_newer_version_is_left_to_the_cluster_and_a_removed_one_is_not():
    assert parse_kind("apps/v2alpha1/Deployment") == [Kind("apps", "v2alpha1", "Deployment")]
    with pytest.raises(InvalidValue):
        parse_kind("apps/v1beta1/Deployment")


def test_other_distributions_control_planes_go_to_the_entry_that_fails_open(release):
    release.enforce(refusing("none", "Namespace"))
    for user, entry in {
        "eks:node-manager": "control-plane",
        "k3s-cloud-controller-manager": "control-plane",
        "weeks:x": "cluster",
    }.items():
        reply = release.create(namespace("new"), user=user, headers={"Impersonate-Group": "system:masters"})
        assert f'"{entry}.validate.kubegraft.io" denied' in reply.json()["message"]
