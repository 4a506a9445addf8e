"""State that outlives a gunicorn worker: the last good files, the self-made key pair, start-up errors."""

import os
import tempfile
from typing import Any

import msgspec


class RestartState:
    """Made in the master. Its file has no name, so no key or token in it outlasts the server."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def get(self, name: str) -> Any:
        return self._read().get(name)

    def put(self, name: str, value: object) -> None:
        data = msgspec.msgpack.encode(self._read() | {name: value})
        self._file.seek(0)
        self._file.write(data)
        self._file.truncate()

    def close(self) -> None:
        self._file.close()

    def _read(self) -> dict[str, Any]:
        descriptor = self._file.fileno()  # all processes share its offset, so a reader must not move it
        data = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return msgspec.msgpack.decode(data, type=dict) if data else {}
