"""What a violation rests on, so that an update can be compared with the object before it.

Evidence holds values, and is never shown.
"""

from collections.abc import Hashable, Iterator
from fractions import Fraction
from typing import NamedTuple

from kubegraft.core.jsonvalues import Json
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import evaluate, margin_to
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.places import Address, Place

_OTHER_ROOTS = (("namespace",), ("request",), ("lookups",))


class Evidence(NamedTuple):
    """One offending value. `key` holds no index, so an item that has only moved gives the same."""

    key: Hashable
    #: How far a number is beyond its bound. To lessen that is to mend.
    excess: Fraction | int = 0


def evidence_for(pattern: patterns.Leaf, slot: Slot, place: Place, context: RuleContext) -> list[Evidence]:
    if isinstance(pattern, patterns.Range):
        bounds = evaluate(pattern, context).items()
        margins = [(margin_to(key, bound, slot)(place.value), key) for key, bound in bounds]
        if known := [(margin, key) for margin, key in margins if margin is not None]:
            margin, key = min(known)
            if len(known) == len(margins):
                return [Evidence((pattern, stable(place.address), key), max(margin, -margin))]
    is_elsewhere = place.address[:1] in _OTHER_ROOTS
    return evidence_at(pattern, place) + (sought(pattern, place, context) if is_elsewhere else [])


def sought(pattern: patterns.Pattern, place: Place, context: RuleContext) -> list[Evidence]:
    """The copied values that it looks for. When one is not found, that may be the offending value."""
    return [
        evidence
        for each in patterns.walk(pattern)
        if isinstance(each, patterns.Equal) and not patterns.is_literal(each.operand)
        for evidence in evidence_at((each, "sought"), Place(evaluate(each, context), place.address))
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
    return tuple([each if isinstance(each, str) else each.name for each in address])
