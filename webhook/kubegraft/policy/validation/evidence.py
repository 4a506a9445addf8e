"""What a violation rests on, so that an update can be compared with the object before it.

Evidence holds values, and is never shown.
"""

from collections.abc import Hashable
from fractions import Fraction
from typing import Final

from kubegraft.core.jsonvalues import Json
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import Bound, evaluate
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.places import Address, Place

_OTHER_ROOTS: Final = (("namespace",), ("request",), ("lookups",))


class Evidence:
    """One offending value. `key` holds no index, so an item that has only moved gives the same."""

    def __init__(self, key: Hashable, excess: Fraction | int = 0) -> None:
        self.key = key
        #: How far a number is beyond its bound. To lessen that is to mend.
        self.excess = excess


def evidence_for(pattern: patterns.Leaf, slot: Slot, place: Place, context: RuleContext) -> list[Evidence]:
    if isinstance(pattern, patterns.Range):
        bounds = evaluate(pattern, context).items()
        margins = [(Bound(key, bound, slot).margin(place.value), key) for key, bound in bounds]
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
        for each in pattern.computed_equals
        for evidence in evidence_at((each, "sought"), Place(evaluate(each, context), place.address))
    ]


def evidence_at(source: Hashable, place: Place) -> list[Evidence]:
    """One for each scalar in the value, so that to take a part away adds nothing."""
    return _scalars(source, place.value, stable(place.address))


def _scalars(source: Hashable, value: Json, address: tuple[str, ...]) -> list[Evidence]:
    if type(value) is dict and value:
        return [each for key, member in value.items() for each in _scalars(source, member, (*address, key))]
    if type(value) is list and value:
        return [each for item in value for each in _scalars(source, item, address)]
    return [Evidence((source, address, repr(value)))]


def stable(address: Address) -> tuple[str, ...]:
    return tuple([each if isinstance(each, str) else each.name for each in address])
