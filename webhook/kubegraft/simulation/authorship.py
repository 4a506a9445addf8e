"""A diff in which each changed line names the policies behind it."""

import itertools
from collections.abc import Iterable

from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.manifests.list_items import origins
from kubegraft.patch import pointer
from kubegraft.simulation import diffs

_Steps = tuple[str, ...]


def authored_diff(
    before: JsonObject, after: JsonObject, findings: Iterable[Finding], patched: Json
) -> list[diffs.Line]:
    """The findings point into `patched`, whose lists may hold items of the API server that `after` lacks."""
    at: dict[_Steps, dict[str, None]] = {}
    below: dict[_Steps, dict[str, None]] = {}
    for finding in (each for each in findings if each.is_applied):
        for change in finding.changes:
            steps = tuple(pointer.split(change.path))
            at.setdefault(steps, {})[finding.name] = None
            for length in range(len(steps)):
                below.setdefault(steps[:length], {})[finding.name] = None

    lines = diffs.diff_lines(*diffs.without_secrets(before, after))
    translate = _Translation(after, patched)
    for line in lines:
        if line.sign != " ":
            steps = translate(line.path)
            parents = [steps[:length] for length in reversed(range(len(steps)))]
            nearest = (side[parent] for side in (at, below) for parent in parents if parent in side)
            line.author = ", ".join(at.get(steps) or below.get(steps) or next(nearest, ()))
    # A parent of lines from several policies names none of them, as each of those lines names its own.
    for line, following in itertools.pairwise(lines):
        if ", " in line.author and following.path[:-1][: len(line.path)] == line.path:
            line.author = ""
    return lines


class _Translation:
    """From a path in one object to the same place in a fuller one."""

    def __init__(self, short: Json, full: Json) -> None:
        self._roots = short, full
        self._origins: dict[int, list[int | None]] = {}

    def __call__(self, path: diffs.Path) -> _Steps:
        short, full = self._roots
        steps = list(path)
        for depth, step in enumerate(path):
            other: str | int | None = step
            if type(step) is int and type(short) is list and type(full) is list and step < len(short):
                if id(short) not in self._origins:
                    self._origins[id(short)] = origins(full, short)
                other = self._origins[id(short)][step]
            try:
                short, full = short[step], full[other]
            except (LookupError, TypeError):  # it was removed
                break
            steps[depth] = step if other is None else other
        return tuple(map(str, steps))
