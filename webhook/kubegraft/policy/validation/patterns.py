"""A pattern as a tree, which knows no schema yet.

`checks` compares the tree with the schemas at load, and `compiling` turns it into a fast yes or no. Only
after a no does `explaining` walk it, to say why. An operand is plain JSON in which a Computed may stand for
any value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.core.suggestions import closest
from kubegraft.kube import durations, quantities
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import BESIDE_FROM, Computed, is_computed, parse_computed
from kubegraft.policy.expressions.regex import compile_pattern


@dataclass(eq=False)
class Pattern:
    #: Points at where it was written.
    at: Diagnostics
    #: What `compiling` has made of it so far.
    tests: dict[object, Any] = field(default_factory=dict, init=False)

    @cached_property
    def computed_equals(self) -> "list[Equal]":
        """The computed values that it looks for."""
        return [each for each in walk(self) if isinstance(each, Equal) and not is_literal(each.operand)]


@dataclass(eq=False)
class Fields(Pattern):
    members: dict[str, Pattern]


@dataclass(eq=False)
class Leaf(Pattern):
    operand: Json


@dataclass(eq=False)
class Wrapper(Pattern):
    inner: Pattern


@dataclass(eq=False)
class Group(Pattern):
    parts: list[Pattern]


class Equal(Leaf):
    """A scalar, or a computed value."""


class OneOf(Leaf):
    """`$in`. The operand is a list."""


class Matches(Leaf):
    """The operand is a list of regular expressions."""


class Exists(Leaf):
    """The operand is true, or is computed."""


class Range(Leaf):
    """The operand is a map with `$min`, `$max` or both."""


class IfSet(Wrapper):
    """`$optional`."""


class Not(Wrapper):
    """Also stands for `$notIn`, `$notMatches` and `$exists: false`."""


class Every(Wrapper): ...


class Count(Wrapper): ...


class Entries(Wrapper): ...


class Items(Group):
    """A list: each part must fit some item."""


class AnyOf(Group): ...


class AllOf(Group):
    """Also stands for several operators in one map."""


_WRAPPERS = {"$optional": IfSet, "$not": Not, "$every": Every, "$count": Count, "$entries": Entries}
_BOUNDS = ("$min", "$max")
OPERATORS = ("$in", "$notIn", "$matches", "$notMatches", "$exists", *_BOUNDS, "$anyOf", "$allOf", *_WRAPPERS)
# What people know from other languages.
_SYNONYMS = {
    **dict.fromkeys(("$gt", "$gte", "$minimum"), "$min"),
    **dict.fromkeys(("$lt", "$lte", "$maximum"), "$max"),
    **dict.fromkeys(("$regex", "$pattern"), "$matches"),
    **dict.fromkeys(("$size", "$length"), "$count"),
    "$or": "$anyOf",
    "$and": "$allOf",
    "$nin": "$notIn",
    "$ne": "$not",
    "$each": "$every",
    "$delete": "$exists: false",
}


class Parser:
    """After a mistake, `diagnostics` has it, and the tree is of no use."""

    def __init__(self, *, has_item: bool) -> None:
        self._has_item = has_item

    def parse(self, value: Json, at: Diagnostics) -> Pattern:
        deadline.check()
        if type(value) is list:
            return Items(at, [self.parse(item, at.at(index)) for index, item in enumerate(value)])
        if type(value) is not dict or is_computed(value):
            return Equal(at, self._operand(value, at))
        parts = list(self._operators(value, at))
        fields = {key: self.parse(each, at.at(key)) for key, each in value.items() if not key.startswith("$")}
        if fields or not parts:
            parts.append(Fields(at, fields))
        return parts[0] if len(parts) == 1 else AllOf(at, parts)

    def _operators(self, written: JsonObject, at: Diagnostics) -> Iterator[Pattern]:
        bounds = {}
        for key, operand in written.items():
            with at.at(key).catching():
                if key in _BOUNDS:
                    bounds[key] = self._bound(operand, at.at(key))
                elif key.startswith("$"):
                    yield self._operator(key, operand, at.at(key))
        if bounds:
            yield Range(at, bounds)

    def _operator(self, key: str, operand: Json, at: Diagnostics) -> Pattern:
        if key in _WRAPPERS:
            return _WRAPPERS[key](at, self.parse(operand, at))
        if key == "$in" or (key == "$anyOf" and is_computed(operand)):
            listed = [self._operand(operand, at)] if is_computed(operand) else None
            return OneOf(at, listed or self._operand(_list(operand, "values"), at))
        if key in ("$anyOf", "$allOf"):
            parts = [self.parse(each, at.at(index)) for index, each in enumerate(_list(operand, "patterns"))]
            return (AnyOf if key == "$anyOf" else AllOf)(at, parts)
        if key in ("$notIn", "$notMatches"):
            return Not(at, self._operator("$in" if key == "$notIn" else "$matches", operand, at))
        if key == "$matches":
            if type(operand) is not list:
                return Matches(at, [self._regex(operand, at)])
            written = enumerate(_list(operand, "RE2 patterns"))
            return Matches(at, [self._regex(each, at.at(index)) for index, each in written])
        if key != "$exists":
            raise InvalidValue(_why_unknown(key))
        if type(operand) is not bool and not is_computed(operand):
            raise InvalidValue("must be true or false, without quotes")
        return Not(at, Exists(at, True)) if operand is False else Exists(at, self._operand(operand, at))

    def _regex(self, operand: Json, at: Diagnostics) -> Json:
        with at.catching():
            if type(operand) is str:
                compile_pattern(operand)
            elif not is_computed(operand):
                raise InvalidValue("must be an RE2 pattern; put it in quotes")
        return self._operand(operand, at)

    def _bound(self, operand: Json, at: Diagnostics) -> Json:
        if not is_computed(operand) and quantities.parse(operand) is durations.parse(operand) is None:
            raise InvalidValue("must be a number, a quantity or a duration, such as 3, 512Mi or 1h30m")
        return self._operand(operand, at)

    def _operand(self, value: Json, at: Diagnostics) -> Json:
        if is_computed(value):
            return parse_computed(value, at, has_item=self._has_item)
        if type(value) is list:
            return [self._operand(item, at.at(index)) for index, item in enumerate(value)]
        if type(value) is dict:
            for key in value.keys() & OPERATORS:
                at.at(key).add("cannot stand in a value that is compared whole; use `$anyOf`")
            return {key: self._operand(member, at.at(key)) for key, member in value.items()}
        if value is None:
            at.add("is empty; give it a value, `{$exists: true}` or `{$exists: false}`")
        return value


def _list(operand: Json, of: str) -> list[Json]:
    if type(operand) is not list or not operand:
        raise InvalidValue(f"must be a list of one or more {of}; put them in [ ]")
    return operand


def _why_unknown(key: str) -> str:
    if key in BESIDE_FROM:
        return "needs a `$from` beside it"
    match = _SYNONYMS.get(key) or closest(key, (*OPERATORS, "$from", "$join"))
    return "is not an operator; " + (f"did you mean `{match}`?" if match else f"use {', '.join(OPERATORS)}")


def children(pattern: Pattern) -> list[Pattern]:
    if isinstance(pattern, Fields):
        return list(pattern.members.values())
    return (
        [pattern.inner]
        if isinstance(pattern, Wrapper)
        else pattern.parts
        if isinstance(pattern, Group)
        else []
    )


def walk(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    for child in children(pattern):
        yield from walk(child)


def operands(pattern: Pattern) -> list[Json]:
    return [each.operand for each in walk(pattern) if isinstance(each, Leaf)]


def fields_read(pattern: Pattern) -> list[FieldPath]:
    """The parts of the subject on which the result depends."""
    match pattern:
        case Fields(members=members):
            return [(key, *rest) for key, each in members.items() for rest in fields_read(each) or [()]]
        case Items() | Every():
            return [(EVERY, *rest) for each in children(pattern) for rest in fields_read(each) or [()]]
        case IfSet() | Not() | AnyOf() | AllOf():
            return [path for each in children(pattern) for path in fields_read(each) or [()]]
    return [()]


def is_literal(operand: Json) -> bool:
    members = operand.values() if type(operand) is dict else operand if type(operand) is list else ()
    return not isinstance(operand, Computed) and all(map(is_literal, members))
