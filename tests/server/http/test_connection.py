import contextlib
import json
import socket

import pytest

from kubegraft.server import limits
from tests.cluster.release import paused
from tests.harness.objects import pod
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import connect, raw_post, raw_review, read_reply

CHUNKED = b"POST /mutate HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
MEBIBYTE_CHUNK = b"100000\r\n" + b" " * 0x100000 + b"\r\n"


@pytest.fixture(scope="module")
def capped():
    """With less memory than the requests below would take if nothing refused them."""
    with Webhook() as webhook:
        webhook.cap_memory(400 << 20)
        pid = webhook.worker_pid
        yield webhook
        assert webhook.worker_pid == pid


def padded_review(size):
    return json.dumps(review(pod())).encode().ljust(size)


@pytest.mark.parametrize(
    ("sent", "code", "why"),
    [
        (raw_post(padded_review(limits.MAX_BODY + 1)), 413, "8 MiB"),
        (b"POST /mutate HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413, "8 MiB"),
        (CHUNKED + MEBIBYTE_CHUNK * 9, 413, "8 MiB"),
        (CHUNKED + b"1;" + b"x" * 3 * limits.MAX_BODY, 413, "8 MiB"),
        (raw_post(b"[" + b"[]," * limits.MAX_BRACKETS + b"0]"), 413, "2,000,000 maps and lists"),
        (raw_post(b"", headers=f"Cookie: {'x' * limits.MAX_HEAD}\r\n"), 431, "64 KiB"),
        (b"POST /mutate HTTP/1.1\r\nCookie: " + b"x" * 2 * limits.MAX_HEAD, 431, "64 KiB"),
        (raw_post(b"{}", headers="Transfer-Encoding: chunked\r\n"), 400, "HTTP/1.1"),
        (b"POST /mutate HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400, "HTTP/1.1"),
        (raw_post(padded_review(0)[:50]) + padded_review(0)[50:], 400, ""),
        (b"\x00\x01\x02", 400, "HTTP/1.1"),
    ],
    ids=[
        "large body",
        "large length alone",
        "large in chunks",
        "endless chunk extension",
        "swells when parsed",
        "large header",
        "endless header",
        "two framings",
        "negative length",
        "length too short",
        "not HTTP",
    ],
)
def test_a_request_past_a_limit_is_refused_with_the_reason(capped, sent, code, why):
    with connect(capped) as connection:
        connection.sendall(sent)
        reply = read_reply(connection)
    assert reply.status == code
    assert why in reply.json["message"]


@pytest.mark.parametrize(
    "sent",
    [
        raw_post(padded_review(limits.MAX_BODY)),
        CHUNKED + b"1000\r\n" + padded_review(0x1000) + b"\r\n0\r\n\r\n",
        raw_post(padded_review(0), headers="Expect: 100-continue\r\n"),
    ],
    ids=["largest body", "in chunks", "expects 100"],
)
def test_a_request_within_the_limits_is_answered_and_its_connection_kept(capped, sent):
    with connect(capped) as connection:
        for _ in range(2):
            connection.sendall(sent)
            assert read_reply(connection).json["response"]["allowed"]


def test_pipelined_requests_are_answered_in_order(capped):
    reviews = [review(pod()) for _ in range(50)]
    bodies = [json.dumps(each).encode() for each in reviews]
    bodies[10] = bodies[10].ljust(2 * limits.LARGE_BODY)  # so that this one goes to a thread
    with connect(capped) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"".join(map(raw_post, bodies)) + raw_post(b"", headers="Connection: close\r\n"))
        text = replies.read().decode()
    positions = [text.index(each["request"]["uid"]) for each in reviews]
    assert positions == sorted(positions)


def test_large_bodies_share_an_allowance_that_small_reviews_do_not_need(capped):
    unfinished = raw_post(padded_review(limits.MAX_BODY))[:-1]
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(capped)) for _ in range(60)]
        for connection in connections:
            connection.sendall(unfinished)
        reply = read_reply(connections[20])
        assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
        assert capped.answer("/mutate", review(pod()))["allowed"]
    capped.process.wait_until(lambda: capped.post("/mutate", padded_review(limits.MAX_BODY)).ok, timeout=10)


@pytest.mark.slow
def test_stalled_clients_delay_nobody_and_are_dropped_while_an_idle_one_is_kept(capped):
    with contextlib.ExitStack() as stack:
        idle = stack.enter_context(connect(capped))
        in_handshake = [
            stack.enter_context(socket.create_connection(("127.0.0.1", capped.port), 30)) for _ in range(70)
        ]
        in_request = [stack.enter_context(connect(capped)) for _ in range(130)]
        for connection in in_handshake[::2]:
            connection.sendall(b"\x16\x03\x01")
        for index, connection in enumerate(in_request):
            connection.sendall(raw_review()[: -10 if index % 2 else 30])

        assert capped.answer("/mutate", review(pod()))["allowed"]
        in_handshake[-1].setblocking(False)
        with pytest.raises(BlockingIOError):  # so the answer did not have to wait for a drop
            in_handshake[-1].recv(1)

        in_handshake[-1].settimeout(30)
        assert {read_reply(connection).status for connection in in_request} == {408}
        assert {connection.recv(1) for connection in in_handshake} == {b""}
        idle.sendall(raw_review())
        assert read_reply(idle).status == 200
    assert [entry for entry in capped.log_entries() if entry["level"] != "info"] == []


def test_a_burst_of_connections_waits_in_the_queue_while_the_worker_is_busy(capped):
    with contextlib.ExitStack() as stack:
        burst = []
        with paused(capped.worker_pid):
            for _ in range(300):
                burst.append(
                    stack.enter_context(socket.create_connection(("127.0.0.1", capped.read_only_port), 30))
                )
                burst[-1].sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert {connection.recv(12) for connection in burst} == {b"HTTP/1.1 200"}
