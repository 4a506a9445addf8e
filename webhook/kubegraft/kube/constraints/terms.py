"""The terms in which constraints are written.

A constraint belongs to an OpenAPI definition, such as PodSpec, and finds conflicts in a value of that type.
A conflict is a few fields that the API server refuses to see as they are, each with what it would have to
become. Paths are written `containers|initContainers.*.ports`. The value may be of any shape, since a webhook
is called before validation.
"""

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from kubegraft.core.fieldpaths import EVERY, FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig, length_kept
from kubegraft.kube.workloads import CONTAINER_LISTS

ANY_CONTAINER = "|".join(CONTAINER_LISTS) + ".*"
#: In place of a remedy: to change this field would make the object another thing, or give it a privilege.
FIXED = enum.Enum("Remedy", "FIXED").FIXED  # type: ignore[attr-defined]


class Side(NamedTuple):
    path: FieldPath
    #: The value that would end the conflict. None removes the field or item.
    instead: Json = None
    #: What must change with it.
    along: tuple["Side", ...] = ()


#: The side that should give way first comes first.
Conflict: TypeAlias = tuple[Side, ...]
Find: TypeAlias = Callable[[JsonObject], Iterable[Conflict]]


class Setting(NamedTuple):
    """Fields, and a test for those of their values that take part in a conflict. An absent one is None."""

    paths: tuple[FieldPath, ...]
    holds: Callable[[Json], object]
    instead: Json = None

    def sides(self, value: Json) -> list[Side]:
        return [
            Side(path, self.instead)
            for pattern in self.paths
            for path, member in locate(value, pattern)
            if self.holds(member)
        ]


class Unresolved(enum.Enum):
    """What `ensure` does when nothing can give way."""

    FAIL = enum.auto()
    LEAVE_OUT = enum.auto()  # the field means nothing in that place
    ALLOW = enum.auto()  # a later webhook may add what is missing


class Constraint(NamedTuple):
    name: str
    definitions: tuple[str, ...]
    #: Only a change to one of these can make a conflict.
    watched: tuple[Setting, ...]
    find: Find
    #: A value that lacks one of these fields has no conflict. That is much quicker to see than by `find`.
    needs: frozenset[str] = frozenset()
    unresolved: Unresolved = Unresolved.FAIL
    #: Given a value and an earlier one, true only if the change adds no conflict. It reads what is new,
    #: where `find` would read a whole list again for each item that is appended.
    is_harmless: Callable[[JsonObject, JsonObject], bool] | None = None


def paths(text: str | FieldPath) -> tuple[FieldPath, ...]:
    if not isinstance(text, str):
        return (text,)
    steps = [[EVERY] if step == "*" else step.split("|") for step in text.split(".") if step]
    return tuple(product(*steps))


def annotation(key: str) -> FieldPath:
    """In `watched`, a key that ends in a slash stands for all the keys with that prefix."""
    return ("metadata", "annotations", key)


def where(path: str | FieldPath, holds: Callable[[Json], object], instead: Json = None) -> Setting:
    return Setting(paths(path), holds, instead)


def present(path: str | FieldPath, instead: Json = None) -> Setting:
    return where(path, lambda value: value is not None, instead)


def filled(path: str | FieldPath, instead: Json = None) -> Setting:
    """Neither absent, nor false, zero or empty."""
    return where(path, bool, instead)


def lacking(path: str | FieldPath, instead: Json = FIXED) -> Setting:
    return where(path, lambda value: not value, instead)


def absent(path: str | FieldPath, instead: Json = FIXED) -> Setting:
    return where(path, lambda value: value is None, instead)


def equal(path: str | FieldPath, *given: Json, instead: Json = None) -> Setting:
    return where(path, given.__contains__, instead)


def other_than(path: str | FieldPath, *given: Json, instead: Json = None) -> Setting:
    return where(path, lambda value: value not in given, instead)


def never(definitions: str, name: str, first: Setting, *others: Setting) -> Constraint:
    """These settings cannot all hold."""

    def find(value: JsonObject) -> Iterable[Conflict]:
        if not (found := first.sides(value)):
            return ()
        groups = [found, *(each.sides(value) for each in others)]
        count = max(map(len, groups)) if all(groups) else 0
        return [tuple(group[index % len(group)] for group in groups) for index in range(count)]

    starts = [{path[0] for path in each.paths if path} for each in (first, *others) if not each.holds(None)]
    needs = frozenset(str(field) for fields in starts if len(fields) == 1 for field in fields)
    return Constraint(name, tuple(definitions.split()), (first, *others), find, needs)


def rule(
    definitions: str, *watched: str | FieldPath, needs: str = "", name: str = ""
) -> Callable[[Find], Constraint]:
    """Makes a constraint of a function, for what compares one value with another."""
    settings = tuple(where(path, lambda _: True) for path in watched)
    return lambda find: Constraint(
        name or find.__name__.strip("_").replace("_", " "),
        tuple(definitions.split()),
        settings,
        find,
        frozenset(needs.split()),
    )


def one_class(definition: str, name: str, key: str, field: str) -> Constraint:
    """The annotation `key` and the field of `spec` that replaced it must name the same class."""

    def find(obj: JsonObject) -> Iterator[Conflict]:
        old, new = dig(obj, "metadata", "annotations", key), dig(obj, "spec", field)
        if old is not None and new is not None and old != new:
            yield Side(annotation(key)), Side(("spec", field))

    return rule(definition, annotation(key), f"spec.{field}", name=name)(find)


def one_of(definitions: str, fields: str) -> Constraint:
    names = frozenset(fields.split())

    def find(value: JsonObject) -> Iterable[Conflict]:
        if len(given := names.intersection(value)) < 2:
            return ()
        sides = tuple(Side((name,)) for name in sorted(given) if value[name] is not None)
        return [sides] if len(sides) > 1 else ()

    needs = fields if len(names) == 2 else ""
    return rule(definitions, "|".join(sorted(names)), needs=needs, name=f"one of {definitions}")(find)


def some_of(definitions: str, fields: str, within: str = "") -> Constraint:
    """A map, or the one `within` it, needs one of these fields. It goes when the last is deleted."""
    names, inner = fields.split(), (within,) if within else ()

    def find(value: JsonObject) -> Iterator[Conflict]:
        if type(held := dig(value, *inner)) is dict and not any(
            held.get(name) not in (None, "", []) for name in names
        ):
            yield (
                Side(()),
                *([Side(inner)] if inner else []),
                *(Side((*inner, name), FIXED) for name in names),
            )

    watched = tuple(absent((*inner, name)) for name in names)
    return Constraint(f"some of {definitions}", tuple(definitions.split()), watched, find, frozenset(inner))


def at_most(definitions: str, low: str, high: str, gap: int = 0) -> Constraint:
    """Whichever number gives way moves as far as it must."""

    def find(value: JsonObject) -> Iterator[Conflict]:
        for (low_path, small), (high_path, large) in product(select(value, low), select(value, high)):
            if type(small) is int and type(large) is int and small + gap > large:
                yield Side(low_path, large - gap), Side(high_path, small + gap)

    return rule(definitions, low, high, name=f"{low} within {high}")(find)


def unique(definitions: str, items: str, field: str = "", *, drop_item: bool = False) -> Constraint:
    """No two items have the same value in that field. One loses the field, or goes."""
    keys = f"{items}.*.{field}"

    def find(value: JsonObject) -> Iterator[Conflict]:
        if len(found := values(value, keys)) > len(set(map(str, found))):
            for pair in duplicates(select(value, keys)):
                yield tuple(Side(path[:-1] if drop_item else path) for path in pair)

    constraint = rule(definitions, keys, name=f"unique {items} {field}".strip())(find)
    return constraint._replace(is_harmless=lambda value, earlier: not values(value, keys, earlier))


def unique_key(definitions: str, items: str, key: str, instead: Json = None) -> Constraint:
    """A fragment's list is merged by this key, so only a step with `each` can give it to two items."""

    def find(value: JsonObject) -> Iterator[Conflict]:
        for pair in duplicates(select(value, f"{items}.*.{key}")):
            yield tuple(Side(path[:-1], instead) for path in pair)

    # In what is watched, such a step stands as a map with the one key EVERY.
    watched = where(
        items, lambda each: type(each) is dict and type(each.get(EVERY)) is dict and key in each[EVERY]
    )
    return Constraint(f"one item of a {key}", tuple(definitions.split()), (watched,), find)


def longest(definitions: str, items: str, most: int, when: Setting | None = None) -> Constraint:
    """The last items give way first, and then what makes the limit hold."""

    def find(value: JsonObject) -> Iterator[Conflict]:
        for at, found in select(value, items):
            if type(found) is list and len(found) > most:
                causes = when.sides(value) if when else []
                if causes or not when:
                    yield *(Side((*at, index)) for index in reversed(range(len(found)))), *causes

    constraint = rule(definitions, items, name=f"at most {most} {items}")(find)
    return constraint._replace(watched=(*constraint.watched, when)) if when else constraint


def no_such_container(value: JsonObject, *to_spec: str) -> list[Side]:
    """The places of a container that something names, but that the Pod does not have."""
    lists = [(*to_spec, name) for name in ("containers", "initContainers")]
    return [Side((*path, len(locate(value, (*path, EVERY)))), FIXED) for path in lists]


def by_definition(constraints: Iterable[Constraint]) -> dict[str, list[Constraint]]:
    grouped: dict[str, list[Constraint]] = {}
    for constraint in constraints:
        for name in constraint.definitions:
            grouped.setdefault(name, []).append(constraint)
    return grouped


def duplicates(keyed: Iterable[tuple[FieldPath, Json]]) -> Iterator[tuple[FieldPath, FieldPath]]:
    """Each path whose key an earlier one has, with that earlier one. An empty key equals none."""
    seen: dict[Hashable, FieldPath] = {}
    for path, key in keyed:
        if key and (first := seen.setdefault(str(key), path)) is not path:
            yield path, first


_PARSED: dict[str, tuple[FieldPath, ...]] = {}


def select(value: Json, text: str) -> list[tuple[FieldPath, Json]]:
    """What is present at those paths. `text` is a constant."""
    return [found for pattern in _parsed(text) for found in locate(value, pattern) if found[1] is not None]


def values(value: Json, text: str, earlier: Json = None) -> list[Json]:
    """Like `select`, but without the paths, and many times as quick. For ruling a conflict out.

    It passes over the parts that `earlier` shares with the value, in the same place.
    """
    found: list[Json] = []
    for pattern in _parsed(text):
        _gather(value, earlier, pattern, 0, found)
    return found


def _gather(value: Json, earlier: Json, pattern: FieldPath, depth: int, found: list[Json]) -> None:
    if value is None or value is earlier:
        return
    if depth == len(pattern):
        found.append(value)
    elif (step := pattern[depth]) is not EVERY:
        if type(value) is dict:
            was = earlier.get(step) if type(earlier) is dict else None
            _gather(value.get(step), was, pattern, depth + 1, found)
    elif type(value) is list:
        known = len(earlier) if type(earlier) is list else 0
        for index in range(length_kept(earlier, value), len(value)):
            _gather(value[index], earlier[index] if index < known else None, pattern, depth + 1, found)
    elif type(value) is dict:
        for member in value.values():
            _gather(member, None, pattern, depth + 1, found)


def texts(value: Json, text: str, earlier: Json = None) -> set[str]:
    return {str(each) for each in values(value, text, earlier)}


def _parsed(text: str) -> tuple[FieldPath, ...]:
    return _PARSED.get(text) or _PARSED.setdefault(text, paths(text))


def maps(value: Json, text: str) -> list[tuple[FieldPath, JsonObject]]:
    return [found for found in select(value, text) if type(found[1]) is dict]


def locate(value: Json, pattern: FieldPath) -> list[tuple[FieldPath, Json]]:
    """Each place that the pattern names, with what is there or None."""
    for depth, step in enumerate(pattern):
        if step is EVERY:
            members = (
                enumerate(value) if type(value) is list else value.items() if type(value) is dict else ()
            )
            above, below = pattern[:depth], pattern[depth + 1 :]
            return [
                ((*above, key, *path), found)
                for key, member in members
                for path, found in locate(member, below)
            ]
        value = value.get(step) if type(value) is dict else None
    return [(pattern, value)]
