"""One run of `scan`: reads live objects, and on request plans their fixes and carries them out."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable

import msgspec

from kubegraft.cluster.client import ApiError, Client, resource_path
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.patch.resources import ApiResource
from kubegraft.scan import fixing, listing
from kubegraft.scan.results import Evaluator, Item
from kubegraft.scan.spool import Record, Spool
from kubegraft.simulation import diffs
from kubegraft.simulation.authorship import authored_diff

# Their controllers replace the Pods when the template changes.
_ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


class Entry(msgspec.Struct):
    item: Item
    plan: fixing.Plan | None = None
    diff: list[diffs.Line] = []

    @property
    def replaces_pods(self) -> bool:
        paths = [operation["path"] for operation in self.plan.patch] if self.plan else []
        return self.item.kind in _ROLLING_KINDS and any(path.startswith("/spec/template/") for path in paths)


class Scanner(contextlib.ExitStack):
    def __init__(self, client: Client, evaluator: Evaluator, *, with_plans: bool) -> None:
        super().__init__()
        self.scanned = 0
        self.errors: list[str] = []
        self._client = client
        self._evaluator = evaluator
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
            plan = entry.plan if fix else None
            items.add(
                fixing.carry_out(plan, entry.item, self._client, self._evaluator) if plan else entry.item
            )
        return items

    def _add(self, resource: ApiResource, obj: JsonObject) -> None:
        self.scanned += 1
        update = self._evaluator.update(obj)
        entry = Entry(self._evaluator.item(obj, update))
        if self._with_plans and update.patch:
            url = resource_path(resource.api_version, resource.plural, entry.item.namespace, entry.item.name)
            entry.plan = fixing.Plan.of(url, obj, update)
            entry.diff = authored_diff(obj, update.object or {}, update.findings, update.object)
            self.planned += 1
        if entry.item.findings:
            self.entries.add(entry)

    def _spool(self, shape: type[Record]) -> Spool[Record]:
        return Spool(self.enter_context(tempfile.TemporaryFile()), shape)
