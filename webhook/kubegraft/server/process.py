"""The gunicorn master: holds the listening sockets, and replaces the worker if it dies."""

import gc
import socket
import sys

from flask import Flask
from gunicorn.app.base import BaseApplication

from kubegraft.errors import InputError
from kubegraft.server import app, limits, logs
from kubegraft.server.runtime import Runtime
from kubegraft.server.settings import Settings
from kubegraft.server.worker import EventLoopWorker

# More than a large review holds. Python's own 700 would have the collector walk each one several times.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_WAIT_FOR_FIRST_BYTES = 3  # seconds
# After each read and write, the event loop waits this long for a busy thread. Python's own is 5 ms.
_SWITCH_INTERVAL = 0.0002


def serve(settings: Settings) -> None:
    """Raises InputError for a bad file or a busy port, and otherwise runs until a signal ends the process."""
    logs.configure(settings.log_level)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    ports = {"--secure-port": settings.secure_port, "--read-only-port": settings.read_only_port}
    runtime = Runtime(settings)
    descriptors = [_listen(settings.address, port, flag) for flag, port in ports.items() if port]
    _Application(runtime, descriptors).run()


def _listen(address: str, port: int, flag: str) -> int:
    # As in Go, either way to say "everywhere" covers both IP families.
    both = address in ("0.0.0.0", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in address else socket.AF_INET
    try:
        listener = socket.create_server(
            ("" if both else address, port), family=family, dualstack_ipv6=both, backlog=socket.SOMAXCONN
        )
    except OSError as error:
        raise InputError(f"cannot listen: {error.strerror}; choose another --address or {flag}") from error
    if hasattr(socket, "TCP_DEFER_ACCEPT"):
        # The worker accepts a few clients a turn. That spreads their handshakes only if they have begun.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, _WAIT_FOR_FIRST_BYTES)
    return listener.detach()


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, runtime: Runtime, descriptors: list[int]) -> None:
        self.runtime = runtime
        self._descriptors = descriptors
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": [f"fd://{descriptor}" for descriptor in self._descriptors],
            "workers": 1,
            "worker_class": EventLoopWorker,
            "preload_app": True,
            "graceful_timeout": int(
                self.runtime.settings.shutdown_delay.total_seconds() + limits.MAX_REVIEW_TIME
            ),
            "control_socket_disable": True,
            "logger_class": logs.GunicornLogger,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        application = app.create(self.runtime)
        gc.freeze()  # a collection in the worker would copy every page that it shares with the master
        return application
