"""What the commands that try policies out have in common."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from kubegraft.cli import diffs
from kubegraft.errors import InputError, Problem
from kubegraft.findings import Finding, Mode, Outcome
from kubegraft.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.patch import PatchError, pointer
from kubegraft.policy.decoding import Undecodable, decoded
from kubegraft.policy.lookup import Lookup
from kubegraft.request import GroupVersionKind

#: The chart's default `excludeNamespaces`.
SKIPPED_NAMESPACES = ("kube-system", "kube-node-lease")


def kind_of(obj: JsonObject) -> GroupVersionKind:
    return GroupVersionKind.parse(obj["apiVersion"], obj["kind"])


@contextlib.contextmanager
def locating_errors(document: Document) -> Iterator[None]:
    """Adds the file and the line to an error about a field of the document."""
    try:
        yield
    except (Undecodable, PatchError) as error:
        raise InputError(Problem(str(error), document.source, document.line(error.path))) from None


def require_decodable(documents: Iterable[Document], lookup: Lookup) -> None:
    for document in documents:
        with locating_errors(document):
            decoded(document.value, lookup.schema(kind_of(document.value)))


def is_applied(finding: Finding) -> bool:
    return finding.outcome is Outcome.PATCHED and finding.mode is Mode.ENFORCE


def authored_diff(before: JsonObject, after: JsonObject, findings: Iterable[Finding]) -> list[diffs.Line]:
    """Each changed line with the policies that changed it or, failing that, its nearest parent."""
    at: dict[tuple[str, ...], dict[str, None]] = {}
    below: dict[tuple[str, ...], dict[str, None]] = {}
    for finding in filter(is_applied, findings):
        for change in finding.changes:
            path = tuple(pointer.split(change.path))
            at.setdefault(path, {})[finding.name] = None
            for length in range(len(path)):
                below.setdefault(path[:length], {})[finding.name] = None

    lines = diffs.diff_lines(*diffs.without_secrets(before, after))
    for line in lines:
        if line.sign != " ":
            path = tuple(map(str, line.path))
            parents = [path[:length] for length in range(len(path), -1, -1)]
            names = next((side[each] for side in (at, below) for each in parents if each in side), {})
            line.author = ", ".join(names)
    # A key that is new only to hold what several policies add is nobody's.
    for line, following in itertools.pairwise(lines):
        is_holder = (
            following.sign == line.sign and following.path[: len(line.path)] == line.path != following.path
        )
        if is_holder and ", " in line.author:
            line.author = ""
    return lines
