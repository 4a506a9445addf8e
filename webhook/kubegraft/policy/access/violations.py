"""Whether a request that a policy selects does what the policy is against, and where."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from kubegraft.core.jsonvalues import Json
from kubegraft.kube.workloads import pod_spec_path
from kubegraft.policy.access.attempt import Attempt, States
from kubegraft.policy.access.changes import first_change, located, undone
from kubegraft.policy.access.subresources import Place, places_of
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.paths import Path, follow, spell
from kubegraft.policy.values import fingerprint

# What the PatchPolicies would make of an object, were it sent in this request.
Patcher: TypeAlias = Callable[[Json], Json]


def changed_field(fields: Sequence[Path], attempt: Attempt, patched: Patcher | None = None) -> str | None:
    """The first that is set, changed or removed. With `patched`, PatchPolicies' values do not count."""
    changes = []
    for field in filter(attempt.may_change, fields):
        states = attempt.states(field)
        for place in _places(field, states):
            if (change := first_change(*states, place)) is not None:
                changes.append((states, place, change))
    # No PatchPolicy supplies a whole object.
    if changes and patched and all(place for _, place, _ in changes):
        before, after = changes[0][0]
        for keep_new_items in (True, False):
            untouched = after
            for _, place, _ in changes:
                untouched = undone(before, untouched, place, keep_new_items=keep_new_items)
            anyway = patched(untouched)
            if all(first_change(anyway, after, place) is None for _, place, _ in changes):
                return None
    return spell("object", changes[0][2]) if changes else None


def new_violation(
    conditions: Sequence[Condition], attempt: Attempt, patched: Patcher | None = None
) -> str | None:
    """Where an update adds a value for which a condition holds. Such a value may stay, move or go."""
    for condition in conditions:
        if not attempt.may_change(condition.path):
            continue
        before, after = attempt.states(condition.path)
        excused = Counter(value for _, value in _offending(condition, before))
        if patched:
            excused |= Counter(value for _, value in _offending(condition, patched(before)))
        for place, value in _offending(condition, after):
            excused[value] -= 1
            if excused[value] < 0:
                return spell("object", place)
    return None


def first_violation(conditions: Sequence[Condition], attempt: Attempt) -> str | None:
    for condition in conditions:
        before, after = attempt.states(condition.path)
        for place, _ in _offending(condition, after or before):
            return spell("object", place)
    return None


def _offending(condition: Condition, obj: Json) -> Iterator[tuple[Place, bytes]]:
    for place in _places(condition.path, States(obj, obj)):
        for found_at, value in located(obj, place):
            if not condition.accepts(value):
                continue
            if type(value) is list and condition.operator in ("NotIn", "NotMatches"):
                offending: list[Json] = [None]  # the offence is what the list lacks
            elif type(value) is list:
                offending = [item for item in value if condition.accepts(item)] or [value]
            else:
                offending = [value]
            for each in offending:
                # An absence or a switch looks the same everywhere, so it counts as new in another item.
                owner = _item_names(obj, found_at) if each is None or type(each) is bool else None
                yield found_at, fingerprint((owner, each))


def _item_names(obj: Json, place: Place) -> list[Json]:
    ends = [end for end, step in enumerate(place, 1) if type(step) is int]
    return [follow(obj, (*place[:end], "name"))[0] for end in ends]


def _places(path: Path, states: States) -> list[Place]:
    if path.root != "containers":
        return [path.segments]
    pod_specs = dict.fromkeys(filter(None, map(pod_spec_path, states)))
    return [place for pod_spec in pod_specs for place in places_of(path, pod_spec)]
