"""The constraints that a change can break, picked when a step is compiled, and the search for conflicts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.constraints.catalog import BY_DEFINITION
from kubegraft.kube.constraints.terms import Conflict, Constraint, Setting, Side
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.expressions.computed import Computed
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot

#: In place of a fragment, or of a part of one: it could be anything.
UNKNOWN = object()


class Found(NamedTuple):
    constraint: Constraint
    #: With paths from the top of the object.
    sides: Conflict


class Watchlist:
    """A tree of fields. Each node has the constraints to check on the value there."""

    __slots__ = ("below", "constraints")

    def __init__(self) -> None:
        self.below: dict[Segment, Watchlist] = {}
        self.constraints: list[Constraint] = []

    def conflicts(self, value: Json, known_good: Json) -> list[Found]:
        """Skips each part that is still the very same value in `known_good`."""
        found: list[Found] = []
        self._search(value, known_good, (), found)
        return found

    def _search(self, value: Json, good: Json, at: FieldPath, found: list[Found]) -> None:
        if type(value) is dict:
            for constraint in self.constraints:
                if value.keys() >= constraint.needs:
                    for sides in constraint.find(value):
                        found.append(Found(constraint, _under(at, sides)))
            for key, node in self.below.items():
                if key in value and (member := value[key]) is not (
                    was := good.get(key) if type(good) is dict else None
                ):
                    node._search(member, was, (*at, key), found)
        elif type(value) is list and (items := self.below.get(EVERY)):
            known = len(good) if type(good) is list else 0
            for index, item in enumerate(value):
                if item is not (was := good[index] if index < known else None):
                    if index & 63 == 63:
                        deadline.check()
                    items._search(item, was, (*at, index), found)

    def _add(self, at: FieldPath, constraint: Constraint) -> None:
        node = self
        for step in at:
            node = node.below.setdefault(step, Watchlist())
        if not any(each is constraint for each in node.constraints):
            node.constraints.append(constraint)


class _Watch(NamedTuple):
    at: FieldPath
    constraint: Constraint
    setting: Setting
    #: From the place that the walk has reached to the field that is watched.
    rest: FieldPath


def watchlist_for(layout: Layout, changes: Iterable[tuple[FieldPath, Json]]) -> Watchlist | None:
    """A change is a path, with the fragment that is applied there. None if they can break nothing."""
    watchlist = Watchlist()

    def walk(fragment: Json, slot: Slot, at: FieldPath, watches: list[_Watch], above: frozenset[str]) -> None:
        deadline.check()
        is_unknown = fragment is UNKNOWN or isinstance(fragment, Computed)
        watches = watches + [
            _Watch(at, constraint, setting, path)
            for name in _definitions(layout, slot, at)
            for constraint in BY_DEFINITION.get(name, ())
            for setting in constraint.watched
            for path in setting.paths
            if is_unknown or type(fragment) is dict
        ]
        members = list(_members(UNKNOWN if is_unknown else fragment, slot, above))
        for watch in watches:
            if is_unknown or (watch.setting.holds(fragment) if not watch.rest else not members):
                watchlist._add(watch.at, watch.constraint)
        for key, member in members:
            below = [it._replace(rest=it.rest[1:]) for it in watches if it.rest and _fits(it.rest[0], key)]
            walk(
                member,
                slot_at(slot, [key]),
                (*at, key),
                [] if is_unknown else below,
                above | {slot.schema.name},
            )

    for path, fragment in changes:
        for step in reversed(path):
            fragment = {step if isinstance(step, str) else EVERY: fragment}
        walk(fragment, Slot(layout.schema), (), [], frozenset())
    return watchlist if watchlist.below or watchlist.constraints else None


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


def _under(at: FieldPath, sides: Conflict) -> Conflict:
    return tuple(Side(at + path, instead, _under(at, along)) for path, instead, along in sides)
