"""`kubegraft test`: runs the PolicyTest documents in a folder."""

import itertools
from collections.abc import Sequence
from typing import IO

import click

from kubegraft.cli.flags.inputs import FILE_OR_FOLDER
from kubegraft.cli.junit import junit_xml
from kubegraft.cli.output import counted, note, print_diff, printable
from kubegraft.policytest import updating
from kubegraft.policytest.running import CaseResult, run_case
from kubegraft.policytest.suites import find_suites


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE_OR_FOLDER)
@click.option("--update", is_flag=True, help="Write what really happens as the `expect` of failing cases.")
@click.option("--junit", type=click.File("wb"), metavar="FILE", help="Write the results as JUnit XML too.")
@click.option("-v", "--verbose", is_flag=True, help="List the cases that pass too.")
def test(paths: tuple[str, ...], update: bool, junit: IO[bytes] | None, verbose: bool) -> None:
    """Run the test cases of policies.

    PATH is a file or a folder with documents of kind PolicyTest. Each case gives an object, and expects a
    whole object, `unchanged` or `refused`. Exits with 1 if a case fails, or if there is none.

    \b
    Examples:
      kubegraft test policies/
      kubegraft test policies/ --junit report.xml
      kubegraft test policies/sidecar --update && git diff
    """
    if update and "-" in paths:
        raise click.UsageError("--update needs files, not standard input")
    results = _run(paths)
    updated = updating.update(results) if update else 0
    if updated:
        results = _run(paths)
    if junit:
        junit.write(junit_xml(results))
    if not results:
        message = f"no test case found in {', '.join(paths)}; write a document of kind PolicyTest"
        note("error", message, err=True)
        click.get_current_context().exit(1)

    for source, group in itertools.groupby(results, lambda result: result.suite.document.source):
        _print_file(source, list(group), verbose)
    failed = sum(bool(result.failure) for result in results)
    summary = f"{counted(len(results), 'case')}: {len(results) - failed:,} passed, {failed:,} failed"
    click.echo(f"\n{summary}, {updated:,} updated" if update else f"\n{summary}")
    click.get_current_context().exit(1 if failed else 0)


def _run(paths: Sequence[str]) -> list[CaseResult]:
    return [run_case(suite, index) for suite in find_suites(paths) for index in range(len(suite.cases))]


def _print_file(source: str, results: Sequence[CaseResult], verbose: bool) -> None:
    passed, failed = click.style("ok  ", fg="green"), click.style("FAIL", fg="red", bold=True)
    if not verbose and not any(result.failure for result in results):
        click.echo(f"{passed} {printable(source)} ({counted(len(results), 'case')})")
    for result in results:
        if result.failure or verbose:
            click.echo(
                f"{failed if result.failure else passed} {printable(f'{result.place}: {result.case.name}')}"
            )
        if result.failure:
            note("", result.failure, indent=5)
            print_diff(result.diff, indent=5)
