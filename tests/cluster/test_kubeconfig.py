"""The real kubectl and kubegraft read the same kubeconfigs, and a server reports what each sent."""

import base64
import contextlib
import http.server
import json
import os
import random
import ssl
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from kubegraft.cluster.client import KUBECTL_RETRIES, Client, ClusterError
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.kube import certificates
from tests.cluster.proxies import Proxy, serving
from tests.harness.tools import tool

DAY = timedelta(days=1)
PLUGIN = """#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
  "status": {"token": "'"$1$WHO$(basename "$PWD")"'"}}'
"""
EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "./plugin"}
CLIENT = certificates.issue(None, x509.Name.from_rfc4514_string("CN=ann"), [], DAY)
CLIENT_FILES = {"client-certificate": "client.crt", "client-key": "client.key"}
CLIENT_DATA = {
    "client-certificate-data": base64.b64encode(CLIENT.certificate).decode(),
    "client-key-data": base64.b64encode(CLIENT.key).decode(),
}


class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        sent = [(name.lower(), value) for name, value in self.headers.items()]
        identity = sorted(each for each in sent if each[0].startswith(("authorization", "impersonate")))
        path = self.path.partition("?")[0]
        subject = (self.connection.getpeercert() or {}).get("subject")
        body = json.dumps({"path": path, "identity": identity, "certificate": subject}).encode()
        busy = path.startswith("/busy") and len(self.server.seen) <= int(path.split("/")[2])
        self.send_response(429 if busy else 200)
        if busy and "silent" not in path:
            self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Its certificate has no key identifiers, like those of older managed clusters."""
    authority = certificates.make_authority("test", DAY)
    pair = certificates.issue_serving(authority, ["127.0.0.1", "api.localhost"], DAY)
    full = x509.load_pem_x509_certificate(pair.certificate)
    bare = x509.CertificateBuilder(
        full.issuer, full.subject, full.public_key(), 1, full.not_valid_before_utc, full.not_valid_after_utc
    ).add_extension(full.extensions.get_extension_for_class(x509.SubjectAlternativeName).value, False)
    signed = bare.sign(serialization.load_pem_private_key(authority.key, None), hashes.SHA256())
    leaf = signed.public_bytes(serialization.Encoding.PEM)
    (tmp_path / "serving.pem").write_bytes(leaf + pair.key)
    for name in "abc":
        folder = tmp_path / name
        folder.mkdir()
        (folder / "ca.crt").write_bytes(authority.certificate)
        (folder / "leaf.crt").write_bytes(leaf)
        (folder / "other.crt").write_bytes(certificates.make_authority("test", DAY).certificate)
        (folder / "client.crt").write_bytes(CLIENT.certificate)
        (folder / "client.key").write_bytes(CLIENT.key)
        (folder / "token").write_text(f"file-{name}\n")
        (folder / "plugin").write_text(PLUGIN)
        (folder / "plugin").chmod(0o755)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "serving.pem")
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.load_verify_locations(cadata=CLIENT.certificate.decode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", "a/config")
    with serving(Echo, tls) as server:
        server.url = f"https://127.0.0.1:{server.server_address[1]}"
        yield server


def write(folder, current, **entries):
    config = {"apiVersion": "v1", "kind": "Config", "current-context": current}
    for kind, named in entries.items():
        config[f"{kind}s"] = [{"name": name, kind: value} for name, value in named.items()]
    Path(folder, "config").write_text(json.dumps(config))


def write_one(server, cluster=(), user=None):
    cluster = {"server": server.url, "certificate-authority": "ca.crt", **dict(cluster)}
    context = {"cluster": "x", "user": "x"}
    write("a", "x", cluster={"x": cluster}, user={"x": user or {"token": "t"}}, context={"x": context})


def kubectl(path="/version", *flags):
    command = [tool("kubectl"), "get", "--raw", path, *flags]
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
    return None if result.returncode else json.loads(result.stdout)


def ours(path="/version", **connection):
    with (
        contextlib.suppress(InputError, ClusterError),
        contextlib.closing(Client(ClusterConfig(**connection), retries=KUBECTL_RETRIES)) as client,
    ):
        return client.get(path)


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
@pytest.mark.parametrize(
    ("cluster", "user", "works"),
    [
        ({}, {"token": "t", "as": "zoë", "as-uid": "7", "as-groups": ["a,b", "c"]}, True),
        ({}, {"token": "t", "as": "ann", "as-user-extra": {"acme.test/scope": ["x", "y"]}}, True),
        ({}, {"token": "t", "as-groups": ["a"]}, False),
        ({}, {"tokenFile": "token"}, True),
        ({}, {"tokenFile": "token", "token": "t"}, True),
        ({}, {"tokenFile": "absent"}, False),
        ({}, {"username": "ann", "password": "pw"}, True),
        ({}, {"exec": EXEC | {"args": ["1"], "env": [{"name": "WHO", "value": "me"}]}}, True),
        ({}, {"exec": EXEC, "token": "t"}, True),
        ({}, {"exec": EXEC | {"command": "false"}}, False),
        ({}, {"exec": EXEC | {"command": "./absent"}}, False),
        ({}, CLIENT_FILES, True),
        ({}, CLIENT_DATA, True),
        ({}, CLIENT_DATA | {"token": "t", "as": "bob"}, True),
        ({}, CLIENT_DATA | {"exec": EXEC}, True),
        ({}, {"client-certificate": "client.crt", "client-key-data": CLIENT_DATA["client-key-data"]}, True),
        ({}, CLIENT_FILES | CLIENT_DATA, False),
        ({}, {"client-certificate": "client.crt"}, False),
        ({}, CLIENT_FILES | {"client-certificate": "leaf.crt"}, False),
        ({}, CLIENT_FILES | {"client-key": "absent.key"}, False),
        ({"tls-server-name": "api.localhost"}, None, True),
        ({"tls-server-name": "other.localhost"}, None, False),
        ({"certificate-authority": "leaf.crt"}, None, True),
        ({"certificate-authority": "other.crt"}, None, False),
        ({"certificate-authority": "absent.crt"}, None, False),
        ({"certificate-authority": ""}, None, False),
        ({"certificate-authority": "", "insecure-skip-tls-verify": True}, None, True),
        ({"certificate-authority": "", "insecure-skip-tls-verify": "false"}, None, False),
        ({"insecure-skip-tls-verify": True}, None, False),
        ({"proxy-url": "ftp://127.0.0.1"}, None, False),
    ],
)
def test_identity_and_trust_are_kubectls(server, cluster, user, works):
    write_one(server, cluster, user)
    theirs = kubectl()
    assert (ours(), bool(theirs)) == (theirs, works)


@pytest.mark.parametrize("seed", range(12))
def test_files_are_merged_as_kubectl_merges_them(server, monkeypatch, seed):
    choose = random.Random(seed)
    for folder in "abc":
        clusters, users, contexts = ("xy" if folder == "c" else choose.choice(["", "x", "y"]) for _ in "123")
        cluster = {"server": server.url, "certificate-authority": "ca.crt"}
        write(
            folder,
            choose.choice(["x", "y"] + [""] * (folder != "c")),
            cluster={name: cluster | {"server": f"{server.url}/{folder}/{name}"} for name in clusters},
            user={name: {"tokenFile": "token"} | ({"as": folder} if name == "x" else {}) for name in users},
            context={
                name: {"cluster": choose.choice("xy"), "user": choose.choice("xy")} for name in contexts
            },
        )
    files = choose.sample(["a/config", "b/config", "c/config", "absent", "", os.devnull], 6)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    context = choose.choice(["", "", "y"])
    # Unlike --raw, this goes to the server's own path.
    subprocess.run([tool("kubectl"), "version", f"--context={context}"], capture_output=True, timeout=60)
    path = server.seen[-1].partition("?")[0]
    assert ours(context=context) == kubectl("/version", f"--context={context}") | {"path": path}


@pytest.mark.parametrize("scheme", ["http://", "http://ann:p%40ss@", "socks5://"])
def test_a_proxy_is_used_as_kubectl_uses_it(server, monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "api.localhost")
    with serving(Proxy) as proxy:
        url = server.url.replace("127.0.0.1", "api.localhost")
        write_one(server, {"server": url, "proxy-url": f"{scheme}127.0.0.1:{proxy.server_address[1]}"})
        assert ours() == kubectl() is not None
    assert proxy.seen[0] == proxy.seen[1]
    assert ("@" in scheme) == (base64.b64encode(b"ann:p@ss").decode() in str(proxy.seen))


@pytest.mark.parametrize("path", ["/busy/2", "/busy/10", "/busy/11", "/busy/1/silent"])
def test_a_busy_server_is_asked_again_as_often_as_kubectl_asks(server, path):
    write_one(server)
    theirs = kubectl(path), len(server.seen)
    server.seen.clear()
    assert (ours(path), len(server.seen)) == theirs


def test_the_destination_names_the_context_and_whom_it_impersonates(server):
    write_one(server, user={"token": "t", "as": "ann"})
    assert Client(ClusterConfig()).destination == f'context "x" ({server.url}) as "ann"'
