"""Gives a replica's decisions to whoever has got into its Pod, which is for RBAC to allow.

A connection is sent one JSON document and closed. `kubectl exec` reaches the Unix socket, and `kubectl
port-forward` the loopback port. A Pod on the host's network shares its loopback, so it must have no port.
"""

import contextlib
import socket
import threading
import time
from pathlib import Path

import msgspec

from kubegraft.core.errors import InputError
from kubegraft.server.decisions import Decisions

_SEND_TIME = 20


def start(decisions: Decisions | None, path: Path | None, port: int) -> None:
    listeners = []
    try:
        if path:
            if path.is_socket():  # an earlier worker's
                path.unlink()
            listeners.append(unix := socket.socket(socket.AF_UNIX))
            unix.bind(str(path))
            path.chmod(0o600)
            unix.listen()
        if port:
            listeners.append(socket.create_server(("127.0.0.1", port)))
    except OSError as error:
        raise InputError(f"cannot listen: {error}; change --decisions-socket or --decisions-port") from None
    for listener in listeners:
        threading.Thread(target=_serve, args=(listener, decisions), name="decisions", daemon=True).start()


def _serve(listener: socket.socket, decisions: Decisions | None) -> None:
    while True:
        try:
            client, _address = listener.accept()
        except OSError:  # out of descriptors, for now
            time.sleep(1)
            continue
        kept = decisions and {"since": decisions.complete_since(), "items": decisions.newest(None)}
        with client, contextlib.suppress(OSError):
            client.settimeout(_SEND_TIME)
            client.sendall(msgspec.json.encode(kept) + b"\n")
