"""A scan's findings as OpenReports: a Report for each namespace, and a ClusterReport for the rest.

A report holds no time and no Pod's generated name, so that it changes only when the findings do. What is past
the cap is counted in results of its own, by policy and kind; those can be carried over like any other when a
later scan does not see that kind.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.scan import grouping
from kubegraft.scan.listing import REPORTS_GROUP
from kubegraft.scan.results import Gap, Item, Verdict

API_VERSION = f"{REPORTS_GROUP}/v1alpha1"
NAME = "kubegraft"
MANAGED_BY = "app.kubernetes.io/managed-by"
MAX_RESULTS = 1000

# etcd takes 1.5 MiB.
_MAX_BYTES = 1_000_000
_MAX_MESSAGE = 1000
# The first are the last to be left out.
_RESULTS = ("error", "fail", "warn", "skip")
_RESULT_OF = {
    Verdict.FAILED: "error",
    Verdict.REFUSED: "fail",
    Verdict.HELD: "skip",
    Verdict.EXEMPT: "skip",
}
_LEAD_INS = {
    Verdict.CHANGE: "the next update would change ",
    Verdict.RESTART: "only a new object would get the change to ",
    Verdict.UPCOMING: "would be changed at ",
}


def by_namespace(
    items: Iterable[Item], gaps: Sequence[Gap], home: str
) -> Iterator[tuple[str, Iterator[JsonObject]]]:
    """Use up each namespace's results before asking for the next. The gaps go to the report of `home`."""
    unsaid = [result for gap in gaps for result in _gap_results(gap)]
    for namespace, rows in itertools.groupby(grouping.rows(items), lambda row: row.namespace):
        results = _distinct(rows)
        if namespace == home:
            results, unsaid = itertools.chain(unsaid, results), []
        yield namespace, results
    if unsaid:
        yield home, iter(unsaid)


def report(namespace: str, results: Iterable[JsonObject]) -> JsonObject | None:
    """None if there is nothing to report."""
    totals: Counter[tuple[str, str, str, str]] = Counter()

    def tallied() -> Iterator[JsonObject]:
        for result in results:
            totals[_tally_key(result)] += omitted_in(result) or 1
            if not omitted_in(result):
                yield result

    first = heapq.nsmallest(MAX_RESULTS, tallied(), _rank)
    sizes = itertools.accumulate(len(msgspec.json.encode(each)) for each in first)
    listed = [each for each, size in zip(first, sizes, strict=True) if size <= _MAX_BYTES]
    omitted = totals - Counter(map(_tally_key, listed))
    while listed and len(listed) + len(omitted) > MAX_RESULTS:
        omitted[_tally_key(listed.pop())] += 1
    if not totals:
        return None
    summary = dict.fromkeys(("pass", *_RESULTS), 0)
    for (_, result, *_), number in totals.items():
        summary[result] += number
    place = {"namespace": namespace} if namespace else {}
    return {
        "apiVersion": API_VERSION,
        "kind": "Report" if namespace else "ClusterReport",
        "metadata": {"name": NAME, **place, "labels": {MANAGED_BY: NAME}},
        "source": NAME,
        "configuration": {"limits": {"maxResults": MAX_RESULTS, "statusFilter": list(_RESULTS)}},
        "summary": summary,
        "results": [*(_omission(*each) for each in sorted(omitted.items())), *listed],
    }


def omitted_in(result: JsonObject) -> int:
    """How many results this one stands for, if it only says that they are past the cap."""
    return int(result.get("properties", {}).get("omitted", 0))


def scanned_kind(result: JsonObject) -> tuple[str, str]:
    """The group and the kind of the objects that it was found in. A gap has none."""
    kind, _, group = result.get("properties", {}).get("scanned", "").partition(".")
    return group, kind


def _distinct(rows: Iterable[grouping.Row]) -> Iterator[JsonObject]:
    """A workload's Pods may differ in one finding, and share the others."""
    for _, group in itertools.groupby(rows, lambda row: row.head):
        results = (result for row in group for result in _results(row))
        yield from {msgspec.json.encode(result): result for result in results}.values()


def _results(row: grouping.Row) -> Iterator[JsonObject]:
    resource = msgspec.to_builtins(row.head) | ({"namespace": row.namespace} if row.namespace else {})
    for finding in row.findings:
        about = f"its next {finding.next}: " if finding.next else f"its {row.kind}s: " if row.names else ""
        lines: dict[str, list[str]] = {}
        for rule, line in finding.lines:
            lines.setdefault(rule, []).append(line)
        properties = {"scanned": f"{row.kind}.{row.group}".rstrip("."), "mode": finding.mode.value}
        properties |= {"verdict": finding.result.value}
        properties |= {"exemption": finding.exemption} if finding.exemption else {}
        for rule, said in lines.items():
            message = about + _LEAD_INS.get(finding.result, "") * (not finding.message) + "\n".join(said)
            result = _result(finding.policy, _RESULT_OF.get(finding.result, "warn"), message, properties)
            result |= {"category": finding.source.value, "resources": [resource]}
            yield result | ({"rule": rule} if rule else {})


def _gap_results(gap: Gap) -> Iterator[JsonObject]:
    for policy in gap.policies:
        outcome = "skip" if gap.is_expected else "error"
        yield _result(policy, outcome, f"not scanned: {gap.message}", {"verdict": "unscanned"})


def _omission(key: tuple[str, str, str, str], number: int) -> JsonObject:
    policy, result, group, kind = key
    message = f"{number:,} more are not listed, as the report is full; `kubegraft scan` lists them all"
    return _result(
        policy, result, message, {"scanned": f"{kind}.{group}".rstrip("."), "omitted": str(number)}
    )


def _result(policy: str, result: str, message: str, properties: dict[str, str]) -> JsonObject:
    text = message if len(message) <= _MAX_MESSAGE else f"{message[: _MAX_MESSAGE - 1]}…"
    return {"source": NAME, "policy": policy, "result": result, "message": text, "properties": properties}


def _tally_key(result: JsonObject) -> tuple[str, str, str, str]:
    return result["policy"], result["result"], *scanned_kind(result)


def _rank(result: JsonObject) -> tuple[object, ...]:
    """Gaps come first, and then the worst."""
    resources = [(each["kind"], each["name"]) for each in result.get("resources", ())]
    words = result["policy"], result.get("rule", ""), result["message"], sorted(result["properties"].items())
    return bool(resources), _RESULTS.index(result["result"]), resources, *words
