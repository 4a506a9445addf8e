"""One run of `scan`: reads live objects, and on request plans their fixes and carries them out."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Generic, TypeVar

import msgspec

from kubegraft.cluster.client import ApiError, Client, resource_path
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.scan import fixing, grouping, listing
from kubegraft.scan.judging import Judge
from kubegraft.scan.results import Gap, Item, ScanFinding
from kubegraft.simulation import diffs

Record = TypeVar("Record")
# Their controllers replace the Pods when the template changes.
_ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


class Spool(Generic[Record]):
    """A list on disk, so that memory stays flat. Add every record first, then read it in turns."""

    def __init__(self, file: IO[bytes], shape: type[Record]) -> None:
        self._file = file
        self._decoder = msgspec.json.Decoder(shape)
        self._starts: list[int] = []

    def add(self, record: Record) -> None:
        self._starts.append(self._file.seek(0, os.SEEK_END))
        self._file.write(msgspec.json.encode(record) + b"\n")

    def sort(self, key: Callable[[Record], tuple[str, ...]]) -> None:
        self._starts.sort(key=lambda start: "\0".join(key(self._read(start))))

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Record]:
        return map(self._read, self._starts)

    def _read(self, start: int) -> Record:
        self._file.seek(start)
        return self._decoder.decode(self._file.readline())


class Entry(msgspec.Struct):
    item: Item
    plan: fixing.Plan | None = None
    diff: list[diffs.Line] = []
    replaces_pods: bool = False


class Scanner(contextlib.ExitStack):
    def __init__(self, client: Client, judge: Judge, *, with_plans: bool, ignore_forbidden: bool) -> None:
        super().__init__()
        self.scanned = 0
        self.gaps: list[Gap] = []
        self.entries = self._spool(Entry)
        self.planned = 0
        self._client = client
        self._judge = judge
        self._with_plans = with_plans
        self._ignore_forbidden = ignore_forbidden
        self._owners = grouping.Owners()

    def read(
        self, target: listing.Target, selection: listing.Selection, on_page: Callable[[int, int | None], None]
    ) -> None:
        resource = target.resource
        try:
            for obj in listing.live_objects(resource, selection, self._client, on_page):
                self._add(target, obj)
        except ApiError as error:
            is_expected = self._ignore_forbidden and error.code == 403
            message = f"cannot list {resource.plural}: {error}"
            self.gaps.append(Gap(message, target.policies, resource.group, resource.kind, is_expected))

    def items(self, entries: Iterable[Entry], *, fix: bool) -> Spool[Item]:
        """What is to be shown, each workload followed by what was made for it."""
        found = self._spool(Item)
        for entry in entries:
            item = entry.item
            if fix and entry.plan:
                item = fixing.carry_out(entry.plan, item, self._client, self._judge)
            item.workload = item.workload and self._owners.top(item.workload)
            found.add(item)
        found.sort(grouping.position)
        items = self._spool(Item)
        for item in self._without_repeats(found):
            items.add(item)
        return items

    def _without_repeats(self, items: Iterable[Item]) -> Iterator[Item]:
        """A Deployment and its ReplicaSet foretell the same Pod."""
        with_pods = self._owners.uids_with_pods()
        head = None
        said: list[ScanFinding] = []
        for item in items:
            if item.listed_under != head:
                head, said = item.listed_under, []
            item.findings = [
                each
                for each in item.findings
                if not (each.next and any(it.covers(each) for it in said))
                and not (self._judge.is_guess(each) and head.uid in with_pods)
            ]
            if not item.workload:
                said = item.findings
            if item.findings or item.fix:
                yield item

    def _add(self, target: listing.Target, obj: JsonObject) -> None:
        self.scanned += 1
        simulation = self._judge.update(obj, to_write=self._with_plans)
        item = self._judge.item(obj, simulation, follow=target.follow)
        item.workload = self._owners.add(obj)
        entry, update, resource = Entry(item), simulation.decision, target.resource
        if self._with_plans and update.patch:
            url = resource_path(resource.api_version, resource.plural, item.namespace, item.name)
            entry.plan = fixing.Plan.of(url, obj, update, follow=target.follow)
            entry.diff = diffs.authored_diff(obj, update.object or {}, update.findings, update.object)
            entry.replaces_pods = item.kind in _ROLLING_KINDS and any(
                operation["path"].startswith("/spec/template/") for operation in update.patch
            )
            self.planned += 1
        if item.findings:
            self.entries.add(entry)

    def _spool(self, shape: type[Record]) -> Spool[Record]:
        return Spool(self.enter_context(tempfile.TemporaryFile()), shape)
