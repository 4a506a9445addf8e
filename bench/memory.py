"""The memory of a replica that watches a cluster, and of a scan."""

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from bench import load, servers, workload
from bench.figures import Reading
from bench.reviews import CONNECTIONS, SamePod, traffic_to
from tests.cluster.release import MUTATING, Release
from tests.harness.control_plane import ControlPlane

_POLICIES, _NAMESPACES = 100, 1000
_MIB = 1 << 20
_GOAL = 100


def memory(plan, folder):
    """Master plus worker, installed by the chart, after load."""
    teams = workload.team_names(_NAMESPACES)
    policies = workload.policies(
        _POLICIES, lambda team: {"namespaceSelector": {"matchLabels": {"team": team}}}
    )
    reviews = [workload.pod_review() for _ in teams]
    for review, team in zip(reviews, teams, strict=True):
        review["request"]["namespace"] = team
    with ControlPlane() as plane:
        for team in teams:
            namespace = {"metadata": {"name": team, "labels": {"team": team, "env": "production"}}}
            plane.api("POST", "/api/v1/namespaces", namespace).raise_for_status()
        release = Release(plane, {})
        plane.kubectl("create", "-f", "-", input=policies)
        with release.replica() as webhook:
            release.wait_for(policies[-1], "InForce")
            (folder / "ca.crt").write_bytes(release.ca_bundle())
            path = urlsplit(release.get(MUTATING)["webhooks"][0]["clientConfig"]["url"]).path  # with its key
            server = servers.Server(webhook.url + path, str(folder / "ca.crt"), webhook.process)
            load.run(traffic_to(server, reviews, SamePod(reviews)), CONNECTIONS, plan.rounds * plan.seconds)
            family = server.family()
            here, alone = sum(each.memory_full_info().pss for each in family), _pss_alone(family)
    title = f"Memory (PSS) with {_POLICIES} policies and {_NAMESPACES:,} namespaces, after load"
    for name, size in ((title, here), ("The same, with shared libraries counted in full", alone)):
        verdict = "met" if size <= _GOAL * _MIB else "missed"
        yield Reading(name, f"{size / _MIB:.0f} MiB", goal=f"{_GOAL} MiB at most, {verdict}")


def _pss_alone(processes):
    """As in a container. Here the kernel would charge part of each library to the benchmark's own Python."""
    own, libraries = 0, defaultdict(int)
    for process in processes:
        rollup = (Path("/proc") / str(process.pid) / "smaps_rollup").read_text()
        own += int(re.search(r"Pss_Anon: +(\d+)", rollup)[1]) << 10
        for mapping in process.memory_maps():
            libraries[mapping.path] = max(libraries[mapping.path], mapping.rss - mapping.anonymous)
    return own + sum(libraries.values())
