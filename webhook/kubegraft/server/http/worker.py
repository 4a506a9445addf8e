"""A gunicorn worker that calls Flask straight from an event loop.

gunicorn's threaded worker is slower, and gives a stalled client a thread. Its ASGI worker has no time limit
on headers, shows no client certificate, and cannot serve one port with TLS and one without.
"""

import asyncio
import contextlib
import logging
import os
import socket
import ssl
from collections.abc import Callable
from concurrent import futures
from time import monotonic
from typing import TYPE_CHECKING
from wsgiref.types import WSGIApplication

import uvloop
from gunicorn.workers.base import Worker

from kubegraft.server import allocator, limits
from kubegraft.server.http.connection import Connection, Pool

if TYPE_CHECKING:
    from kubegraft.server.runtime import Runtime

logger = logging.getLogger(__name__)

_TICK = 0.1
# Connections accepted per turn of the loop, so that a burst of handshakes takes turns with the reviews.
_ACCEPTS = 16
_TRIM_INTERVAL = 1


class Listener:
    def __init__(
        self,
        listening: socket.socket,
        application: WSGIApplication,
        pool: Pool,
        tls: Callable[[], ssl.SSLContext | None] | None = None,
    ) -> None:
        self._socket = listening
        self._application = application
        self._pool = pool
        self._tls = tls
        self._loop = asyncio.get_running_loop()
        self._accepting = False

    def accept_if_able(self) -> None:
        """Until there is a key pair, clients wait in the kernel's queue."""
        if not self._accepting and (self._tls is None or self._tls()):
            self._loop.add_reader(self._socket.fileno(), self._accept, _ACCEPTS)
            self._accepting = True

    def close(self) -> None:
        if self._accepting:
            self._accept(limits.MAX_CONNECTIONS)  # closing would reset the clients in the queue
            self._loop.remove_reader(self._socket.fileno())
        self._socket.close()

    def _accept(self, at_most: int) -> None:
        for _ in range(at_most):
            try:
                client, _address = self._socket.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:
                logger.warning("cannot accept a connection for now", extra={"reason": error.strerror})
                self._loop.remove_reader(self._socket.fileno())
                self._accepting = False
                return
            # A client that has gone already can make any of the calls on its socket fail.
            with contextlib.suppress(OSError):
                Connection(client, self._tls() if self._tls else None, self._application, self._pool)


class EventLoopWorker(Worker):  # type: ignore[misc]
    def load_wsgi(self) -> None:
        """Sends heartbeats while loading, since many policies can take longer than the master's time-out."""
        with futures.ThreadPoolExecutor(1) as thread:
            loading = thread.submit(super().load_wsgi)
            while futures.wait([loading], timeout=1).not_done:
                self.notify()
        loading.result()

    def run(self) -> None:
        runtime: Runtime = self.app.runtime
        with self.wsgi.app_context():  # or Flask would make one for each review
            uvloop.run(self._serve(runtime))
        runtime.stop()

    async def _serve(self, runtime: "Runtime") -> None:
        self._pool = Pool()
        self._swept_at = self._trimmed_at = 0.0
        secure, *read_only = (listener.sock for listener in self.sockets)
        listeners = [Listener(secure, self.wsgi, self._pool, tls=lambda: runtime.tls.context)]
        listeners += [Listener(each, self.app.read_only_app, self._pool) for each in read_only]

        while self.alive and os.getppid() == self.ppid:
            await self._tick(listeners)

        # Clients learn of the shutdown from a reply, and so never send to a connection that is closing.
        runtime.is_stopping = True
        self._pool.keep_alive = False
        closes_at = monotonic() + runtime.settings.shutdown_delay.total_seconds()
        while monotonic() < closes_at:
            await self._tick(listeners)
        for listener in listeners:
            listener.close()
        while self._pool.connections:
            for connection in self._pool.connections:
                connection.drain()
            await self._tick([])

    async def _tick(self, listeners: list[Listener]) -> None:
        for listener in listeners:
            listener.accept_if_able()
        now = monotonic()
        if now - self._swept_at >= 0.5:
            self._swept_at = now
            self.notify()
            for connection in list(self._pool.connections):
                connection.drop_if_overdue(now)
        if now - self._trimmed_at >= _TRIM_INTERVAL:
            self._trimmed_at = now
            allocator.trim()
        await asyncio.sleep(_TICK)

    def handle_quit(self, sig: int, frame: object) -> None:
        os._exit(0)  # Ctrl-C: an exception would be caught by whichever callback is running
