"""The constraints that a change can break, picked when a step is compiled, and the search for conflicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment
from kubegraft.core.jsonvalues import Json, JsonObject, length_kept
from kubegraft.kube.constraints.catalog import BY_DEFINITION
from kubegraft.kube.constraints.terms import Conflict, Constraint, Setting, Side
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.expressions.computed import Computed, computed_in
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot

#: In place of a fragment, or of a part of one: it could be anything.
UNKNOWN = object()


class Found(NamedTuple):
    constraint: Constraint
    #: With paths from the top of the object.
    sides: Conflict


#: Given a value and an earlier one that is known to be good, the conflicts in the parts that differ.
Search: TypeAlias = Callable[[Json, Json], Sequence[Found]]


class _Check(NamedTuple):
    at: FieldPath
    constraint: Constraint
    #: Only a write at a pointer of more segments than this can break it.
    depth: int


class Watchlist:
    def __init__(self, checks: list[_Check]) -> None:
        self.conflicts = _compile(checks, 0)
        self._deepest = max(check.depth for check in checks) + 1
        self._by_depth = [
            _compile([check for check in checks if check.depth < depth], 0)
            for depth in range(self._deepest + 1)
        ]

    def for_writes(self, written: list[tuple[str, Sequence[str]]]) -> Search:
        """Does not look into the maps and items that came whole from the fragment."""
        depth = 0
        for at, _ in written:
            depth = max(depth, at.count("/"))
        return self._by_depth[min(self._deepest, depth)]


def _compile(checks: list[_Check], level: int) -> Search:
    """For the value at the first `level` segments, which the checks all share."""
    here = [
        (it.constraint.needs, it.constraint.is_harmless, it.constraint)
        for it in checks
        if len(it.at) == level
    ]
    keys = dict.fromkeys(it.at[level] for it in checks if len(it.at) > level)
    below = {
        key: _compile([it for it in checks if it.at[level : level + 1] == (key,)], level + 1) for key in keys
    }
    in_item, in_fields = below.pop(EVERY, None), list(below.items())

    def search(value: Json, good: Json) -> Sequence[Found]:
        found: list[Found] = []
        if type(value) is dict:
            for needs, is_harmless, constraint in here:
                if value.keys() >= needs and not (
                    is_harmless and type(good) is dict and is_harmless(value, good)
                ):
                    for sides in constraint.find(value):
                        found.append(Found(constraint, sides))
            for key, in_field in in_fields:
                was = good.get(key) if type(good) is dict else None
                if (member := value.get(key)) is not was and (inside := in_field(member, was)):
                    found += _under(key, inside)
        elif in_item and type(value) is list:
            known = len(good) if type(good) is list else 0
            for index in range(length_kept(good, value), len(value)):
                item, was = value[index], good[index] if index < known else None
                if item is not was and (inside := in_item(item, was)):
                    found += _under(index, inside)
                if index & 63 == 63:
                    deadline.check()
        return found

    return search


class _Watch(NamedTuple):
    at: FieldPath
    constraint: Constraint
    setting: Setting
    #: From the place that the walk has reached to the field that is watched.
    rest: FieldPath


def watchlist_for(layout: Layout, changes: Iterable[tuple[FieldPath, Json]]) -> Watchlist | None:
    """A change is a path, with the fragment that is applied there. None if they can break nothing."""
    checks: dict[tuple[FieldPath, int], _Check] = {}
    faulty: set[tuple[FieldPath, int]] = set()

    def walk(fragment: Json, slot: Slot, at: FieldPath, watches: list[_Watch], above: frozenset[str]) -> None:
        deadline.check()
        is_unknown = fragment is UNKNOWN or isinstance(fragment, Computed)
        if is_unknown or type(fragment) is dict:
            own = [each for name in _definitions(layout, slot, at) for each in BY_DEFINITION.get(name, ())]
            watches = watches + [
                _Watch(at, each, setting, path)
                for each in own
                for setting in each.watched
                for path in setting.paths
            ]
            if own and len(at) >= len(place):
                is_plain = not (is_unknown or computed_in(fragment))
                faulty.update((at, id(each)) for each in own if not is_plain or _finds_any(each, fragment))
        members = list(_members(UNKNOWN if is_unknown else fragment, slot, above))
        for watch in watches:
            if is_unknown or (watch.setting.holds(fragment) if not watch.rest else not members):
                checks[watch.at, id(watch.constraint)] = _Check(watch.at, watch.constraint, len(watch.at))
        for key, member in members:
            below = [it._replace(rest=it.rest[1:]) for it in watches if it.rest and _fits(it.rest[0], key)]
            walk(
                member,
                slot_at(slot, [key]),
                (*at, key),
                [] if is_unknown else below,
                above | {slot.schema.name},
            )

    for place, fragment in changes:
        for step in reversed(place):
            fragment = {step if isinstance(step, str) else EVERY: fragment}
        walk(fragment, Slot(layout.schema), (), [], frozenset())
    # What is faulty in the fragment itself is so wherever it is written.
    return (
        Watchlist([it._replace(depth=0) if key in faulty else it for key, it in checks.items()])
        if checks
        else None
    )


def _finds_any(constraint: Constraint, value: JsonObject) -> bool:
    return value.keys() >= constraint.needs and any(constraint.find(value))


def _definitions(layout: Layout, slot: Slot, at: FieldPath) -> tuple[str, ...]:
    """A container also goes by the name of its list. A CRD names no types, so there the place tells."""
    if at[-1:] == (EVERY,) and slot.field in CONTAINER_LISTS:
        return "Container", slot.field
    if slot.schema.custom and at == layout.pod_spec:
        return ("PodSpec",)
    return (slot.definition,)


def _members(fragment: Json, slot: Slot, above: frozenset[str]) -> Iterator[tuple[Segment, Json]]:
    schema = slot.schema
    if type(fragment) is dict:
        yield from fragment.items()
    elif type(fragment) is list:
        yield from ((EVERY, item) for item in fragment)
    elif fragment is UNKNOWN and not (schema.name and schema.name in above):  # a type may hold itself
        yield from ((key, UNKNOWN) for key, field in schema.fields.items() if field.fields or field.items)
        yield from [(EVERY, UNKNOWN)] if schema.items else ()


def _fits(watched: Segment, key: Segment) -> bool:
    if isinstance(watched, str) and isinstance(key, str):
        return key.startswith(watched) if watched.endswith("/") else key == watched
    return True


def _under(step: Segment, inside: Sequence[Found]) -> list[Found]:
    def moved(sides: Conflict) -> Conflict:
        return tuple(Side((step, *path), instead, along and moved(along)) for path, instead, along in sides)

    return [Found(constraint, moved(sides)) for constraint, sides in inside]
