"""The gunicorn master: holds the listening sockets, and replaces the worker if it dies.

The app is imported only in the worker. Python writes to every object that it reads, so a worker soon has its
own copy of half of whatever the master has loaded.
"""

import gc
import socket
import sys
from typing import TYPE_CHECKING

from gunicorn.app.base import BaseApplication

from kubegraft.core.errors import InputError, Problem
from kubegraft.server import allocator, limits, logs
from kubegraft.server.http.worker import EventLoopWorker
from kubegraft.server.restart_state import RestartState
from kubegraft.server.settings import Settings

if TYPE_CHECKING:
    from flask import Flask

# More than a large review holds. Python's own 700 would have the collector walk each one several times.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_WAIT_FOR_FIRST_BYTES = 3  # seconds
# After each read and write, the event loop waits this long for a busy thread. Python's own is 5 ms.
_SWITCH_INTERVAL = 0.0002


def serve(settings: Settings) -> None:
    """Raises InputError for a bad file or a busy port, and otherwise runs until a signal ends the process."""
    logs.configure(settings.log_level)
    allocator.use_one_heap()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    ports = {"--secure-port": settings.secure_port, "--read-only-port": settings.read_only_port}
    descriptors = [_listen(settings.address, port, flag) for flag, port in ports.items() if port]
    gc.freeze()  # a collection in the worker would copy every page that it shares with the master
    try:
        _Application(settings, descriptors).run()
    except _CannotStart as failure:
        raise InputError(failure.args) from None


def _listen(address: str, port: int, flag: str) -> int:
    # As in Go, either way to say "everywhere" covers both IP families.
    both = address in ("0.0.0.0", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in address else socket.AF_INET
    try:
        listener = socket.create_server(
            ("" if both else address, port),
            family=family,
            dualstack_ipv6=both,
            backlog=limits.MAX_CONNECTIONS,
        )
    except OSError as error:
        raise InputError(f"cannot listen: {error.strerror}; choose another --address or {flag}") from error
    if hasattr(socket, "TCP_DEFER_ACCEPT"):
        # The worker accepts a few clients a turn. That spreads their handshakes only if they have begun.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, _WAIT_FOR_FIRST_BYTES)
    return listener.detach()


class _CannotStart(SystemExit):
    """Carries a worker's problems out of gunicorn's loop, which lets no other exception through."""


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, descriptors: list[int]) -> None:
        self._settings = settings
        self._restart_state = RestartState()
        self._descriptors = descriptors
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": [f"fd://{descriptor}" for descriptor in self._descriptors],
            "workers": 1,
            "worker_class": EventLoopWorker,
            "child_exit": self._stop_if_worker_cannot_start,
            "graceful_timeout": int(self._settings.shutdown_delay.total_seconds() + limits.MAX_REVIEW_TIME),
            "control_socket_disable": True,
            "logger_class": logs.GunicornLogger,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> "Flask":
        """In each new worker."""
        from kubegraft.server import app
        from kubegraft.server.runtime import Runtime

        gc.freeze()  # no review has to wait for a collection that walks all the imported code
        try:
            self.runtime = Runtime(self._settings, self._restart_state)
            self.runtime.start()
        except InputError as error:
            self._restart_state.put("problems", error.problems)
            sys.exit()
        secure_app, self.read_only_app = app.create(self.runtime)
        return secure_app

    def _stop_if_worker_cannot_start(self, _master: object, _worker: object) -> None:
        if problems := self._restart_state.get("problems"):
            raise _CannotStart(*map(Problem._make, problems))
