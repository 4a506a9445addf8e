"""The load checks that compare a rule with the schemas of its policy's kinds.

Each part of a pattern must make sense for one of the kinds. A misspelt field would just always be absent.
"""

from collections.abc import Sequence

from kubegraft.core.jsonvalues import Json
from kubegraft.kube import durations, quantities
from kubegraft.kube.schemas import TYPES
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.computed import Computed
from kubegraft.policy.matching.path_checks import PathChecker, remedy_for_field
from kubegraft.policy.slots import Slot
from kubegraft.policy.typecheck import TypeChecker
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.rules import Rule
from kubegraft.policy.validation.views import SIZE, can_have, entries_slot, list_of

_SCALARS = ("string", "integer", "number", "boolean", "quantity", "int-or-string")
_FOR_ITEMS = "to test its items, write `[PATTERN]` for some or `{$every: PATTERN}` for all"


def check_rule(rule: Rule, paths: PathChecker) -> None:
    diagnostics, items = rule.diagnostics, None
    if rule.each:
        found = paths.check(rule.each, diagnostics.at("each"), segments=rule.each.segments[:-1], below=())
        if not (items := [Slot(each).item.schema for each in found if each.type in ("array", None)]):
            if found:
                diagnostics.at("each").add(
                    "must lead to a list; use `at` for a single field, and `$entries` for those of a map"
                )
            return
    paths.check_conditions(rule.where, diagnostics.at("where"), items)
    paths.check_computed(patterns.operands(rule.pattern), items)
    slots = [Slot(each) for each in paths.check(rule.subject, diagnostics.at("at"), items, below=())]
    rule.prepare_lookups()
    if slots:
        _check(rule.pattern, [*map(list_of, slots)] if rule.subject.has_wildcard else slots)
    if not rule.wanted:
        _check_unambiguous(rule.pattern)


def _check_unambiguous(pattern: Pattern) -> None:
    if isinstance(pattern, patterns.Fields) and len(pattern.members) > 1:
        first, second, *_ = pattern.members
        pattern.at.add(
            f"forbids `{first}` and `{second}` only together, which is easily read as either; "
            "list them under `$anyOf` to forbid each, or under `$allOf` to forbid them together"
        )
    elif isinstance(pattern, patterns.Fields | patterns.IfSet):
        for each in patterns.children(pattern):
            _check_unambiguous(each)
    elif isinstance(pattern, patterns.AllOf):
        for each in pattern.parts:
            if each.at is pattern.at:  # fields beside an operator, and no written `$allOf`
                _check_unambiguous(each)


def _check(pattern: Pattern, slots: Sequence[Slot]) -> None:
    if not slots:
        return
    slots = list(dict.fromkeys(slots))
    match pattern:
        case patterns.Fields(members=members):
            slots = _of_type(pattern, slots, "a map", "object") if members else slots
            for key, member in members.items() if slots else ():
                if not (known := [slot.child(key) for slot in slots if can_have(slot, key)]):
                    owner = f"a field of {slots[0].definition}" if slots[0].definition else "a known field"
                    pattern.at.at(key).add(f"is not {owner}; {_remedy(key, slots)}")
                _check(member, known)
            return
        case patterns.Items() | patterns.Every():
            slots = [slot.item for slot in _of_type(pattern, slots, "a list", "array")]
        case patterns.Count():
            slots = [SIZE for _ in _of_type(pattern, slots, "a list or a map", "array", "object")]
        case patterns.Entries():
            slots = [*map(entries_slot, _of_type(pattern, slots, "a map", "object"))]
        case patterns.Matches():
            _of_type(pattern, slots, "text", *_SCALARS)
        case patterns.Range():
            numeric = _of_type(pattern, slots, "a number", *(set(_SCALARS) - {"boolean"}))
            _check_bounds(pattern, numeric)
        case patterns.Equal(operand=operand):
            _check_value(operand, slots, pattern.at)
        case patterns.OneOf(operand=operand):
            for index, each in enumerate(operand):
                if isinstance(each, Computed) and "array" in each.types:
                    _of_type(pattern, slots, "a single value", "object", *_SCALARS)
                else:
                    at = each.diagnostics if isinstance(each, Computed) else pattern.at.at(index)
                    _check_value(each, slots, at)
    for child in patterns.children(pattern):
        _check(child, slots)


def _remedy(key: str, slots: Sequence[Slot]) -> str:
    remedies = [remedy_for_field(key, slot.schema) for slot in slots]
    return next((each for each in remedies if each.endswith("?")), remedies[0])


def _of_type(pattern: Pattern, slots: Sequence[Slot], words: str, *types: str) -> list[Slot]:
    fitting = [slot for slot in slots if slot.schema.type in (*types, None)]
    if not fitting:
        found = slots[0].schema.type
        remedy = _FOR_ITEMS if found == "array" else "write the pattern in the shape of the object"
        pattern.at.add(f"tests {words}, but this is {TYPES[found][1]}; {remedy}")
    return fitting


def _check_value(value: Json, slots: Sequence[Slot], at: Diagnostics) -> None:
    by_slot = []
    for slot in slots:
        (checker := TypeChecker("merge")).check(value, slot)
        by_slot.append((checker.mismatches, slot))
    mismatches, slot = min(by_slot, key=lambda each: len(each[0]))
    for each in mismatches:
        remedy = each.remedy or (_FOR_ITEMS if slot.schema.type == "array" and not each.path else "")
        at.at(*each.path).add("; ".join(filter(None, (each.fault, remedy))))


def _check_bounds(pattern: patterns.Range, slots: Sequence[Slot]) -> None:
    types = {slot.schema.type for slot in slots}
    bounds = {key: bound for key, bound in pattern.operand.items() if patterns.is_literal(bound)}
    for key, bound in bounds.items():
        is_duration = durations.parse(bound) not in (None, 0)
        if types and types <= {"integer", "number"} and is_duration:
            pattern.at.at(key).add("this field is a plain number; write the bound without a unit")
        elif types == {"quantity"} and quantities.parse(bound) is None:
            pattern.at.at(key).add(f"must be {TYPES['quantity'][1]}")
