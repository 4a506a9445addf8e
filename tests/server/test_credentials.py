import json
from datetime import timedelta

import pytest
import requests
from cryptography import x509

from kubegraft.kube import certificates
from tests.harness.control_plane import ControlPlane
from tests.harness.objects import abac_line, pod
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import label_policy

DAY = timedelta(days=1)


def client_certificate(folder, name, authority, subject):
    usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CLIENT_AUTH])
    pair = certificates.issue(authority, x509.Name.from_rfc4514_string(subject), [usage], DAY)
    (folder / f"{name}.pem").write_bytes(pair.certificate + pair.key)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credentials")
    authority = certificates.make_authority("clients", DAY)
    (folder / "ca.crt").write_bytes(authority.certificate)
    client_certificate(folder, "operator", authority, "CN=operator,O=staff,O=ops")
    client_certificate(folder, "apiserver", authority, "CN=kube-apiserver")
    client_certificate(folder, "stranger", certificates.make_authority("clients", DAY), "CN=operator,O=ops")
    (folder / "tokens.csv").write_text("right-token,kube-apiserver,1\n")
    (folder / "abac.jsonl").write_text(abac_line(group="ops", nonResourcePath="*"))
    (folder / "policy.yaml").write_text(label_policy("team", "shop"))
    return folder


def start(folder):
    return Webhook(
        f"--policies={folder / 'policy.yaml'}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        f"--client-ca-file={folder / 'ca.crt'}",
        "--authorization-mode=ABAC",
        f"--authorization-policy-file={folder / 'abac.jsonl'}",
    )


@pytest.fixture(scope="module")
def guarded(folder):
    with start(folder) as webhook:
        yield webhook


@pytest.mark.parametrize("path", ["/mutate", "/validate", "/authorize", "/probe"])
@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("Bearer right-token", 200),
        ("bearer right-token", 200),
        ("", 401),
        ("Bearer", 401),
        ("Bearer right-toke", 401),
        ("Bearer \xe9", 401),
        ("Basic right-token", 401),
    ],
)
def test_a_review_needs_a_token_from_the_file(guarded, path, header, code):
    assert guarded.post(path, review(pod()), headers={"Authorization": header}).status_code == code


def test_health_needs_credentials_only_on_the_secure_port(guarded):
    assert (guarded.call("GET", "/metrics").status_code, guarded.get("/metrics").status_code) == (401, 200)


@pytest.mark.parametrize(("name", "code"), [("operator", 200), ("apiserver", 403)])
def test_a_certificate_names_a_user_and_groups_for_the_mode(guarded, folder, name, code):
    assert guarded.call("GET", "/api/v1/decisions", cert=str(folder / f"{name}.pem")).status_code == code


def test_a_certificate_from_another_authority_ends_the_handshake(guarded, folder):
    with pytest.raises(requests.ConnectionError):
        guarded.post("/mutate", review(pod()), cert=str(folder / "stranger.pem"))


def test_a_real_api_server_is_let_in_by_token_or_certificate_and_not_without(folder):
    pem = str(folder / "apiserver.pem")
    with start(folder) as by_token, start(folder) as by_certificate, start(folder) as by_nothing:
        users = {
            by_token: {"token": "right-token"},
            by_certificate: {"client-certificate": pem, "client-key": pem},
        }
        entries = [{"name": f"127.0.0.1:{webhook.port}", "user": user} for webhook, user in users.items()]
        (folder / "kubeconfig").write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "users": entries})
        )
        version = {"apiVersion": "apiserver.config.k8s.io/v1"}
        plugin = version | {
            "kind": "WebhookAdmissionConfiguration",
            "kubeConfigFile": str(folder / "kubeconfig"),
        }
        plugins = [{"name": "MutatingAdmissionWebhook", "configuration": plugin}]
        (folder / "admission").write_text(
            json.dumps(version | {"kind": "AdmissionConfiguration", "plugins": plugins})
        )

        with ControlPlane(f"--admission-control-config-file={folder / 'admission'}") as plane:

            def create_through(webhook):
                with webhook.registered(plane, "/mutate"):
                    return plane.api("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod()).json()

            assert create_through(by_token)["metadata"]["labels"] == {"team": "shop"}
            assert create_through(by_certificate)["metadata"]["labels"] == {"team": "shop"}
            assert "send a valid bearer token" in create_through(by_nothing)["message"]
