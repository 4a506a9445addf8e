"""One HTTP/1.1 connection: collects each request within the limits, and writes its reply."""

import asyncio
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from time import monotonic
from typing import Any, cast
from urllib.parse import unquote
from wsgiref.types import WSGIApplication

import httptools

from kubegraft.server import limits, responses
from kubegraft.server.http.dispatch import Call, Reply

PEER_CERTIFICATE = "kubegraft.peer_certificate"

# The only headers that the apps read.
_ENVIRON_KEYS = {
    b"content-length": "CONTENT_LENGTH",
    b"authorization": "HTTP_AUTHORIZATION",
    b"expect": "HTTP_EXPECT",
    b"origin": "HTTP_ORIGIN",
    b"access-control-request-headers": "HTTP_ACCESS_CONTROL_REQUEST_HEADERS",
    b"access-control-request-method": "HTTP_ACCESS_CONTROL_REQUEST_METHOD",
}
_HEAD_TOO_LARGE = 431, f"the request line and headers are over the limit of {limits.MAX_HEAD >> 10} KiB"
_BODY_TOO_LARGE = 413, f"the body is over the limit of {limits.MAX_BODY >> 20} MiB"
_BUSY = 429, "too many large requests are in progress; try again"
_TOO_SLOW = 408, f"the request did not arrive whole within {limits.REQUEST_TIME} s"


@dataclass
class Pool:
    """What all connections share."""

    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(limits.THREADS))
    thread_for_large: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    connections: set["Connection"] = field(default_factory=set)
    large_bodies: int = 0
    keep_alive: bool = True


class _Refused(Exception):
    """Carries a status code and a message out of a parser callback."""


class Connection(asyncio.Protocol):
    def __init__(self, app: WSGIApplication, pool: Pool) -> None:
        self._app = app
        self._pool = pool
        self._parser = httptools.HttpRequestParser(self)
        self._waiting: deque[tuple[Call, bool]] = deque()  # with whether the client wants keep-alive
        self._on_thread = False
        self._client_is_slow = False
        self._closing = False
        self._large_body = 0
        self._drop_at = monotonic() + limits.IDLE_TIME

    def drop_if_overdue(self, now: float) -> None:
        if now < self._drop_at or self._on_thread:
            return
        if self._bytes_received and not self._closing:
            self._refuse(*_TOO_SLOW)
        else:
            self._transport.abort()

    def drain(self) -> None:
        if not self._bytes_received:
            self._drop_at = min(self._drop_at, monotonic() + limits.DRAIN_IDLE_TIME)

    # From the event loop

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._pool.connections.add(self)
        self._fixed_environ: dict[str, Any] = {
            "SERVER_NAME": "kubegraft",
            "SERVER_PORT": str(transport.get_extra_info("sockname")[1]),
            "wsgi.url_scheme": "https" if transport.get_extra_info("ssl_object") else "http",
            "wsgi.errors": sys.stderr,
            "wsgi.input_terminated": True,
            PEER_CERTIFICATE: transport.get_extra_info("peercert"),
        }
        self._forget_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.connections.discard(self)
        self._stop_serving()
        del self._parser  # it refers back to us

    def data_received(self, data: bytes) -> None:
        if self._closing:
            return
        if not self._bytes_received:
            self._drop_at = monotonic() + limits.REQUEST_TIME
        self._bytes_received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            ours = isinstance(error.__context__, _Refused) and error.__context__.args
            self._refuse(*(ours or (400, f"this is not a plain HTTP/1.1 request: {error}")))
            return
        # The parser reports neither an unfinished header nor the framing of chunks.
        if not self._head_is_read and self._bytes_received > limits.MAX_HEAD:
            self._refuse(*_HEAD_TOO_LARGE)
        elif self._bytes_received > limits.MAX_HEAD + 2 * limits.MAX_BODY:
            self._refuse(*_BODY_TOO_LARGE)
        self._serve_waiting()

    def pause_writing(self) -> None:
        self._client_is_slow = True

    def resume_writing(self) -> None:
        self._client_is_slow = False
        asyncio.get_running_loop().call_soon(self._serve_waiting)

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
        if len(self._body) > limits.LARGE_BODY:
            self._large_body += len(chunk)
            self._pool.large_bodies += len(chunk)
            if len(self._body) > limits.MAX_BODY:
                raise _Refused(*_BODY_TOO_LARGE)
            if self._pool.large_bodies > limits.MAX_LARGE_BODIES:
                raise _Refused(*_BUSY)

    def on_message_complete(self) -> None:
        path, _, query = self._url.decode("latin-1").partition("?")
        environ = self._environ
        environ["REQUEST_METHOD"] = self._parser.get_method().decode()
        environ["PATH_INFO"], environ["QUERY_STRING"] = unquote(path, "latin-1"), query
        call = Call(self._app, environ, bytes(self._body), monotonic())
        self._waiting.append((call, self._parser.should_keep_alive()))
        self._forget_request()

    # Replying

    def _serve_waiting(self) -> None:
        if self._waiting and not (self._on_thread or self._client_is_slow):
            self._serve(*self._waiting.popleft())
            if self._waiting:  # a client that pipelines takes turns with the others
                asyncio.get_running_loop().call_soon(self._serve_waiting)
        if self._transport.is_closing():
            return
        if self._waiting or self._on_thread or self._client_is_slow:
            self._transport.pause_reading()
        else:
            self._transport.resume_reading()

    def _serve(self, call: Call, keep_alive: bool) -> None:
        if reply := call.on_event_loop():
            self._write(reply, keep_alive)
        else:
            self._on_thread = True
            threads = self._pool.thread_for_large if call.is_large else self._pool.threads
            future = asyncio.get_running_loop().run_in_executor(threads, call.on_thread)
            future.add_done_callback(lambda done: self._thread_finished(done, keep_alive))

    def _thread_finished(self, done: "asyncio.Future[Reply]", keep_alive: bool) -> None:
        self._on_thread = False
        self._release_large_body()
        if not self._closing:
            self._write(done.result(), keep_alive)
            self._serve_waiting()

    def _write(self, reply: Reply, keep_alive: bool) -> None:
        keep_alive = keep_alive and self._pool.keep_alive
        self._transport.write(_encode(reply, keep_alive))
        if not keep_alive:
            self._stop_serving()
            self._transport.close()
        elif not self._bytes_received:
            self._drop_at = monotonic() + limits.IDLE_TIME

    def _refuse(self, code: int, message: str) -> None:
        body = responses.failure(code, message)
        headers = [("Content-Type", responses.JSON), ("Content-Length", str(len(body)))]
        if code == HTTPStatus.TOO_MANY_REQUESTS:
            headers.append(("Retry-After", "1"))
        self._transport.write(_encode((f"{code} {HTTPStatus(code).phrase}", headers, body), keep_alive=False))
        self._stop_serving()
        self._drop_at = monotonic() + limits.LINGER_TIME

    def _stop_serving(self) -> None:
        self._closing = True
        self._drop_at = min(self._drop_at, monotonic() + limits.REQUEST_TIME)
        self._waiting.clear()
        self._forget_request()
        if not self._on_thread:
            self._release_large_body()

    def _release_large_body(self) -> None:
        self._pool.large_bodies -= self._large_body
        self._large_body = 0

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
