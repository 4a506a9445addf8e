"""The memory of one scan of a large cluster."""

import json
import re
import subprocess
import time
from pathlib import Path

from bench import workload
from bench.figures import Reading
from bench.load import require
from tests.harness.control_plane import ControlPlane
from tests.harness.objects import policy
from tests.harness.webhook import KUBEGRAFT

_PODS, _PER_NAMESPACE = 20_000, 200
_GOAL = 150


def large_scan(plan, folder):
    """`kubegraft scan` of 20,000 Pods, each of which the ten jobs would change and a rule would refuse."""
    rules = [{"require": {"spec": {"hostPID": True}}}]
    policies = [*workload.ten_policies(), policy("strict", "Pod", "ValidationPolicy", rules=rules)]
    file = workload.save(folder / "policies.yaml", policies)
    with ControlPlane() as plane:
        create_pods(plane)
        started_at = time.perf_counter()
        command = [KUBEGRAFT, "scan", "--kubeconfig", plane.kubeconfig, "--policies", file, "-o", "json"]
        with (folder / "found.json").open("w") as output:
            peak = _peak_kib(subprocess.Popen(command, stdout=output)) / 1024
        seconds = time.perf_counter() - started_at
    found = json.loads((folder / "found.json").read_text())
    require(len(found["items"]) == _PODS, "a Pod is missing from the scan")
    yield Reading(
        f"Peak memory (RSS) of a scan of {_PODS:,} Pods, all with findings",
        f"{peak:.0f} MiB, in {seconds:.0f} s",
        f"{_GOAL} MiB at most, {'met' if peak <= _GOAL else 'missed'}",
    )


def create_pods(plane):
    template = workload.small_pod()
    for number in range(_PODS):
        namespace = f"team-{number // _PER_NAMESPACE}"
        if number % _PER_NAMESPACE == 0:
            plane.create_namespace(namespace)
        pod = workload.numbered(template, number) | {"metadata": {"name": f"checkout-{number}"}}
        plane.api("POST", f"/api/v1/namespaces/{namespace}/pods", pod).raise_for_status()


def _peak_kib(process):
    """The kernel's high-water mark, as last seen. A child's `ru_maxrss` would include this process's own."""
    peak = 0
    while process.poll() is None:
        if mark := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(mark[1])
        time.sleep(0.02)
    return peak
