"""Anchors, and the patterns that a conditional one holds."""

import re

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing
from kubegraft.convert.kyverno.terms import Constant, Field
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.logic import (
    ALWAYS,
    ITEM,
    Check,
    Formula,
    Location,
    all_of,
    any_of,
    for_some_item,
    has_wildcard,
    negation,
)
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import leaves
from kubegraft.core.jsonvalues import Json

CONDITIONAL, GLOBAL, IF_ABSENT, EQUALITY, NEGATION, EXISTENCE = "", "<", "+", "=", "X", "^"

_ANCHOR = re.compile(r"\s*([+<=X^]?)\((.+)\)\s*")
_RELATION = re.compile(r"(>=|<=|>|<|!)?\s*(.*)", re.DOTALL)
_RANGE = re.compile(r"([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)")


def split_anchor(key: str) -> tuple[str | None, str]:
    """The anchor's sign, or None for a plain key, and the field's name."""
    return (anchor[1], anchor[2]) if (anchor := _ANCHOR.fullmatch(key)) else (None, key)


def anchors_in(value: Json) -> set[str]:
    signs = (split_anchor(key)[0] for path, _ in leaves(value) for key in path if isinstance(key, str))
    return {sign for sign in signs if sign is not None}


def fits(owner: Location, name: str, pattern: Json, variables: Variables) -> Formula:
    """The field is there, and its value fits the pattern."""
    if has_wildcard(name):
        raise Declined(f"a path cannot have a wildcard in the key `{name}`")
    path = (*owner, variables.key(name))
    if path == (*ITEM, "name") and pattern in ("*", "?*"):
        return ALWAYS
    if isinstance(pattern, dict):
        members = [_member_fits(path, key, member, variables) for key, member in pattern.items()]
        is_implied = any(split_anchor(key)[0] is None for key in pattern)
        return all_of(ALWAYS if is_implied else Check(path, "Exists"), *members)
    term = variables.term(pattern) if not isinstance(pattern, list) else None
    if not isinstance(term, Constant) or isinstance(term.value, dict | list | None):
        raise Declined(f"the anchor on `{name}` holds a list, a null or a variable, which a condition cannot")
    if not isinstance(term.value, str):
        return comparing.equals(Field(path), term.value, variables.shapes, wildcards=False)
    options = [option.split("&") for option in term.value.split("|")]
    return any_of(*(all_of(*(_text_fits(path, t.strip(), variables.shapes) for t in ts)) for ts in options))


def _member_fits(owner: Location, key: str, pattern: Json, variables: Variables) -> Formula:
    sign, name = split_anchor(key)
    path = (*owner, name)
    if sign is None:
        return fits(owner, name, pattern, variables)
    if sign == NEGATION and not has_wildcard(name):
        return Check(path, "DoesNotExist")
    if sign == EQUALITY:
        return any_of(Check(path, "DoesNotExist"), fits(owner, name, pattern, variables))
    if sign == EXISTENCE and isinstance(pattern, list) and all(isinstance(item, dict) for item in pattern):
        inner = variables.outside_loop(path)
        items = (
            all_of(*(_member_fits(ITEM, k, member, inner) for k, member in item.items())) for item in pattern
        )
        return any_of(Check(path, "DoesNotExist"), all_of(*(for_some_item(path, item) for item in items)))
    raise Declined(f"the anchor `{key}` is not converted inside another anchor")


def _text_fits(path: Location, text: str, shapes: Shapes) -> Formula:
    field, exists = Field(path), Check(path, "Exists")
    if text == "*":
        return exists
    if bounds := _RANGE.fullmatch(text):
        low, outside, high = bounds.groups()
        below, above = (">=", "<=") if not outside else ("<", ">")
        sides = _ordered(field, below, low, shapes), _ordered(field, above, high, shapes)
        return any_of(*sides) if outside else all_of(*sides)
    relation, operand = next(_RELATION.finditer(text)).groups()
    if relation not in (None, "!"):
        return _ordered(field, relation, operand, shapes)
    is_boolean = shapes.type_at(path) == "boolean" and operand in ("true", "false")
    equal = comparing.equals(field, operand == "true" if is_boolean else operand, shapes, wildcards=True)
    return all_of(comparing.is_defined(field), negation(equal)) if relation else equal


def _ordered(field: Field, relation: str, bound: str, shapes: Shapes) -> Formula:
    is_whole = re.fullmatch("-?[0-9]{1,18}", bound)
    return comparing.is_ordered(field, relation, int(bound) if is_whole else bound, shapes)
