"""The servers under test, each on one core, with the load generator on another."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil
import requests

from kubegraft.server.tls import kept_in
from tests.harness.processes import Process, free_port
from tests.harness.tools import tool
from tests.harness.webhook import Webhook

GENERATOR_CORE, SERVER_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


class Server(NamedTuple):
    url: str  # of its reviews
    ca_file: str
    process: Process

    def family(self):
        parent = psutil.Process(self.process.popen.pid)
        return [parent, *parent.children()]

    def cpu_seconds(self):
        return sum(sum(each.cpu_times()[:2]) for each in self.family())


@contextlib.contextmanager
def on_core(core):
    """Pins this process for the block, and any that it starts meanwhile for good."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextlib.contextmanager
def kubegraft(path, *flags, pinned=True):
    """With `--annotate`, as the chart runs it."""
    with contextlib.ExitStack() as stack:
        with on_core(SERVER_CORE) if pinned else contextlib.nullcontext():
            webhook = stack.enter_context(Webhook("--annotate", *flags))
        yield Server(webhook.url + path, webhook.ca_file, webhook.process)


def opa(*files, pinned=True):
    """With no line in the log for each request, its data parsed in advance, and rarer collections."""

    def command(address, certificate, key):
        return [
            *("env", "GOGC=400", tool("opa"), "run", "--server", f"--addr={address}", "--skip-version-check"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
            *("--log-level=error", "--optimize-store-for-read-speed", *files),
        ]

    return _serving(command, "/", "/health", pinned)


def kubegraft_on_gthread(path, *flags):
    def command(address, certificate, key):
        return [
            *(sys.executable, "-m", "bench.gthread", "serve", f"--secure-port={address.partition(':')[2]}"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", "--annotate", *flags),
        ]

    return _serving(command, path, "/readyz", pinned=True)


@contextlib.contextmanager
def _serving(command, path, health_path, pinned):
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory(prefix="kubegraft-") as folder, requests.Session() as session:
        session.trust_env = False
        certificate, key = kept_in(Path(folder), ["127.0.0.1"])

        def is_ready():
            with contextlib.suppress(requests.ConnectionError):
                return session.get(f"https://{address}{health_path}", verify=certificate, timeout=30).ok

        words = command(address, certificate, key)
        with on_core(SERVER_CORE) if pinned else contextlib.nullcontext():
            process = Process(words, Path(folder, "log"))
        try:
            process.wait_until(is_ready)
            session.close()
            yield Server(f"https://{address}{path}", str(certificate), process)
        finally:
            process.interrupt()
