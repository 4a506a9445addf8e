"""Says why a value is on the wrong side of a pattern: where, what was expected, and on what evidence.

The evidence lets an update be compared with the object before it. It holds values, and is never shown.
"""

from collections.abc import Hashable, Iterator
from fractions import Fraction
from typing import NamedTuple

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns, phrases
from kubegraft.policy.validation.comparing import evaluate, margin_to
from kubegraft.policy.validation.compiling import compile_test
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Address, Item, Place
from kubegraft.policy.validation.views import SIZE, entries_of, entries_slot, size_of

_OTHER_ROOTS = (("namespace",), ("request",), ("lookups",))


class Evidence(NamedTuple):
    """One offending value. `key` holds no index, so an item that has only moved gives the same."""

    key: Hashable
    #: How far a number is beyond its bound. To lessen that is to mend.
    excess: Fraction | int = 0


class Fault(NamedTuple):
    place: Place
    #: Such as "must not be true". Empty if there are `choices`.
    expected: str
    evidence: list[Evidence]
    #: It is enough to mend all the faults of one of these.
    choices: "tuple[list[Fault], ...]" = ()


class Explainer:
    def __init__(self, context: RuleContext) -> None:
        self._context = context

    def faults(
        self, pattern: Pattern, slot: Slot, place: Place, wanted: bool, *, is_optional: bool = False
    ) -> list[Fault]:
        """Empty exactly when whether the value fits is as `wanted`."""
        deadline.check()
        if compile_test(pattern, slot, wanted)(place.value, self._context) is wanted:
            return []
        if wanted and (shape := _other_shape(pattern, place.value)):
            return [_fault(pattern, place, f"must be {shape}")]
        match pattern:
            case patterns.Leaf():
                expected = phrases.must(pattern, wanted, is_set=is_optional or place.is_size)
                return [Fault(place, expected, self._evidence(pattern, slot, place))]
            case patterns.Not(inner=inner):
                return self.faults(inner, slot, place, not wanted, is_optional=is_optional)
            case patterns.IfSet() if place.value is None:
                return [_fault(pattern, place, "must be set")]
            case patterns.IfSet(inner=inner):
                return self.faults(inner, slot, place, wanted, is_optional=True)
            case patterns.Count(inner=inner):
                size = place._replace(value=size_of(place.value), is_size=True)
                return self.faults(inner, SIZE, size, wanted)
            case patterns.Entries(inner=inner):
                return self.faults(inner, entries_slot(slot), _entries(place), wanted)
            case patterns.Every(inner=inner) if wanted:
                return [each for item in place.items() for each in self.faults(inner, slot.item, item, True)]
            case patterns.Every(inner=inner):
                return [self._missing(inner, place, fitting=False)]
        parts = self._parts(pattern, slot, place, wanted, is_optional)
        if not parts:
            return [Fault(place, "is not allowed", [Evidence((pattern, stable(place.address)))])]
        if len(parts) == 1 or isinstance(pattern, patterns.AnyOf) != wanted:
            return [fault for part in parts for fault in part]
        return [
            Fault(place, "", [each for part in parts for fault in part for each in fault.evidence], (*parts,))
        ]

    def _parts(
        self, pattern: Pattern, slot: Slot, place: Place, wanted: bool, is_optional: bool
    ) -> list[list[Fault]]:
        if isinstance(pattern, patterns.Fields):
            forbidden = self._context.forbidden_in(place.value)
            members = [(key, each) for key, each in pattern.members.items() if key not in forbidden]
            return [self.faults(each, slot.child(key), place.child(key), wanted) for key, each in members]
        if isinstance(pattern, patterns.Items):
            return [self._of_item(each, slot.item, place, wanted) for each in pattern.parts]
        parts = patterns.children(pattern)
        return [self.faults(each, slot, place, wanted, is_optional=is_optional) for each in parts]

    def _of_item(self, pattern: Pattern, slot: Slot, in_list: Place, wanted: bool) -> list[Fault]:
        if wanted:
            test = compile_test(pattern, slot, True)
            is_there = any(test(item, self._context) for item in in_list.value or ())
            return [] if is_there else [self._missing(pattern, in_list, fitting=True)]
        faults = [each for item in in_list.items() for each in self.faults(pattern, slot, item, False)]
        if not isinstance(pattern, patterns.Equal | patterns.OneOf) or in_list.gathered is not None:
            return faults
        evidence = [each for fault in faults for each in fault.evidence]
        return [Fault(in_list, f"must not {phrases.include(pattern, fitting=True)}", evidence)]

    def _evidence(self, pattern: patterns.Leaf, slot: Slot, place: Place) -> list[Evidence]:
        if isinstance(pattern, patterns.Range):
            bounds = evaluate(pattern, self._context).items()
            margins = [(margin_to(key, bound, slot)(place.value), key) for key, bound in bounds]
            if known := [(margin, key) for margin, key in margins if margin is not None]:
                margin, key = min(known)
                if len(known) == len(margins):
                    return [Evidence((pattern, stable(place.address), key), max(margin, -margin))]
        is_elsewhere = place.address[:1] in _OTHER_ROOTS
        return evidence_at(pattern, place) + (self._sought(pattern, place) if is_elsewhere else [])

    def _missing(self, pattern: Pattern, in_list: Place, *, fitting: bool) -> Fault:
        evidence = [Evidence((pattern, stable(in_list.address))), *self._sought(pattern, in_list)]
        return Fault(in_list, f"must {phrases.include(pattern, fitting=fitting)}", evidence)

    def _sought(self, pattern: Pattern, place: Place) -> list[Evidence]:
        """The copied values that it looks for. When one is not found, that may be the offending value."""
        return [
            evidence
            for each in patterns.walk(pattern)
            if isinstance(each, patterns.Equal) and not patterns.is_literal(each.operand)
            for evidence in evidence_at((each, "sought"), Place(evaluate(each, self._context), place.address))
        ]


def evidence_at(source: Hashable, place: Place) -> list[Evidence]:
    """One for each scalar in the value, so that to take a part away adds nothing."""
    return [Evidence((source, *each)) for each in _scalars(place.value, stable(place.address))]


def _scalars(value: Json, address: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if type(value) is dict and value:
        for key, member in value.items():
            yield from _scalars(member, (*address, key))
    elif type(value) is list and value:
        for item in value:
            yield from _scalars(item, address)
    else:
        yield address, repr(value)


def stable(address: Address) -> tuple[str, ...]:
    return tuple(each.name if isinstance(each, Item) else each for each in address)


def _fault(pattern: Pattern, place: Place, expected: str) -> Fault:
    return Fault(place, expected, evidence_at(pattern, place))


def _other_shape(pattern: Pattern, value: Json) -> str:
    if value is None:
        return ""
    if isinstance(pattern, patterns.Fields | patterns.Entries) and type(value) is not dict:
        return "a map"
    if isinstance(pattern, patterns.Items | patterns.Every) and type(value) is not list:
        return "a list"
    return "a list or a map" if isinstance(pattern, patterns.Count) and size_of(value) is None else ""


def _entries(of: Place) -> Place:
    entries = entries_of(of.value) or []
    places = [
        Place(each, (*of.address, Item(index, each["key"])), container=of.container)
        for index, each in enumerate(entries)
    ]
    return of._replace(value=entries, gathered=places)
