"""What one user's flood of large reviews costs another user, and the replica's memory."""

import contextlib
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psutil

from bench import workload
from bench.figures import Reading, timed
from bench.load import require
from bench.workload import JOBS
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import connect, raw_post, read_reply

_OUR_JOBS = f"--policies={JOBS / 'kubegraft.yaml'}"
_MIB = 1 << 20


def fairness(plan, folder):
    """A bystander's longest wait, beside a flood from another user."""
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "a"},
        "data": {"a": "x" * 300_000},
    }
    for count, containers, name, bystander in (
        (150, 780, "a small Pod", workload.pod_review()),
        (48, 4500, "a 300 kB ConfigMap", review(config_map)),
    ):
        flood = _request(_pod_of(containers))
        with Webhook(_OUR_JOBS) as webhook, _flooding(webhook, flood, count):
            waits = _waits(webhook, _request(bystander), plan.rounds * plan.seconds)
            peak = webhook.peak_memory
        beside = f"Beside {count} reviews of {len(flood) / 1000:,.0f} kB at once"
        for what, wait in zip((name, "`/readyz`"), waits, strict=True):
            yield _against(f"{beside}, {what} waits at most", wait * 1000, 1000, "ms")
        yield _against(f"{beside}, the worker's memory peaks at", peak / _MIB, 512, "MiB")


def idle(plan, folder):
    """Memory with idle connections that have each had a large reply."""
    request = _request(_pod_of(4500))
    with Webhook(_OUR_JOBS) as webhook, contextlib.ExitStack() as stack:
        for _ in range(60):
            _ask(stack.enter_context(connect(webhook)), request)
        time.sleep(2)  # for the worker to give free pages back
        family = webhook.process.popen.pid, webhook.worker_pid
        held = sum(psutil.Process(pid).memory_full_info().pss for pid in family)
    yield _against("60 idle connections, each after a Pod of 4,500 containers", held / _MIB, 150, "MiB")


def _pod_of(containers):
    heavy = workload.pod_review()
    heavy["request"]["userInfo"] = {"username": "flooder"}
    spec = heavy["request"]["object"]["spec"]
    kept = ("image", "resources", "volumeMounts", "terminationMessagePath", "imagePullPolicy")
    model = {key: spec["containers"][-1][key] for key in kept}
    spec["containers"] = [model | {"name": f"c{number}"} for number in range(containers)]
    return heavy


def _request(body):
    return raw_post(msgspec.json.encode(body), "/mutate?timeout=10s")


def _ask(connection, request):
    connection.sendall(request)
    reply = read_reply(connection)
    require(reply.status == 200 and reply.json["response"]["allowed"], f"answered {reply.status}")


def _waits(webhook, request, seconds):
    """On a new connection each time, as the API server's would be: the flood holds all its others."""

    def ask():
        with connect(webhook) as connection:
            _ask(connection, request)

    waits, ends_at = [], time.monotonic() + seconds
    while time.monotonic() < ends_at:
        waits.append((timed(ask), timed(lambda: require(webhook.get("/readyz").ok, "not ready"))))
    return map(max, zip(*waits, strict=True))


@contextlib.contextmanager
def _flooding(webhook, request, count):
    """In a process of its own, so that the bystander does not wait for our side of it."""

    def keep_sending(_):
        while True:
            with contextlib.suppress(OSError), connect(webhook) as connection:
                connection.sendall(request)
                connection.recv(1)

    flooder = multiprocessing.get_context("fork").Process(
        target=lambda: list(ThreadPoolExecutor(count).map(keep_sending, range(count))), daemon=True
    )
    flooder.start()
    try:
        yield
        require(flooder.is_alive(), "the flood stopped")
    finally:
        flooder.kill()
        flooder.join()


def _against(title, value, goal, unit):
    verdict = "met" if value <= goal else "missed"
    return Reading(title, f"{value:,.0f} {unit}", goal=f"{goal:,} {unit} at most, {verdict}")
