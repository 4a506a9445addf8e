"""A scan's progress, its plan, and its findings, which are printed a line at a time."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import click
import msgspec
from rich import progress
from rich.console import Console

from kubegraft import manifests
from kubegraft.cli.output import counted, heading, note, print_data, print_diff, printable
from kubegraft.core.findings import Mode
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.scan import grouping, reports
from kubegraft.scan.fixing import FIXED, GONE
from kubegraft.scan.listing import Selection, Target
from kubegraft.scan.publishing import Publisher
from kubegraft.scan.results import Gap, Item, ScanFinding, Verdict
from kubegraft.scan.scanner import Scanner

_ORDER = {verdict: index for index, verdict in enumerate(Verdict)}
_COLOURS = {
    Verdict.CHANGE: "yellow",
    Verdict.RESTART: "yellow",
    Verdict.REFUSED: "red",
    Verdict.FAILED: "red",
    Verdict.UPCOMING: "cyan",
    Verdict.HELD: "cyan",
    Verdict.EXEMPT: "cyan",
}
_SUMMARIES = {
    FIXED: "fixed",
    Verdict.CHANGE: "would change",
    Verdict.RESTART: "would need a restart",
    Verdict.REFUSED: "would be refused",
    Verdict.FAILED: "could not be judged",
    Verdict.UPCOMING: "would make changed Pods",
    Verdict.HELD: "held back",
    Verdict.EXEMPT: "exempt",
}


def read(scanner: Scanner, targets: Iterable[Target | Gap], selection: Selection) -> None:
    with _progress_bar() as bar:

        def on_page(count: int, left: int | None) -> None:
            bar.update(task, completed=count, total=None if left is None else count + left)

        for target in targets:
            if isinstance(target, Gap):
                scanner.gaps.append(target)
                continue
            task = bar.add_task(target.resource.plural, total=None)
            scanner.read(target, selection, on_page)
            bar.remove_task(task)
    for gap in scanner.gaps:
        note("warning" if gap.is_expected else "error", gap.message, err=True)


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
        return scanner.items(
            bar.track(scanner.entries, len(scanner.entries), description="fixing" if fix else "sorting"),
            fix=fix,
        )


def print_json(items: Iterable[Item], scanned: int, gaps: Sequence[Gap]) -> None:
    """Goes over `items` twice."""
    print_data(f'{{"scanned": {scanned}, "items": [')
    for index, item in enumerate(items):
        shown = msgspec.to_builtins(item)
        for each in (shown, shown.get("workload", {}), *shown["findings"]):
            each.pop("uid", None)
            each.pop("source", None)
        print_data(f"{',' if index else ''}\n  {msgspec.json.encode(shown).decode()}")
    counts = [count._asdict() | {"objects": number} for count, number in grouping.counts(items)]
    print_data(f'\n], "counts": {msgspec.json.encode(counts).decode()}')
    print_data(f', "unscanned": {msgspec.json.encode([gap.message for gap in gaps]).decode()}}}\n')


def print_reports(items: Iterable[Item], gaps: Sequence[Gap], selection: Selection) -> None:
    separator = ""
    for namespace, results in reports.by_namespace(items, gaps, selection.namespace):
        if report := reports.report(namespace, results):
            print_data(separator + manifests.to_yaml(report))
            _warn_if_full(report)
            separator = "---\n"


def publish(publisher: Publisher, found: Iterable[tuple[str, Iterator[JsonObject]]], *, err: bool) -> None:
    with _progress_bar() as bar:
        for report in bar.track(publisher.publish(found), description="publishing"):
            _warn_if_full(report)
    for message in publisher.errors:
        note("error", message, err=True)
    outcomes = ", ".join(f"{number:,} {word}" for word, number in sorted(publisher.outcomes.items()))
    note("reports", outcomes or ("none published" if publisher.errors else "none needed"), err=err)


def _warn_if_full(report: JsonObject) -> None:
    if omitted := sum(map(reports.omitted_in, report["results"])):
        place = report["metadata"].get("namespace", "the cluster")
        note(
            "warning",
            f"the report of {place} is full, and only counts {counted(omitted, 'result')}",
            err=True,
        )


def print_table(items: Iterable[Item], *, wide: bool) -> None:
    """Goes over `items` more than once."""
    header = ("NAMESPACE", "NAME", "RESULT", "POLICIES")
    widths, is_empty = [len(title) for title in header], True
    for row in grouping.rows(items):
        for cells, _ in _lines(row):
            widths, is_empty = (
                [max(width, len(cell)) for width, cell in zip(widths, cells, strict=True)],
                False,
            )
    if is_empty:
        return
    _print_line(header, widths, None)
    for row in grouping.rows(items):
        for cells, findings in _lines(row):
            _print_line(cells, widths, _COLOURS[findings[0].result] if findings else "green")
            for finding in findings:
                under = f" (Exemption {finding.exemption})" if finding.exemption else ""
                for _, line in finding.lines if wide or finding.result is Verdict.FAILED else ():
                    note(finding.policy, line + under, indent=2)
        if wide and row.names:
            note(f"{row.kind}s", " ".join(row.names), indent=2)
        if row.fix not in ("", FIXED, GONE):
            note("not fixed", row.fix, indent=2)
    click.echo()


def print_summary(items: Iterable[Item], scanned: int, gaps: Sequence[Gap]) -> None:
    """Goes over `items` twice."""
    if counts := grouping.counts(items):
        header = ("POLICY", "RULE", "RESULT", "OBJECTS")
        lines = [(it.policy, printable(it.rule) or "-", it.result.value, f"{n:,}") for it, n in counts]
        widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
        _print_line(header, widths, None)
        for line, (count, _) in zip(lines, counts, strict=True):
            _print_line(line, widths, _COLOURS[count.result])
        click.echo()
    totals = Counter(key for it in items for key in {it.fix, *(each.result for each in it.findings)})
    parts = [f"{totals[result]:,} {words}" for result, words in _SUMMARIES.items() if totals[result]]
    if errors := sum(not gap.is_expected for gap in gaps):
        parts.append(f"incomplete after {counted(errors, 'error')}")
    elif gaps:
        parts.append(f"incomplete after {counted(len(gaps), 'warning')}")
    note(f"{counted(scanned, 'object')} scanned", ", ".join(parts) or "nothing to change or refuse")


def _print_line(cells: Sequence[str], widths: Sequence[int], colour: str | None) -> None:
    """The third cell is a result."""
    first, second, result, last = cells
    margin = sum(widths[:3]) + 6
    if sys.stdout.isatty() and margin + len(last) > shutil.get_terminal_size().columns:
        last = last.replace(",", ",\n" + " " * margin)
    rest = f"{' ' * (widths[2] - len(result))}  {last}".rstrip()
    click.echo(f"{first:{widths[0]}}  {second:{widths[1]}}  {click.style(result, fg=colour)}{rest}")


def _lines(row: grouping.Row) -> Iterator[tuple[tuple[str, ...], list[ScanFinding]]]:
    def place(made_next: str) -> tuple[str, str]:
        asides = [counted(len(row.names), row.kind)] * bool(row.names) + [f"next {made_next}"] * bool(
            made_next
        )
        name = f"{row.head.kind.lower()}/{row.head.name}" + f" ({', '.join(asides)})" * bool(asides)
        return row.namespace or "-", printable(name)

    if row.fix == FIXED:
        yield (*place(""), FIXED, ""), []
    alike: dict[tuple[str, Verdict], list[ScanFinding]] = {}
    for finding in sorted(row.findings, key=lambda each: (each.next, _ORDER[each.result])):
        alike.setdefault((finding.next, finding.result), []).append(finding)
    for (made_next, result), findings in alike.items():
        names = (each.policy + ("" if each.mode is Mode.ENFORCE else f"({each.mode})") for each in findings)
        yield (*place(made_next), result.value, ",".join(dict.fromkeys(names))), findings


def _progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
