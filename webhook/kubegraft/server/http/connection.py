"""One HTTP/1.1 connection: collects each request within the limits, and writes its reply."""

import asyncio
import socket
import ssl
import sys
from collections import Counter, deque
from http import HTTPStatus
from time import monotonic
from typing import Any, Final
from urllib.parse import unquote
from wsgiref.types import WSGIApplication

import httptools

from kubegraft.server import limits, responses
from kubegraft.server.http.dispatch import Call, Reply
from kubegraft.server.http.scheduler import Scheduler
from kubegraft.server.http.transport import Transport

PEER_CERTIFICATE = "kubegraft.peer_certificate"

# The only headers that the apps read.
_ENVIRON_KEYS: Final = {
    b"content-length": "CONTENT_LENGTH",
    b"authorization": "HTTP_AUTHORIZATION",
    b"expect": "HTTP_EXPECT",
    b"origin": "HTTP_ORIGIN",
    b"access-control-request-headers": "HTTP_ACCESS_CONTROL_REQUEST_HEADERS",
    b"access-control-request-method": "HTTP_ACCESS_CONTROL_REQUEST_METHOD",
}
_HEAD_TOO_LARGE = 431, f"the request line and headers are over the limit of {limits.MAX_HEAD >> 10} KiB"
_BODY_TOO_LARGE = 413, f"the body is over the limit of {limits.MAX_BODY >> 20} MiB"
_TOO_MANY_BRACKETS = (
    413,
    f"the body opens more than {limits.MAX_BRACKETS:,} maps and lists, which is the limit",
)
_BUSY = 429, "too many requests are in progress; try again"
_TOO_SLOW = 408, f"the request did not arrive whole within {limits.REQUEST_TIME} s"


class Pool:
    """All the connections. Past a limit, it drops the longest idle, or the one that holds most memory."""

    def __init__(self) -> None:
        self.scheduler = Scheduler()
        self.connections: set[Connection] = set()
        self.buffered = 0
        self.keep_alive = True

    def add(self, connection: "Connection") -> None:
        if len(self.connections) >= limits.MAX_CONNECTIONS:
            min(self.connections, key=lambda each: (bool(each.calls), each.active_at)).close()
        self.connections.add(connection)

    def shed_excess(self) -> None:
        while self.buffered > limits.MAX_BUFFERED:
            self._greediest().shed()

    def _greediest(self) -> "Connection":
        """The newest request of the caller who holds the most memory."""
        queued = {each: each.calls[0] for each in self.connections if each.calls}
        by_caller: Counter[str] = Counter()
        for connection, call in queued.items():
            by_caller[call.caller()] += connection.buffered

        def demand(each: Connection) -> tuple[int, float]:
            return by_caller[queued[each].caller()] if each in queued else each.demand, each.active_at

        return max((each for each in self.connections if each.buffered), key=demand)


class _Refused(Exception):
    """Carries a status code and a message out of a parser callback."""


class Connection:
    __deletable__ = ("_parser",)  # for mypyc

    def __init__(
        self, client: socket.socket, tls: ssl.SSLContext | None, app: WSGIApplication, pool: Pool
    ) -> None:
        self.calls: deque[Call] = deque()  # without a reply yet; only the first is with the scheduler
        self.buffered = 0
        self.active_at = monotonic()
        self._app = app
        self._pool = pool
        self._parser = httptools.HttpRequestParser(self)
        self._is_submitted = self._is_paused = self._is_lingering = self._is_last_reply = False
        self._drop_at = self.active_at + limits.HANDSHAKE_TIME
        self._fixed_environ: dict[str, Any] = {
            "SERVER_NAME": "kubegraft",
            "SERVER_PORT": str(client.getsockname()[1]),
            "wsgi.url_scheme": "https" if tls else "http",
            "wsgi.errors": sys.stderr,
            "wsgi.input_terminated": True,
        }
        self._transport = Transport(client, tls, self)
        self._forget_request()
        pool.add(self)

    @property
    def demand(self) -> int:
        """The bytes that it holds, or has announced."""
        return max(self.buffered, int(self._environ.get("CONTENT_LENGTH", 0)) if self._head_is_read else 0)

    def drop_if_overdue(self, now: float) -> None:
        if now < self._drop_at or self._is_submitted:
            return
        if self._bytes_received and not self._transport.unsent:
            self._refuse(*_TOO_SLOW)
        else:
            self.close()

    def drain(self) -> None:
        if not self._bytes_received:
            self._drop_at = min(self._drop_at, monotonic() + limits.DRAIN_IDLE_TIME)

    def shed(self) -> None:
        """The API server tries again after a 429."""
        if self._transport.unsent:
            self.close()
        else:
            self._refuse(*_BUSY)

    def close(self) -> None:
        self._transport.close()

    # From the transport

    def connection_made(self) -> None:
        if isinstance(self._transport.socket, ssl.SSLSocket):
            self._fixed_environ[PEER_CERTIFICATE] = self._transport.socket.getpeercert()
        self._forget_request()
        self._drop_at = monotonic() + limits.IDLE_TIME

    def connection_lost(self) -> None:
        self._pool.connections.discard(self)
        self._stop_serving()
        asyncio.get_running_loop().call_soon(delattr, self, "_parser")  # it refers back to us

    def data_received(self, data: bytes) -> bool:
        if self._is_lingering:
            return True
        if not self._bytes_received:
            self.active_at = monotonic()
            self._drop_at = self.active_at + limits.REQUEST_TIME
        self._bytes_received += len(data)
        self.buffered += len(data)
        self._pool.buffered += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            ours = isinstance(error.__context__, _Refused) and error.__context__.args
            self._refuse(*(ours or (400, f"this is not a plain HTTP/1.1 request: {error}")))
            return False
        # The parser reports neither an unfinished header nor the framing of chunks.
        if not self._head_is_read and self._bytes_received > limits.MAX_HEAD:
            self._refuse(*_HEAD_TOO_LARGE)
        elif self._bytes_received > limits.MAX_HEAD + 2 * limits.MAX_BODY:
            self._refuse(*_BODY_TOO_LARGE)
        self._submit_next()
        self._pool.shed_excess()
        return self._bytes_received > 0 and not self._is_paused

    def all_sent(self) -> None:
        if self._is_last_reply:
            self.close()
        elif not self._is_lingering:
            self._count_buffered()
            self._submit_next()

    # From the parser

    def on_url(self, url: bytes) -> None:
        self._url += url
        self._head_size += len(url)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_size += len(name) + len(value)
        if key := _ENVIRON_KEYS.get(name.lower()):
            self._environ[key] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._head_is_read = True
        if self._head_size > limits.MAX_HEAD:
            raise _Refused(*_HEAD_TOO_LARGE)
        if int(self._environ.get("CONTENT_LENGTH", 0)) > limits.MAX_BODY:
            raise _Refused(*_BODY_TOO_LARGE)
        if "HTTP_EXPECT" in self._environ:
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk
        if len(self._body) > limits.MAX_BODY:
            raise _Refused(*_BODY_TOO_LARGE)

    def on_message_complete(self) -> None:
        body = bytes(self._body)
        if len(body) > limits.MAX_BRACKETS and body.count(b"{") + body.count(b"[") > limits.MAX_BRACKETS:
            raise _Refused(*_TOO_MANY_BRACKETS)
        path, _, query = self._url.decode("latin-1").partition("?")
        environ = self._environ
        environ["REQUEST_METHOD"] = self._parser.get_method().decode()
        environ["PATH_INFO"] = unquote(path, "latin-1") if "%" in path else path
        environ["QUERY_STRING"] = query
        keep_alive = self._parser.should_keep_alive()
        self.calls.append(Call(self._app, environ, body, keep_alive, self._reply))
        self._forget_request()

    # Replying

    def _submit_next(self) -> None:
        """A client that pipelines, or that does not read its replies, is not read from meanwhile."""
        if self._transport.is_closed:
            return
        if self.calls and not self._is_submitted and not self._transport.unsent:
            self._is_submitted = True
            self._pool.scheduler.submit(self.calls[0])
        if self._is_paused != (len(self.calls) > self._is_submitted):
            self._is_paused = not self._is_paused
            (self._transport.pause_reading if self._is_paused else self._transport.resume_reading)()

    def _reply(self, reply: Reply) -> None:
        keep_alive = self.calls.popleft().keep_alive and self._pool.keep_alive
        self._is_submitted = False
        self._transport.write(_encode(reply, keep_alive))
        if not keep_alive:
            self._stop_serving()
            self._is_last_reply = True
        is_waiting_for_client = self._transport.unsent or self._bytes_received
        self._drop_at = monotonic() + (limits.REQUEST_TIME if is_waiting_for_client else limits.IDLE_TIME)
        if not self._transport.unsent:
            self.all_sent()
            return
        self._count_buffered()
        self._pool.shed_excess()

    def _refuse(self, code: int, message: str) -> None:
        body = responses.failure(code, message)
        headers = [("Content-Type", responses.JSON), ("Content-Length", str(len(body)))]
        if code == HTTPStatus.TOO_MANY_REQUESTS:
            headers.append(("Retry-After", "1"))
        self._stop_serving()
        self._submit_next()
        self._drop_at = monotonic() + limits.LINGER_TIME
        self._transport.write(_encode((f"{code} {HTTPStatus(code).phrase}", headers, body), keep_alive=False))

    def _stop_serving(self) -> None:
        self._is_lingering, self._is_submitted = True, False
        while self.calls:
            self.calls.pop().cancel()
        self._forget_request()
        self._count_buffered()

    def _count_buffered(self) -> None:
        held = self._bytes_received + len(self._transport.unsent)
        for call in self.calls:
            held += len(call.body)
        self._pool.buffered += held - self.buffered
        self.buffered = held

    def _forget_request(self) -> None:
        self._bytes_received = self._head_size = 0
        self._head_is_read = False
        self._url = b""
        self._environ = self._fixed_environ.copy()
        self._body = bytearray()


def _encode(reply: Reply, keep_alive: bool) -> bytes:
    status, headers, body = reply
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
    connection = "keep-alive" if keep_alive else "close"
    return f"HTTP/1.1 {status}\r\n{lines}Connection: {connection}\r\n\r\n".encode("latin-1") + body
