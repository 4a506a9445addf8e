"""One run of `scan`: read, and on request show a plan and carry it out."""

import contextlib
import sys
import tempfile
from collections.abc import Sequence

import click
import msgspec
from rich import progress
from rich.console import Console

from kubegraft.cli import diffs
from kubegraft.cli.authorship import authored_diff
from kubegraft.cli.output import counted, heading, note
from kubegraft.cluster.client import ApiError, Client, resource_path
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.patch.resources import ApiResource
from kubegraft.scan import fixing, listing
from kubegraft.scan.judging import Item, Judge
from kubegraft.scan.spool import Record, Spool

# Their controllers replace the Pods when the template changes.
_ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")


class _Entry(msgspec.Struct):
    item: Item
    plan: fixing.Plan | None = None
    diff: list[diffs.Line] = []


class Scanner(contextlib.ExitStack):
    def __init__(self, client: Client, judge: Judge, *, with_plans: bool) -> None:
        super().__init__()
        self.scanned = 0
        self.is_complete = True
        self._client = client
        self._judge = judge
        self._with_plans = with_plans
        self._entries = self._spool(_Entry)
        self._planned = 0

    def read(self, resources: Sequence[ApiResource], selection: listing.Selection) -> None:
        unread = []
        with _progress_bar() as bar:
            task = bar.add_task("")

            def on_page(count: int, left: int | None) -> None:
                bar.update(task, completed=count, total=None if left is None else count + left)

            for resource in resources:
                bar.remove_task(task)
                task = bar.add_task(resource.plural, total=None)
                try:
                    for obj in listing.live_objects(resource, selection, self._client, on_page):
                        self._add(resource, obj)
                except ApiError as error:
                    unread.append(f"cannot list {resource.plural}: {error}")
        for message in unread:
            note("error", message, err=True)
        self.is_complete = not unread

    def confirm(self, *, ask: bool, err: bool) -> bool:
        """Shows the plan."""
        if not self._planned:
            return False
        for entry in self._entries:
            if entry.plan:
                rolls = entry.item.kind in _ROLLING_KINDS and any(
                    operation["path"].startswith("/spec/template/") for operation in entry.plan.patch
                )
                heading(entry.item.identity, "this replaces its Pods" if rolls else "", err=err)
                diffs.print_diff(entry.diff, err=err)
                click.echo(err=err)
        question = f"Change {counted(self._planned, 'object')} at {self._client.server}?"
        return not ask or click.confirm(question, err=True)

    def items(self, *, fix: bool) -> Spool[Item]:
        items = self._spool(Item)
        with _progress_bar() as bar:
            for entry in bar.track(self._entries, len(self._entries), description="fixing"):
                plan = entry.plan if fix else None
                items.add(
                    fixing.carry_out(plan, entry.item, self._client, self._judge) if plan else entry.item
                )
        return items

    def _add(self, resource: ApiResource, obj: JsonObject) -> None:
        self.scanned += 1
        update = self._judge.update(obj)
        entry = _Entry(self._judge.item(obj, update))
        if self._with_plans and update.patch:
            url = resource_path(resource.api_version, resource.plural, entry.item.namespace, entry.item.name)
            entry.plan = fixing.Plan.of(url, obj, update)
            entry.diff = authored_diff(obj, update.object or {}, update.findings, update.object)
            self._planned += 1
        if entry.item.findings:
            self._entries.add(entry)

    def _spool(self, shape: type[Record]) -> Spool[Record]:
        return Spool(self.enter_context(tempfile.TemporaryFile()), shape)


def _progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
