"""A list on disk, so that memory stays flat however much a scan finds."""

from collections.abc import Iterator
from typing import IO, Generic, TypeVar

import msgspec

Record = TypeVar("Record")


class Spool(Generic[Record]):
    """Add every record first. It can then be read any number of times, one pass after another."""

    def __init__(self, file: IO[bytes], shape: type[Record]) -> None:
        self._file = file
        self._decoder = msgspec.json.Decoder(shape)
        self._count = 0

    def add(self, record: Record) -> None:
        self._file.write(msgspec.json.encode(record) + b"\n")
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(0)
        return map(self._decoder.decode, self._file)
