"""How long many stored policies take to become Ready."""

import time
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Reading
from tests.cluster.objects import labelling
from tests.cluster.release import Release
from tests.harness.control_plane import ControlPlane

_POLICIES, _GOAL, _GIVE_UP = 5000, 30, 300
_WATCH = "/apis/kubegraft.io/v1alpha1/patchpolicies?watch=true&timeoutSeconds={}&resourceVersion={}"


def readiness(_plan, _folder):
    """From the start of one replica, with the chart's flags, in a real API server."""
    policies = [labelling(f"policy-{number}", "ConfigMap") for number in range(_POLICIES)]
    with ControlPlane() as plane:
        release = Release(plane)
        with ThreadPoolExecutor(4) as pool:
            version = max(
                int(each["metadata"]["resourceVersion"]) for each in pool.map(release.apply, policies)
            )
        began, ready = time.monotonic(), 0
        with release.replica(), plane.api("GET", _WATCH.format(_GIVE_UP, version), stream=True) as events:
            for line in events.iter_lines(chunk_size=None):
                ready += b'"reason":"InForce"' in line
                if ready == _POLICIES:
                    break
            seconds = time.monotonic() - began
    yield Reading(
        f"Time until {_POLICIES:,} stored policies are Ready",
        f"{seconds:.0f} s" if ready == _POLICIES else f"only {ready:,} in {seconds:.0f} s",
        f"{_GOAL} s at most, {'met' if ready == _POLICIES and seconds <= _GOAL else 'missed'}",
    )
