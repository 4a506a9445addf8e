"""Who is served first, and who is refused, when one user floods the worker."""

import contextlib
import json
import resource
import socket

import pytest

from kubegraft.server import limits
from tests.harness.objects import pod
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import connect, policy, raw_post, read_reply

# Seconds of work for a Pod with a thousand containers.
SLOW = {"each": "containers", "json": [{"op": "test", "path": "/command", "value": None}] * 2000}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    path = tmp_path_factory.mktemp("slow") / "policy.json"
    path.write_text(policy("slow", match={"kinds": ["Pod"], "users": ["flooder"]}, steps=[SLOW]))
    with Webhook(f"--policies={path}") as webhook:
        yield webhook


def request_of(user, size):
    body = review(pod() | {"spec": {"containers": [{"name": f"c{n}"} for n in range(1000)]}})
    body["request"]["userInfo"] = {"username": user}
    return raw_post(json.dumps(body).encode().ljust(size), "/mutate?timeout=3s")


@pytest.mark.parametrize(("count", "size"), [(40, 0), (60, 1_300_000)], ids=["slow", "over-the-allowance"])
def test_a_bystander_is_answered_before_a_flood_that_came_first(served, count, size):
    flood = request_of("flooder", size)
    with contextlib.ExitStack() as stack:
        flooders = [stack.enter_context(connect(served)) for _ in range(count)]
        for connection in flooders:
            connection.sendall(flood)
        with connect(served) as bystander:
            bystander.sendall(request_of("ann", 2 * limits.LARGE_BODY))
            assert read_reply(bystander).json["response"]["allowed"]
        waiting = [each for each in flooders if not has_reply(each)]
        assert len(waiting) > count / 2


def has_reply(connection):
    connection.setblocking(False)
    with contextlib.suppress(OSError):
        return bool(connection.recv(1))
    return False


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 5000, reason="too few files may be open")
def test_past_the_limit_on_connections_the_one_idle_longest_is_dropped(served):
    with contextlib.ExitStack() as stack:
        oldest = stack.enter_context(connect(served))
        for _ in range(limits.MAX_CONNECTIONS):
            newest = stack.enter_context(socket.create_connection(("127.0.0.1", served.read_only_port), 30))
            newest.sendall(b"G")
        assert oldest.recv(1) == b""
        newest.sendall(b"ET /healthz HTTP/1.1\r\n\r\n")
        assert newest.recv(12) == b"HTTP/1.1 200"
