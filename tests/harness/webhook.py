"""A real `kubegraft serve` process, and its registration with a control plane by URL."""

import base64
import contextlib
import json
import os
import re
import resource
import sys
import tempfile
from pathlib import Path

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from kubegraft.cluster.options import PROBE_ANSWER
from tests.harness.processes import Process, free_port, wait_until

KUBEGRAFT = Path(sys.executable).with_name("kubegraft")

_REGISTRATION = "/apis/admissionregistration.k8s.io/v1"
_EVERYTHING = {"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"]}
_CANARY = {"kubegraft.test/canary": "true"}


class Webhook:
    """A context manager. Pass `ca_file` if the flags choose the certificate."""

    def __init__(self, *flags, ca_file=None, command=(KUBEGRAFT,), environment=None, wait_for="/readyz"):
        self.port, self.read_only_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = ca_file and str(ca_file)
        self._command = [*command, "serve", *flags]
        self._environment = os.environ | (environment or {})
        self._wait_for = wait_for

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubegraft-")))
            command = [
                *self._command,
                f"--secure-port={self.port}",
                f"--read-only-port={self.read_only_port}",
            ]
            if not self.ca_file:
                self.ca_file = str(self.directory / "tls.crt")
                command.append(f"--cert-dir={self.directory}")
            self.process = Process(command, self.directory / "kubegraft.log", env=self._environment)
            stack.callback(self.process.interrupt)
            self.process.wait_until(self._answers)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    @property
    def worker_pid(self):
        [worker] = psutil.Process(self.process.popen.pid).children()
        return worker.pid

    def cap_memory(self, size):
        resource.prlimit(self.worker_pid, resource.RLIMIT_DATA, (size, size))

    @property
    def peak_memory(self):
        """The most that the worker has had resident, in bytes."""
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.worker_pid}/status").read_text())[1]) << 10

    def call(self, method, path, **options):
        """On the secure port, over a new connection."""
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method, self.url + path, **{"verify": self.ca_file, "timeout": 30} | options
            )

    def post(self, path, body, **options):
        return self.call("POST", path, **{"data" if isinstance(body, bytes) else "json": body}, **options)

    def answer(self, path, review):
        """The `response` part of the answer to a review."""
        reply = self.post(path, review)
        reply.raise_for_status()
        return reply.json()["response"]

    def get(self, path):
        """On the read-only port."""
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{self.read_only_port}{path}", timeout=30)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def log_entries(self):
        return [json.loads(line) for line in self.process.log.splitlines()]

    @contextlib.contextmanager
    def registered(self, control_plane, *paths, rules=(_EVERYTHING,), **webhook_fields):
        """Inside the block, the API server sends these paths what `rules` select, and fails closed."""
        ca_bundle = base64.b64encode(Path(self.ca_file).read_bytes()).decode()

        def entry(path, **fields):
            return {
                "name": f"{path.strip('/')}.kubegraft.io",
                "clientConfig": {"url": self.url + path, "caBundle": ca_bundle},
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                **fields,
            }

        # The API server takes up a configuration whole, so a canary entry in each tells when it has.
        canary_rule = _EVERYTHING | {"apiGroups": [""], "resources": ["configmaps"]}
        with contextlib.ExitStack() as stack:
            for kind in ("mutating", "validating"):
                ours = [path for path in paths if (path == "/mutate") == (kind == "mutating")]
                if not ours:
                    continue
                labels = _CANARY | {"kind": kind}
                canary = entry("/probe", rules=[canary_rule], objectSelector={"matchLabels": labels})
                webhooks = [canary, *(entry(path, rules=list(rules), **webhook_fields) for path in ours)]
                stack.enter_context(self._configuration(control_plane, kind, webhooks, labels))
            yield

    @contextlib.contextmanager
    def _configuration(self, control_plane, kind, webhooks, canary_labels):
        def canary_is_called():
            config_map = {"metadata": {"name": "canary", "labels": canary_labels}}
            reply = control_plane.api("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", config_map)
            return PROBE_ANSWER in reply.headers.get("Warning", "") or "failed calling webhook" in reply.text

        name, collection = f"kubegraft-{self.port}", f"{_REGISTRATION}/{kind}webhookconfigurations"
        body = {"metadata": {"name": name}, "webhooks": webhooks}
        control_plane.api("POST", collection, body).raise_for_status()
        try:
            wait_until(canary_is_called, "the API server to call the webhook")
            yield
        finally:
            control_plane.api("DELETE", f"{collection}/{name}")
            wait_until(lambda: not canary_is_called(), "the API server to forget the webhook")

    def _answers(self):
        try:
            return self.get(self._wait_for).ok
        except requests.ConnectionError:
            return False
