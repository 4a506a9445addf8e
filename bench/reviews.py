"""Reviews a second on one core, against OPA and against gunicorn's threaded worker."""

import base64
import json
import statistics

import jsonpatch
import msgspec

from bench import load, servers, workload
from bench.figures import Comparison, Load, Reading, alternate
from bench.load import Traffic, require
from bench.workload import JOBS, SERIAL
from kubegraft.admission import patched_by

CONNECTIONS = 16
_BURST = 500
_OUR_JOBS = f"--policies={JOBS / 'kubegraft.yaml'}"
# Policies run in the order of their names. Those that run before the sidecar's must run again for it.
_SIDECAR_NAMES = {"first": "add-sidecar", "in the middle": "proxy-sidecar", "last": "with-sidecar"}


def small_pod(plan, folder):
    """Ten jobs on an ordinary Pod, in three orders."""
    for place, name in _SIDECAR_NAMES.items():
        policies = workload.save(folder / f"{name}.yaml", workload.ten_policies(sidecar=name))
        yield from _ten_jobs(policies, workload.pod_review("small"), f", sidecar {place}", plan, goal=2)


def large_pod(plan, folder):
    """The same on a large Pod."""
    yield from _ten_jobs(JOBS / "kubegraft.yaml", workload.pod_review("large"), "", plan, goal=4)


def by_namespace(plan, folder):
    """With 990 more policies, for other namespaces."""
    theirs = workload.pod_review()
    theirs["request"]["namespace"] = theirs["request"]["object"]["metadata"]["namespace"] = "team-500"
    yield from _with_other_teams(
        "namespace", lambda team: {"namespaces": [team]}, "input.request.namespace", theirs, plan, folder
    )


def by_label(plan, folder):
    """With 990 more policies, for other labels."""
    theirs = workload.pod_review()
    theirs["request"]["object"]["metadata"]["labels"]["team"] = "team-500"
    yield from _with_other_teams(
        "label",
        lambda team: {"objectSelector": {"matchLabels": {"team": team}}},
        "input.request.object.metadata.labels.team",
        theirs,
        plan,
        folder,
    )


def workers(plan, folder):
    """The same Flask app on gunicorn's gthread worker."""
    with (
        servers.kubegraft("/mutate", _OUR_JOBS) as ours,
        servers.kubegraft_on_gthread("/mutate", _OUR_JOBS) as peer,
    ):
        reviews = [workload.pod_review()]
        title = "Ten jobs, by gunicorn worker"
        yield from race(title, ours, peer, "gthread", reviews, SamePod(reviews), plan, goal=None)


def burst(plan, folder):
    """Many new TLS connections at once."""
    reviews = [workload.pod_review()]
    with servers.kubegraft("/mutate", _OUR_JOBS) as ours, servers.on_core(servers.GENERATOR_CORE):
        traffic = traffic_to(ours, reviews, SamePod(reviews))
        totals, waits = zip(*(load.burst(traffic, _BURST) for _ in range(plan.rounds)), strict=True)
    yield Reading(f"{_BURST} new connections at once: all answered in", f"{statistics.median(totals):.2f} s")
    yield Reading("Meanwhile, an open connection waits at most", f"{statistics.median(waits) * 1000:.0f} ms")


def _ten_jobs(policies, review, remark, plan, goal):
    title = f"Ten jobs, {len(msgspec.json.encode(review['request']['object'])) / 1000:.0f} kB Pod{remark}"
    with (
        servers.kubegraft("/mutate", f"--policies={policies}") as ours,
        servers.opa(JOBS / "opa.rego") as peer,
    ):
        yield from race(title, ours, peer, "OPA", [review], SamePod([review]), plan, goal)


def _with_other_teams(trait, match_team, rego_path, their_review, plan, folder):
    """Each rule for OPA opens with an equality, which its rule index looks up."""
    rules = "".join(
        f'patch contains {{"op": "add", "path": "/metadata/labels/cost-center", "value": "{team}"}}'
        f' if {rego_path} == "{team}"\n'
        for team in workload.team_names(990)
    )
    (folder / "teams.rego").write_text(f"package system\n{rules}")
    policies = workload.save(folder / "policies.yaml", workload.policies(1000, match_team))
    with (
        servers.kubegraft("/mutate", f"--policies={policies}") as ours,
        servers.opa(JOBS / "opa.rego", folder / "teams.rego") as peer,
    ):
        agreed = SamePod([their_review])
        for server in (ours, peer):
            load.run(traffic_to(server, [their_review], agreed), 1, 0)
        require("cost-center" in agreed.pods[0]["metadata"]["labels"], "the team's own policy did not apply")
        reviews = [workload.pod_review()]
        title = f"Ten jobs among 1,000 policies, by {trait}"
        yield from race(title, ours, peer, "OPA", reviews, SamePod(reviews), plan, goal=2)


class _Response(msgspec.Struct):
    uid: str
    allowed: bool
    patch: str = ""


class Answer(msgspec.Struct):
    response: _Response


class SamePod:
    """Checks that every answer is for its own request, and that every server's patch makes the same Pod."""

    def __init__(self, reviews):
        self.pods = {}
        self._reviews = reviews
        self._checked = set()

    def __call__(self, which, serial, answer):
        response = msgspec.json.decode(answer, type=Answer).response
        require(response.allowed and response.uid.startswith(serial), answer)
        patch = base64.b64decode(response.patch).replace(serial.encode(), SERIAL.encode())
        if (which, patch) not in self._checked:
            require(patch, f"nothing was patched: {answer}")
            pod = jsonpatch.apply_patch(self._reviews[which]["request"]["object"], json.loads(patch))
            pod = patched_by.without(pod)  # which only kubegraft writes
            require_same(self.pods.setdefault(which, pod), pod)
            self._checked.add((which, patch))


def require_same(expected, found):
    require(found == expected, f"the results differ: {jsonpatch.make_patch(expected, found)}")


def traffic_to(server, reviews, check):
    return Traffic(f"{server.url}?timeout=10s", server.ca_file, reviews, check)


def race(title, ours, peer, peer_name, reviews, check, plan, goal):
    """The warm-up also shows that both give the same answers, before anything is timed."""

    def turn_of(server):
        traffic = traffic_to(server, reviews, check)
        load.run(traffic, CONNECTIONS, plan.seconds / 2)

        def turn():
            before = server.cpu_seconds()
            return load.run(traffic, CONNECTIONS, plan.seconds), server.cpu_seconds() - before

        return turn

    with servers.on_core(servers.GENERATOR_CORE):
        results = alternate([turn_of(ours), turn_of(peer)], plan.rounds)
    our_times, their_times = ([1 / each.rate for each, _ in turns] for turns in results)
    yield Comparison(title, peer_name, our_times, their_times, goal, as_rate=True)
    for name, turns in zip(("kubegraft", peer_name), results, strict=True):
        yield _summary(title, name, *zip(*turns, strict=True))


def _summary(title, name, rounds, server_cpu):
    latencies = [latency for each in rounds for latency in each.latencies]
    percentiles = statistics.quantiles(latencies, n=100)
    seconds = sum(each.seconds for each in rounds)
    return Load(
        title,
        name,
        p50=percentiles[49],
        p99=percentiles[98],
        cpu_per_review=sum(server_cpu) / len(latencies),
        server_busy=sum(server_cpu) / seconds,
        generator_busy=sum(each.generator_cpu for each in rounds) / seconds,
    )
