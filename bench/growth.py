"""Times at a usual size and at ten times that, to show anything that grows faster than its input."""

import contextlib
import functools
import json
import re
import statistics
import time

from bench import load, servers, workload
from bench.figures import Growth, alternate, timed
from bench.load import require
from bench.patching import output_of
from bench.reviews import SamePod, traffic_to
from bench.workload import JOBS, SERIAL
from tests.harness import reviews
from tests.harness.control_plane import ControlPlane
from tests.harness.webhook import KUBEGRAFT, Webhook

_ROUNDS = 3


def preview(plan, folder):
    """`kubegraft preview` of Deployments, under the ten jobs."""

    @contextlib.contextmanager
    def prepared(count):
        file = workload.save(folder / f"{count}.yaml", workload.deployments(count))

        def run():
            shown = output_of(KUBEGRAFT, "preview", "-f", file, "--policies", JOBS / "kubegraft.yaml")
            require(shown.count("fluent-bit") == count, "a Pod is missing from the preview")

        yield functools.partial(timed, run)

    yield growth_of("`kubegraft preview`", 50, "Deployments", prepared)


def lint(plan, folder):
    """`kubegraft lint`."""

    @contextlib.contextmanager
    def prepared(count):
        file = workload.save(folder / f"{count}.yaml", workload.policies(count))
        yield lambda: timed(lambda: output_of(KUBEGRAFT, "lint", file))

    yield growth_of("`kubegraft lint`", 100, "policies", prepared)


def scan(plan, folder):
    """`kubegraft scan` of Pods that are older than the ten jobs."""
    with ControlPlane() as plane:

        @contextlib.contextmanager
        def prepared(count):
            namespace = f"shop-{count}"
            plane.create_namespace(namespace)
            for number in range(count):
                pod = workload.numbered(workload.small_pod(), number)
                pod["metadata"] = {"name": f"checkout-{number}"}
                plane.api("POST", f"/api/v1/namespaces/{namespace}/pods", pod).raise_for_status()

            def run():
                flags = ["--kubeconfig", plane.kubeconfig, "--policies", JOBS / "kubegraft.yaml"]
                shown = output_of(KUBEGRAFT, "scan", *flags, "-n", namespace, exit_code=1)
                names = set(re.findall(r"checkout-\d+", shown))
                require(len(names) == count, "a Pod is missing from the scan")

            yield functools.partial(timed, run)

        yield growth_of("`kubegraft scan`", 200, "Pods", prepared)


def start_up(plan, folder):
    """From `kubegraft serve` to ready."""

    @contextlib.contextmanager
    def prepared(count):
        file = workload.save(folder / f"{count}.yaml", workload.policies(count))

        def start():
            started_at = time.perf_counter()
            with Webhook(f"--policies={file}"):
                return time.perf_counter() - started_at

        yield start

    yield growth_of("Start-up to ready", 100, "policies", prepared)


def reload(plan, folder):
    """From a changed policy file to the first answer that follows it."""

    @contextlib.contextmanager
    def prepared(count):
        file = workload.save(folder / f"{count}.yaml", workload.policies(count))
        review = workload.pod_review()

        def owner():
            pod = reviews.patched(review["request"]["object"], webhook.answer("/mutate", review))
            return pod["metadata"]["annotations"]["example.com/owner"]

        def change():
            old = owner()
            file.write_text(file.read_text().replace(f"owner: {old}", f"owner: {old}s"))
            return timed(lambda: webhook.process.wait_until(lambda: owner() != old))

        with Webhook(f"--policies={file}") as webhook:
            yield change

    yield growth_of("Policy reload, with the wait for two polls", 100, "policies", prepared)


def config_map(plan, folder):
    """An UPDATE of a ConfigMap, up to the 1 MB that Kubernetes allows."""
    policy = workload.label_policy("config-maps", {"kinds": ["ConfigMap"]}, "shop")
    with servers.kubegraft(
        "/mutate", f"--policies={workload.save(folder / 'policy.yaml', [policy])}"
    ) as ours:

        @contextlib.contextmanager
        def prepared(kilobytes):
            data = {f"key-{n:05}": json.dumps({"setting": "x" * 68}) for n in range(kilobytes * 10)}
            old = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data}
            review = reviews.review(old | {"data": data | {"build": SERIAL}}, old=old)
            review["request"]["uid"] = SERIAL
            traffic = traffic_to(ours, [review], SamePod([review]))
            yield lambda: statistics.median(load.run(traffic, 1, plan.seconds / 4).latencies)

        yield growth_of("UPDATE of a ConfigMap", 100, "kB", prepared)


def one_list(plan, folder):
    """A review under policies that each append to the `env` of every container."""

    @contextlib.contextmanager
    def prepared(count):
        policies = [workload.label_policy(f"p{number}", {"kinds": ["Pod"]}, "") for number in range(count)]
        for number, policy in enumerate(policies):
            variable = {"name": f"SETTING_{number}", "value": "$(LOG_LEVEL)"}
            policy["spec"]["steps"] = [{"each": "containers", "ensure": {"env": [variable]}}]
        file = workload.save(folder / f"{count}.yaml", policies)
        with servers.kubegraft("/mutate", f"--policies={file}") as ours:
            review = workload.pod_review()
            traffic = traffic_to(ours, [review], SamePod([review]))
            yield lambda: statistics.median(load.run(traffic, 1, plan.seconds / 4).latencies)

    yield growth_of("A review, where all append to one list", 100, "policies", prepared)


def growth_of(title, size, unit, prepared):
    """`with prepared(size)` gives a function that does the work once, and returns its seconds."""
    with prepared(size) as usual, prepared(size * 10) as tenfold:
        return Growth(title, size, unit, *map(statistics.median, alternate([usual, tenfold], _ROUNDS)))
