"""A scan's progress, its plan, and its findings, which are printed a line at a time."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import click
import msgspec
from rich import progress
from rich.console import Console

from kubegraft.cli.output import counted, heading, note, print_data, print_diff, printable
from kubegraft.core.findings import Mode
from kubegraft.patch.resources import ApiResource
from kubegraft.scan.fixing import FIXED, GONE
from kubegraft.scan.listing import Selection
from kubegraft.scan.results import Item, ScanFinding, Verdict
from kubegraft.scan.scanner import Scanner

_COLOURS = {
    Verdict.CHANGE: "yellow",
    Verdict.RESTART: "yellow",
    Verdict.REFUSED: "red",
    Verdict.FAILED: "red",
    Verdict.HELD: "cyan",
    Verdict.EXEMPT: "cyan",
}
_SUMMARIES = {
    FIXED: "fixed",
    Verdict.CHANGE: "would change",
    Verdict.RESTART: "would need a restart",
    Verdict.REFUSED: "would be refused",
    Verdict.FAILED: "could not be judged",
    Verdict.HELD: "held back",
    Verdict.EXEMPT: "exempt",
}


def read(scanner: Scanner, resources: Sequence[ApiResource], selection: Selection) -> None:
    with _progress_bar() as bar:

        def on_page(count: int, left: int | None) -> None:
            bar.update(task, completed=count, total=None if left is None else count + left)

        for resource in resources:
            task = bar.add_task(resource.plural, total=None)
            scanner.read(resource, selection, on_page)
            bar.remove_task(task)
    for message in scanner.errors:
        note("error", message, err=True)


def fix_if_confirmed(scanner: Scanner, destination: str, *, ask: bool, err: bool) -> Iterable[Item]:
    for entry in scanner.entries if scanner.planned else ():
        if entry.plan:
            heading(entry.item.identity, "this replaces its Pods" if entry.replaces_pods else "", err=err)
            print_diff(entry.diff, err=err)
            click.echo(err=err)
    plan = printable(f"{counted(scanner.planned, 'object')} in {destination}")
    if scanner.planned and not ask:
        click.echo(f"Changing {plan}", err=err)
    fix = scanner.planned > 0 and (not ask or click.confirm(f"Change {plan}?", err=True))
    with _progress_bar() as bar:
        return scanner.items(bar.track(scanner.entries, len(scanner.entries), description="fixing"), fix=fix)


def print_json(items: Iterable[Item], scanned: int) -> None:
    print_data(f'{{"scanned": {scanned}, "items": [')
    for index, item in enumerate(items):
        print_data(f"{',' if index else ''}\n  {msgspec.json.encode(item).decode()}")
    print_data("\n]}\n")


def print_table(items: Iterable[Item], scanned: int, errors: int, *, wide: bool) -> None:
    """Goes over `items` more than once."""
    header = ("NAMESPACE", "NAME", "RESULT", "POLICIES")
    widths = [len(title) for title in header]
    totals: Counter[str] = Counter()
    for item in items:
        for row, _ in _rows(item):
            widths = [max(width, len(cell)) for width, cell in zip(widths, row, strict=True)]
            totals[row[2]] += 1

    def print_row(row: tuple[str, ...], colour: str | None) -> None:
        namespace, name, result, policies = row
        margin = sum(widths[:3]) + 6
        if sys.stdout.isatty() and margin + len(policies) > shutil.get_terminal_size().columns:
            policies = policies.replace(",", ",\n" + " " * margin)
        rest = f"{' ' * (widths[2] - len(result))}  {policies}".rstrip()
        click.echo(f"{namespace:{widths[0]}}  {name:{widths[1]}}  {click.style(result, fg=colour)}{rest}")

    if totals:
        print_row(header, None)
        for item in items:
            for row, findings in _rows(item):
                print_row(row, _COLOURS[findings[0].result] if findings else "green")
                for finding in findings:
                    if wide or finding.result is Verdict.FAILED:
                        under = f" (Exemption {finding.exemption})" if finding.exemption else ""
                        for line in (finding.message or ", ".join(finding.paths)).split("\n"):
                            note(finding.policy, line + under, indent=2)
            if item.fix not in ("", FIXED, GONE):
                note("not fixed", item.fix, indent=2)
        click.echo()
    counts = [f"{totals[result]:,} {words}" for result, words in _SUMMARIES.items() if totals[result]]
    if errors:
        counts.append(f"incomplete after {counted(errors, 'error')}")
    note(f"{counted(scanned, 'object')} scanned", ", ".join(counts) or "nothing to change or refuse")


def _rows(item: Item) -> Iterator[tuple[tuple[str, ...], list[ScanFinding]]]:
    place = (item.namespace or "-", printable(f"{item.kind.lower()}/{item.name}"))
    if item.fix == FIXED:
        yield (*place, FIXED, ""), []
    for result in Verdict:
        if findings := [finding for finding in item.findings if finding.result is result]:
            names = (
                each.policy + ("" if each.mode is Mode.ENFORCE else f"({each.mode})") for each in findings
            )
            yield (*place, result.value, ",".join(dict.fromkeys(names))), findings


def _progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
