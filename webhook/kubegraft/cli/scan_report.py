"""A scan's findings, as a table or as JSON. Both are printed a line at a time."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

import click
import msgspec

from kubegraft.cli.output import counted, note, print_data, printable
from kubegraft.core.findings import Mode
from kubegraft.scan.fixing import FIXED, GONE
from kubegraft.scan.judging import Item, Remark, Result

_COLOURS = {Result.CHANGE: "yellow", Result.RESTART: "yellow", Result.REFUSED: "red", Result.FAILED: "red"}
_SUMMARIES = {
    FIXED: "fixed",
    Result.CHANGE: "would change",
    Result.RESTART: "would need a restart",
    Result.REFUSED: "would be refused",
    Result.FAILED: "could not be judged",
}


def print_json(items: Iterable[Item], scanned: int) -> None:
    print_data(f'{{"scanned": {scanned}, "items": [')
    for index, item in enumerate(items):
        print_data(f"{',' if index else ''}\n  {msgspec.json.encode(item).decode()}")
    print_data("\n]}\n")


def print_table(items: Iterable[Item], scanned: int, *, wide: bool) -> None:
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
            for row, remarks in _rows(item):
                print_row(row, _COLOURS[remarks[0].result] if remarks else "green")
                for remark in remarks:
                    if wide or remark.result is Result.FAILED:
                        note(remark.policy, remark.message or ", ".join(remark.paths), indent=2)
            if item.fix not in ("", FIXED, GONE):
                note("not fixed", item.fix, indent=2)
        click.echo()
    counts = [f"{totals[result]:,} {words}" for result, words in _SUMMARIES.items() if totals[result]]
    note(f"{counted(scanned, 'object')} scanned", ", ".join(counts) or "nothing to change or refuse")


def _rows(item: Item) -> Iterator[tuple[tuple[str, ...], list[Remark]]]:
    place = (item.namespace or "-", printable(f"{item.kind.lower()}/{item.name}"))
    if item.fix == FIXED:
        yield (*place, FIXED, ""), []
    for result in Result:
        if remarks := [remark for remark in item.findings if remark.result is result]:
            names = (
                each.policy + ("" if each.mode is Mode.ENFORCE else f"({each.mode})") for each in remarks
            )
            yield (*place, result.value, ",".join(dict.fromkeys(names))), remarks
