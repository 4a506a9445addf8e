"""The constraints that a change can break, picked when a step is compiled, and the search for conflicts."""

import functools
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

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


_NONE: Final[list[Found]] = []


class _Check(NamedTuple):
    at: FieldPath
    constraint: Constraint
    #: Only a write at a pointer of more segments than this can break it.
    depth: int


class Watchlist:
    def __init__(self, checks: list[_Check]) -> None:
        deepest = max(check.depth for check in checks) + 1
        self._by_depth = [
            Search([it for it in checks if it.depth < depth], 0) for depth in range(deepest + 1)
        ]
        self.whole = self._by_depth[-1]

    def conflicts(self, value: Json, good: Json) -> list[Found]:
        return self.whole.conflicts(value, good)

    def down_to(self, depth: int) -> "Search":
        """Does not look into the maps and items that came whole from a fragment, at pointers this long."""
        return self._by_depth[depth] if depth < len(self._by_depth) else self.whole


class _Test:
    def __init__(self, constraint: Constraint) -> None:
        self.constraint = constraint
        self._needs = list(constraint.needs)
        self._is_harmless = constraint.is_harmless

    def may_fail(self, value: JsonObject, good: Json) -> bool:
        for field in self._needs:
            if field not in value:
                return False
        return self._is_harmless is None or not isinstance(good, dict) or not self._is_harmless(value, good)


class Search:
    """For the value at the first `level` segments, which the checks all share."""

    def __init__(self, checks: list[_Check], level: int) -> None:
        self._field = str(checks[0].at[level - 1]) if level else ""
        self._tests = [_Test(it.constraint) for it in checks if len(it.at) == level]
        keys = dict.fromkeys(it.at[level] for it in checks if len(it.at) > level)
        below = {key: Search([it for it in checks if it.at[level:][:1] == (key,)], level + 1) for key in keys}
        self._in_item: Search | None = below.pop(EVERY, None)
        self._in_fields: list[Search] = list(below.values())

    def conflicts(self, value: Json, good: Json) -> list[Found]:
        """`good` is an earlier value that has none. Only the parts that differ from it are read."""
        if isinstance(value, dict):
            return self._in_map(value, good)
        if self._in_item is not None and isinstance(value, list):
            return self._in_item._in_list(value, good if isinstance(good, list) else [])
        return _NONE

    def _in_map(self, value: JsonObject, good: Json) -> list[Found]:
        found = _NONE
        for test in self._tests:
            if test.may_fail(value, good) and (conflicts := list(test.constraint.find(value))):
                found = found + [Found(test.constraint, sides) for sides in conflicts]
        for search in self._in_fields:
            was = good.get(search._field) if isinstance(good, dict) else None
            member = value.get(search._field)
            if member is not was and (inside := search.conflicts(member, was)):
                found = found + _under(search._field, inside)
        return found

    def _in_list(self, items: list[Json], good: list[Json]) -> list[Found]:
        found: list[Found] = []
        for index in range(length_kept(good, items), len(items)):
            item, was = items[index], good[index] if index < len(good) else None
            if item is not was and (inside := self.conflicts(item, was)):
                found += _under(index, inside)
            if index & 63 == 63:
                deadline.check()
        return found


class _Watch:
    def __init__(self, at: FieldPath, constraint: Constraint, setting: Setting, path: FieldPath) -> None:
        self.at = at
        self.constraint = constraint
        self.setting = setting
        #: From the top of the object to the field that is watched.
        self.path: FieldPath = at + path


def watchlist_for(layout: Layout, changes: Iterable[tuple[FieldPath, Json]]) -> Watchlist | None:
    """A change is a path, with the fragment that is applied there. None if they can break nothing."""
    checks: dict[tuple[FieldPath, int], _Check] = {}
    faulty: set[tuple[FieldPath, int]] = set()

    def walk(fragment: Json, slot: Slot, at: FieldPath, watches: list[_Watch], above: frozenset[str]) -> None:
        deadline.check()
        is_unknown = fragment is UNKNOWN or isinstance(fragment, Computed)
        if is_unknown or type(fragment) is dict:
            names = _definitions(layout, slot, at)
            keys = () if is_unknown else tuple(fragment)
            watches = watches + [_Watch(at, *each) for each in _watched(names, keys)]
            if len(at) >= len(place) and (own := _constraints(names)):
                is_plain = not (is_unknown or computed_in(fragment))
                faulty.update((at, id(each)) for each in own if not is_plain or _finds_any(each, fragment))
        members, depth = list(_members(UNKNOWN if is_unknown else fragment, slot, above)), len(at)
        for watch in watches:
            if is_unknown or (watch.setting.holds(fragment) if len(watch.path) == depth else not members):
                checks[watch.at, id(watch.constraint)] = _Check(watch.at, watch.constraint, len(watch.at))
        for key, member in members:
            below = [it for it in watches if len(it.path) > depth and _fits(it.path[depth], key)]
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


def _constraints(definitions: tuple[str, ...]) -> list[Constraint]:
    return [each for name in definitions for each in BY_DEFINITION.get(name, ())]


@functools.lru_cache(maxsize=512)
def _watched(definitions: tuple[str, ...], keys: FieldPath) -> list[tuple[Constraint, Setting, FieldPath]]:
    """What their constraints watch under these keys. With none, all that they watch."""
    return [
        (each, setting, path)
        for each in _constraints(definitions)
        for setting in each.watched
        for path in setting.paths
        if not (path and keys) or any(_fits(path[0], key) for key in keys)
    ]


def _finds_any(constraint: Constraint, value: JsonObject) -> bool:
    return value.keys() >= constraint.needs and any(constraint.find(value))


def _definitions(layout: Layout, slot: Slot, at: FieldPath) -> tuple[str, ...]:
    """A container also goes by the name of its list. A CRD names no types, so there the place tells."""
    if at[-1:] == (EVERY,) and slot.field in CONTAINER_LISTS:
        return "Container", slot.field
    if slot.schema.custom and at == layout.pod_spec:
        return ("PodSpec",)
    if slot.owner == "JobTemplateSpec" and slot.field == "metadata":
        return ()  # a Job gets only its labels and annotations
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


def _under(step: Segment, inside: list[Found]) -> list[Found]:
    def moved(sides: Conflict) -> Conflict:
        return tuple(Side((step, *path), instead, along and moved(along)) for path, instead, along in sides)

    return [Found(constraint, moved(sides)) for constraint, sides in inside]
