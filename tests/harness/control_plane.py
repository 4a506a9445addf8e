"""A real etcd and kube-apiserver on loopback, with a controller manager on request."""

import json
import os
import secrets
import subprocess
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import requests

from kubegraft.kube import certificates
from tests.harness.processes import Process, free_port
from tests.harness.tools import tool

_LIFETIME = timedelta(days=30)
_CONTROLLER_MANAGER = "system:kube-controller-manager"


class ControlPlane:
    """A context manager. Calls are made as an admin in `system:masters`, or impersonate `user`."""

    def __init__(self, *apiserver_flags, authorization_mode="RBAC", controllers=False):
        self._apiserver_flags = [f"--authorization-mode={authorization_mode}", *apiserver_flags]
        self._controllers = controllers
        self._port = free_port()
        self.url = f"https://127.0.0.1:{self._port}"

    def __enter__(self):
        with ExitStack() as stack:
            self._stack = stack
            self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubegraft-")))
            self._write_credentials()
            self._session = stack.enter_context(requests.Session())
            self._session.trust_env = False
            self._start_etcd()
            self.start_apiserver()
            self.apiserver.wait_until(lambda: self.api("GET", "/api/v1/namespaces/default").ok)
            self.create_service_account("default")
            if self._controllers:
                self.start_controllers()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kubectl(self, *arguments, input=None, user=None, groups=(), check=True):
        """Runs the real kubectl. `input` is text, or objects to send as JSON."""
        if not isinstance(input, str | None):
            input = "\n".join(map(json.dumps, input if isinstance(input, list) else [input]))
        identity = [f"--as={user}", *(f"--as-group={group}" for group in groups)] if user else []
        result = subprocess.run(
            [tool("kubectl"), *identity, *map(str, arguments)],
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
            env=self.environment,
        )
        if check and result.returncode:
            raise RuntimeError(f"kubectl {' '.join(map(str, arguments))} failed:\n{result.stderr}")
        return result

    def api(self, method, path, body=None, *, content_type="application/json", user=None, **options):
        """One HTTP call: much quicker than starting kubectl."""
        headers = {"Authorization": f"Bearer {self.admin_token}", "Content-Type": content_type}
        if user:
            headers["Impersonate-User"] = user
        return self._session.request(
            method,
            self.url + path,
            data=None if body is None else json.dumps(body),
            headers=headers | options.pop("headers", {}),
            verify=self.ca_file,
            timeout=60,
            **options,
        )

    def create_namespace(self, name, labels=None):
        body = {"metadata": {"name": name, "labels": labels or {}}}
        self.api("POST", "/api/v1/namespaces", body).raise_for_status()
        self.create_service_account(name)

    def create_service_account(self, namespace):
        """Pods need the `default` account, which only a controller manager would make."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        response = self.api("POST", path, {"metadata": {"name": "default"}})
        if response.status_code != 409:
            response.raise_for_status()

    @property
    def environment(self):
        return os.environ | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "kubectl-cache"),
        }

    def write_kubeconfig(self, name, token):
        path = self.directory / f"{name}.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [
                {"name": "local", "cluster": {"server": self.url, "certificate-authority": self.ca_file}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
        }
        path.write_text(json.dumps(config))
        return path

    def start_apiserver(self):
        """Also starts it again, on the same port and data, after `apiserver.stop()`."""
        self.apiserver = self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.77.0.0/16",
            "--tls-cert-file=serving.crt",
            "--tls-private-key-file=serving.key",
            "--token-auth-file=tokens.csv",
            "--service-account-key-file=ca.crt",
            "--service-account-signing-key-file=ca.key",
            f"--service-account-issuer={self.url}",
            "--allow-privileged",
            *self._apiserver_flags,
        )
        self.apiserver.wait_until(self._is_ready)

    def start_controllers(self):
        self.controller_manager = self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.write_kubeconfig('controller-manager', self._controller_token)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--use-service-account-credentials",
            "--service-account-private-key-file=ca.key",
            "--root-ca-file=ca.crt",
            "--flex-volume-plugin-dir=flex",
        )
        published = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt"
        self.controller_manager.wait_until(lambda: self.api("GET", published).ok)

    def _start_etcd(self):
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        )

    def _start(self, name, *flags):
        process = Process([tool(name), *flags], self.directory / f"{name}.log", cwd=self.directory)
        self._stack.callback(process.stop, grace=0)  # nothing here is worth a graceful stop
        return process

    def _is_ready(self):
        try:
            return self.api("GET", "/readyz").ok
        except requests.ConnectionError:
            return False

    def _write_credentials(self):
        authority = certificates.make_authority("control plane", _LIFETIME)
        serving = certificates.issue_serving(authority, ["127.0.0.1", "localhost"], _LIFETIME)
        for name, pair in (("ca", authority), ("serving", serving)):
            (self.directory / f"{name}.crt").write_bytes(pair.certificate)
            (self.directory / f"{name}.key").write_bytes(pair.key)
        self.ca_file = str(self.directory / "ca.crt")
        self.admin_token, self._controller_token = secrets.token_hex(), secrets.token_hex()
        (self.directory / "tokens.csv").write_text(
            f"{self.admin_token},admin,admin,system:masters\n"
            f"{self._controller_token},{_CONTROLLER_MANAGER},controller-manager\n"
        )
        self.kubeconfig = self.write_kubeconfig("admin", self.admin_token)
