"""One run of `scan`: reads live objects, and on request plans their fixes and carries them out."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Generic, TypeVar

import msgspec

from kubegraft.cluster.client import ApiError, Client, resource_path
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.patch.resources import ApiResource
from kubegraft.scan import fixing, listing
from kubegraft.scan.results import Item, item_for
from kubegraft.simulation import diffs
from kubegraft.simulation.writes import Simulator

Record = TypeVar("Record")
# Their controllers replace the Pods when the template changes.
_ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


class Spool(Generic[Record]):
    """A list on disk, so that memory stays flat. Add every record first, then read it in turns."""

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


class Entry(msgspec.Struct):
    item: Item
    plan: fixing.Plan | None = None
    diff: list[diffs.Line] = []

    @property
    def replaces_pods(self) -> bool:
        paths = [operation["path"] for operation in self.plan.patch] if self.plan else []
        return self.item.kind in _ROLLING_KINDS and any(path.startswith("/spec/template/") for path in paths)


class Scanner(contextlib.ExitStack):
    def __init__(self, client: Client, simulator: Simulator, *, with_plans: bool) -> None:
        super().__init__()
        self.scanned = 0
        self.errors: list[str] = []
        self._client = client
        self._simulator = simulator
        self._with_plans = with_plans
        self.entries = self._spool(Entry)
        self.planned = 0

    def read(
        self, resource: ApiResource, selection: listing.Selection, on_page: Callable[[int, int | None], None]
    ) -> None:
        try:
            for obj in listing.live_objects(resource, selection, self._client, on_page):
                self._add(resource, obj)
        except ApiError as error:
            self.errors.append(f"cannot list {resource.plural}: {error}")

    def items(self, entries: Iterable[Entry], *, fix: bool) -> Spool[Item]:
        items = self._spool(Item)
        for entry in entries:
            if fix and entry.plan:
                entry.item = fixing.carry_out(entry.plan, entry.item, self._client, self._simulator)
            items.add(entry.item)
        return items

    def _add(self, resource: ApiResource, obj: JsonObject) -> None:
        self.scanned += 1
        update = self._simulator.write(obj, obj, stored=True).decision
        entry = Entry(item_for(obj, update, self._simulator))
        if self._with_plans and update.patch:
            url = resource_path(resource.api_version, resource.plural, entry.item.namespace, entry.item.name)
            entry.plan = fixing.Plan.of(url, obj, update)
            entry.diff = diffs.authored_diff(obj, update.object or {}, update.findings, update.object)
            self.planned += 1
        if entry.item.findings:
            self.entries.add(entry)

    def _spool(self, shape: type[Record]) -> Spool[Record]:
        return Spool(self.enter_context(tempfile.TemporaryFile()), shape)
