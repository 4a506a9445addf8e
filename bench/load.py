"""A closed-loop load generator: a connection sends a request once it has checked the last answer."""

import asyncio
import itertools
import json
import multiprocessing
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httptools
import uvloop

from bench.workload import SERIAL

_PATIENCE = 60
_serials = itertools.count()


class WrongAnswer(Exception):
    pass


def require(holds, what):
    if not holds:
        raise WrongAnswer(what)


@dataclass
class Traffic:
    """Sends `bodies` in turn, numbered. `check(which body, serial, answer)` raises WrongAnswer."""

    url: str
    ca_file: str
    bodies: list[dict]
    check: Callable[[int, str, bytes], None]
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self):
        self.address = urlsplit(self.url)
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        self._parts = [self._encode(body).split(SERIAL.encode()) for body in self.bodies]

    def next_request(self):
        number = next(_serials)
        which, serial = number % len(self._parts), f"{number:08}"
        return which, serial, serial.encode().join(self._parts[which])

    def _encode(self, value):
        body = json.dumps(value, separators=(",", ":")).encode()
        headers = {
            "Host": self.address.netloc,
            "User-Agent": "kube-apiserver-admission",
            "Content-Length": len(body),
            "Accept": "application/json, */*",
            "Content-Type": "application/json",
            **self.headers,
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {self.address.path}?{self.address.query} HTTP/1.1\r\n{lines}\r\n".encode() + body


@dataclass
class Round:
    latencies: list[float]
    seconds: float
    generator_cpu: float

    @property
    def rate(self):
        return len(self.latencies) / self.seconds


class Client(asyncio.Protocol):
    """One kept-alive connection."""

    def __init__(self, traffic):
        self._traffic = traffic
        self._parser = httptools.HttpResponseParser(self)
        self._chunks = []

    @classmethod
    async def connect(cls, traffic):
        """Also has one request answered, since gthread keeps a thread for a new connection until then."""
        loop, address = asyncio.get_running_loop(), traffic.address
        _, client = await loop.create_connection(
            lambda: cls(traffic), address.hostname, address.port, ssl=traffic.tls
        )
        await client.send_until(lambda: True)
        return client

    async def send_until(self, is_over):
        self._is_over, self._done, self.latencies = is_over, asyncio.get_running_loop().create_future(), []
        self._send()
        await self._done

    def hang_up(self):
        self._transport.abort()

    def connection_made(self, transport):
        self._transport = transport

    def connection_lost(self, error):
        if not self._done.done():
            self._done.set_exception(WrongAnswer(f"{self._traffic.url} closed the connection"))

    def data_received(self, data):
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            self._done.set_exception(error.__context__ or error)

    def on_body(self, chunk):
        self._chunks.append(chunk)

    def on_message_complete(self):
        self.latencies.append(time.perf_counter() - self._sent_at)
        answer, self._chunks = b"".join(self._chunks), []
        if (status := self._parser.get_status_code()) not in (200, 201):
            raise WrongAnswer(f"{self._traffic.url} answered {status}: {answer[:500]}")
        self._traffic.check(self._which, self._serial, answer)
        if self._is_over():
            self._done.set_result(None)
        else:
            self._send()

    def _send(self):
        self._which, self._serial, request = self._traffic.next_request()
        self._sent_at = time.perf_counter()
        self._transport.write(request)


def run(traffic, connections, seconds):
    async def load():
        clients = [await Client.connect(traffic) for _ in range(connections)]
        started_at, cpu = time.perf_counter(), time.process_time()
        sending = [each.send_until(lambda: time.perf_counter() > started_at + seconds) for each in clients]
        await asyncio.wait_for(asyncio.gather(*sending), seconds + _PATIENCE)
        elapsed, cpu = time.perf_counter() - started_at, time.process_time() - cpu
        for each in clients:
            each.hang_up()
        return Round([latency for each in clients for latency in each.latencies], elapsed, cpu)

    return uvloop.run(load())


def burst(traffic, connections):
    """The seconds until all these new connections have had an answer, and an old one's longest wait."""
    forking = multiprocessing.get_context("fork")
    go = forking.Event()

    async def crowd():
        go.wait(_PATIENCE)
        connecting = [Client.connect(traffic) for _ in range(connections)]
        for client in await asyncio.wait_for(asyncio.gather(*connecting), _PATIENCE):
            client.hang_up()

    # In a process of its own, or the old connection would also wait for our side of the handshakes.
    newcomers = forking.Process(target=lambda: uvloop.run(crowd()), daemon=True)
    newcomers.start()

    async def regular():
        client = await Client.connect(traffic)
        started_at = time.perf_counter()
        go.set()
        await asyncio.wait_for(client.send_until(lambda: not newcomers.is_alive()), _PATIENCE)
        client.hang_up()
        require(newcomers.exitcode == 0, "a new connection failed")
        return time.perf_counter() - started_at, max(client.latencies)

    return uvloop.run(regular())
