"""Fetches the decisions of every replica, by `kubectl port-forward` or else `kubectl exec`.

The API server thus decides who may read them. The kubernetes package has only WebSockets for this, which
need other RBAC verbs than kubectl does.
"""

import re
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

import msgspec

from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import JsonObject, dig

_TIME = 20
_READ_SOCKET = (
    "import socket,sys;s=socket.socket(socket.AF_UNIX);s.connect(sys.argv[1]);"
    "sys.stdout.buffer.write(s.makefile('rb').readline())"
)


class Record(msgspec.Struct, rename="camel", kw_only=True):
    time: datetime
    replica: str = ""
    path: str
    uid: str
    user: str
    operation: str
    kind: str
    subresource: str
    namespace: str
    object_name: str
    workload: str = ""
    dry_run: bool
    allowed: bool
    code: int
    findings: list[Finding]
    truncated: bool = False


class Kept(msgspec.Struct):
    #: From when on `all` are there, and from when on the `refusals`.
    since: dict[str, datetime]
    items: list[Record]


class Failure(NamedTuple):
    reason: str
    is_forbidden: bool = False


class _Failed(Exception):
    pass


def fetch(pods: Sequence[JsonObject], connection: ClusterConfig) -> Iterator[tuple[str, Kept | Failure]]:
    if not (kubectl := shutil.which("kubectl")):
        raise InputError("this command needs kubectl to get into kubegraft's Pods; put it in PATH")
    flags = {"kubeconfig": connection.kubeconfig, "context": connection.context, "server": connection.server}
    command = [kubectl, *(f"--{name}={value}" for name, value in flags.items() if value)]
    with ThreadPoolExecutor(8) as threads:
        yield from threads.map(lambda pod: (pod["metadata"]["name"], _from_pod(pod, command)), pods)


def _from_pod(pod: JsonObject, kubectl: list[str]) -> Kept | Failure:
    if (phase := dig(pod, "status", "phase")) != "Running":
        return Failure(f"it is {phase}")
    container, name = pod["spec"]["containers"][0], f"pod/{pod['metadata']['name']}"
    variables = {each["name"]: each.get("value") for each in container.get("env", ())}
    kubectl = [*kubectl, f"--namespace={pod['metadata']['namespace']}"]
    reasons = []
    for way, variable in ((_by_port_forward, "PORT"), (_by_exec, "SOCKET")):
        if address := variables.get(f"KUBEGRAFT_DECISIONS_{variable}"):
            try:
                kept = msgspec.json.decode(way(kubectl, name, address), type=Kept | None)
            except _Failed as failure:
                reasons.append(" ".join(str(failure).split()))
            except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError):
                reasons.append("it did not answer")
            else:
                return kept or Failure("it keeps none, because of --enable-logs-support=false")
    if not reasons:
        return Failure("its chart is too old for this command")
    others = [each for each in reasons if "is forbidden: User" not in each]
    return Failure(others[-1]) if others else Failure(reasons[-1], is_forbidden=True)


def _by_exec(kubectl: list[str], pod: str, path: str) -> bytes:
    command = [*kubectl, "exec", pod, "--container=kubegraft", "--", "python", "-ISc", _READ_SOCKET, path]
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIME, check=False
    )
    if result.returncode:
        raise _Failed(result.stderr.decode(errors="replace"))
    return result.stdout


def _by_port_forward(kubectl: list[str], pod: str, port: str) -> bytes:
    command = [*kubectl, "port-forward", "--address=127.0.0.1", pod, f":{port}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdout
        limit = threading.Timer(_TIME, process.kill)
        limit.start()
        try:
            if not (local := re.match(r"Forwarding from 127\.0\.0\.1:(\d+)", process.stdout.readline())):
                raise _Failed(process.communicate()[1] or "it did not answer")
            with (
                socket.create_connection(("127.0.0.1", int(local[1])), _TIME) as it,
                it.makefile("rb") as file,
            ):
                return file.readline()
        finally:
            limit.cancel()
            process.kill()
