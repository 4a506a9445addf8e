"""A uniqueness rule, among few Ingresses and among many."""

import contextlib
import functools
import json
import statistics

import msgspec

from bench import load, servers, workload
from bench.figures import Reading, alternate
from bench.load import require
from bench.reviews import CONNECTIONS, Answer, traffic_to
from bench.tables import TIMES
from kubegraft import manifests
from kubegraft.patch.last_applied import LAST_APPLIED
from tests.harness.control_plane import ControlPlane
from tests.harness.docs import EXAMPLES
from tests.harness.objects import manifest
from tests.harness.processes import wait_until
from tests.harness.reviews import review

_FEW, _MANY = 200, 20_000
_MIB = 1 << 20
_MOST_SLOWER, _MOST_GROWTH = 2, 40


def lookups(plan, folder):
    """examples/unique-hosts with 200 and with 20,000 Ingresses in a real API server."""
    reviews = [_review_of("free.example.com"), _review_of("app-7.example.com")]
    with ControlPlane() as plane, contextlib.ExitStack() as stack:

        def replica(namespace):
            (policy,) = (each.value for each in manifests.read_paths([EXAMPLES / "unique-hosts/policy.yaml"]))
            policy["spec"]["lookups"]["others"]["namespace"] = namespace
            file = workload.save(folder / f"{namespace.strip('*') or 'all'}.yaml", [policy])
            flags = f"--policies={file}", f"--kubeconfig={plane.kubeconfig}"
            return stack.enter_context(servers.kubegraft("/validate", *flags))

        _create(plane, range(_FEW))
        few, watching = replica("team-0"), replica("*")
        _create(plane, range(_FEW, _MANY))
        listing = replica("*")
        last = [reviews[0], _review_of(f"app-{_MANY - 1}.example.com")]
        for server in (watching, listing):
            load.run(traffic_to(server, last, _check), CONNECTIONS, plan.seconds)

        def turn_of(server):
            return lambda: 1 / load.run(traffic_to(server, reviews, _check), CONNECTIONS, plan.seconds).rate

        with servers.on_core(servers.GENERATOR_CORE):
            among_few, among_many = alternate([turn_of(few), turn_of(watching)], plan.rounds)
        plane.apiserver.stop(grace=0)  # every replica then lists them again
        plane.start_apiserver()
        _create(plane, [_MANY])
        for server in (watching, listing):
            wait_until(functools.partial(_refuses, server, f"app-{_MANY}.example.com"), "the new list", 300)
        growth = (max(map(_resident, (watching, listing))) - _resident(few)) / _MIB
    ratio = statistics.median(many / few for few, many in zip(among_few, among_many, strict=True))
    times = " against ".join(f"{statistics.median(each) * 1e6:.0f} µs" for each in (among_many, among_few))
    yield Reading(
        f"A uniqueness review among {_MANY:,} Ingresses, and among {_FEW}",
        f"{ratio:.2f}{TIMES}: {times}",
        f"{_MOST_SLOWER}{TIMES} at most, {'met' if ratio <= _MOST_SLOWER else 'missed'}",
    )
    yield Reading(
        "What those Ingresses add to a replica's memory, after an API server's restart",
        f"{growth:.0f} MiB",
        f"{_MOST_GROWTH} MiB at most, {'met' if growth <= _MOST_GROWTH else 'missed'}",
    )


def _ingress(name, namespace, host):
    """With two hosts, as `kubectl apply` leaves it."""
    backend = {"service": {"name": name, "port": {"number": 80}}}
    http = {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}
    hosts = [host, f"www.{host}"]
    spec = {
        "rules": [{"host": each, "http": http} for each in hosts],
        "tls": [{"hosts": hosts, "secretName": name}],
    }
    ingress = manifest("networking.k8s.io/v1", "Ingress", name, namespace=namespace, spec=spec)
    ingress["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(ingress)}
    return ingress


def _create(plane, numbers):
    for number in numbers:
        namespace = f"team-{number // _FEW}"
        if number % _FEW == 0:
            plane.create_namespace(namespace)
        ingress = _ingress(f"app-{number}", namespace, f"app-{number}.example.com")
        plane.api(
            "POST", f"/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses", ingress
        ).raise_for_status()


def _review_of(host):
    body = review(_ingress("new", "team-0", host))
    body["request"]["uid"] = workload.SERIAL
    return body


def _check(which, serial, answer):
    """The first review's host is free, and the second's is taken."""
    response = msgspec.json.decode(answer, type=Answer).response
    require(response.uid == serial and response.allowed == (which == 0), answer)
    require(which == 0 or b"Another Ingress has this host" in answer, answer)


def _refuses(server, host):
    answers = []
    load.run(traffic_to(server, [_review_of(host)], lambda *seen: answers.append(seen[2])), 1, 0)
    return b"Another Ingress has this host" in answers[0]


def _resident(server):
    return sum(each.memory_info().rss for each in server.family())
