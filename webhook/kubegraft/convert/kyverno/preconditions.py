"""A rule's or a loop's `preconditions`."""

import re

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.kyverno import comparing, models
from kubegraft.convert.kyverno.terms import Constant, Fallback, Field, Term
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, any_of, has_wildcard, like, negation
from kubegraft.convert.shapes import Shapes
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.values import as_text

_ORDERINGS = {"GreaterThan": ">", "GreaterThanOrEquals": ">=", "LessThan": "<", "LessThanOrEquals": "<="}
_MIRRORED = str.maketrans("<>", "><")
_MEMBERSHIPS = {"In": "AllIn", "NotIn": "AnyNotIn"} | {
    name: name for name in ("AnyIn", "AllIn", "AnyNotIn", "AllNotIn")
}
#: Kyverno reads such a text as a JSON list, a range or a comparison.
_NOT_PLAIN = re.compile(r"[\[<>!].*|[-+]?\d[\w.]*!?-[-+]?\d[\w.]*", re.DOTALL)


def preconditions(written: Json, variables: Variables) -> Formula:
    as_map = {"all": written} if isinstance(written, list) else written or {}
    conditions = understood(models.Conditions, as_map, "preconditions")
    some = ALWAYS if conditions.any_ is None else any_of(*(_formula(c, variables) for c in conditions.any_))
    return all_of(*(_formula(condition, variables) for condition in conditions.all_), some)


def _formula(condition: models.Condition, variables: Variables) -> Formula:
    key, value = variables.term(condition.key), variables.term(condition.value)
    try:
        if isinstance(value, Constant):
            formula = _with_constant(key, condition.operator, value.value, variables.shapes)
        elif isinstance(key, Constant):
            formula = _with_constant_key(key.value, condition.operator, value, variables.shapes)
        else:
            raise Declined("a condition compares a field only with a constant")
    except Declined as reason:
        raise Declined(f"precondition `{condition.key} {condition.operator}`: {reason}") from None
    return all_of(comparing.is_defined(key), comparing.is_defined(value), formula)


def _with_constant(key: Term, operator: str, value: Json, shapes: Shapes) -> Formula:
    if operator in _ORDERINGS:
        return comparing.is_ordered(key, _ORDERINGS[operator], value, shapes)
    if operator in ("Equals", "Equal", "NotEquals", "NotEqual"):
        equal = comparing.equals(key, value, shapes, wildcards=True)
        return negation(equal) if operator.startswith("Not") else equal
    operator = _membership(operator)
    if isinstance(value, str) and _NOT_PLAIN.fullmatch(value):
        raise Declined(f"write `{value}` as a list of values")
    values = _scalars(value)
    if comparing.is_list(key, shapes) and operator in ("AllIn", "AnyNotIn"):
        outsider = _has_outsider(key, values)
        return outsider if operator == "AnyNotIn" else negation(outsider)
    member = comparing.satisfies(key, lambda path: like(path, values), shapes)
    return negation(member) if "Not" in operator else member


def _with_constant_key(key: Json, operator: str, value: Term, shapes: Shapes) -> Formula:
    if operator in _ORDERINGS:
        return comparing.is_ordered(value, _ORDERINGS[operator].translate(_MIRRORED), key, shapes)
    if operator not in _MEMBERSHIPS and not has_wildcard(key):
        return _with_constant(value, operator, key, shapes)
    operator = _membership(operator)

    def holds(glob: Json) -> Formula:
        member = comparing.satisfies(value, lambda path: like(path, [glob]), shapes)
        return negation(member) if "Not" in operator else member

    return (any_of if operator.startswith("Any") else all_of)(*map(holds, _scalars(key)))


def _has_outsider(key: Term, values: list[Json]) -> Formula:
    """Whether the list has an item that is none of the values."""
    if isinstance(key, Fallback) and key.otherwise == Constant([]):
        key = key.first
    # A projection drops the items that lack the field, and `[*]` would count them.
    if not isinstance(key, Field) or (EVERY in key.path and key.path[-1] not in (EVERY, "name", "image")):
        raise Declined("a condition cannot ask this of all the items of a computed list")
    path = key.path if EVERY in key.path else (*key.path, EVERY)
    member = like(path, values)
    if not isinstance(member, Check):
        raise Declined("a condition cannot ask this of both exact values and wildcards")
    return Check(path, f"Not{member.operator}", member.values)


def _membership(operator: str) -> str:
    if operator not in _MEMBERSHIPS:
        raise Declined("this use of the operator has no counterpart")
    return _MEMBERSHIPS[operator]


def _scalars(value: Json) -> list[Json]:
    values = value if isinstance(value, list) else [value]
    if any(as_text(each) is None for each in values):
        raise Declined("a condition cannot compare whole lists or maps")
    return values
