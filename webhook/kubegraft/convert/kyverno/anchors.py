"""Kyverno's patterns, with their anchors: a `validate` rule's own, and those in a patch's conditions.

A value passes a pattern, fails it, or is skipped because a conditional or global anchor does not hold.
"""

import re
from typing import NamedTuple

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing
from kubegraft.convert.kyverno.conditions import RANGE, in_range, is_ordered
from kubegraft.convert.kyverno.terms import Constant, Field, Term
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import ENTRIES, ITEM, Element, Location
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, all_of, any_of, like, negation, some
from kubegraft.convert.simplifying import simplified
from kubegraft.convert.steps import leaves
from kubegraft.convert.where import as_conditions
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import durations, quantities

CONDITIONAL, GLOBAL, IF_ABSENT, EQUALITY, NEGATION, EXISTENCE = "", "<", "+", "=", "X", "^"

_ANCHOR = re.compile(r"\s*([+<=X^]?)\((.+)\)\s*")
_RELATION = re.compile(r"(>=|<=|>|<|!)?\s*(.*)", re.DOTALL)
_BOOLEANS = {"true": True, "false": False}
_ORDERINGS = {">": "Gt", ">=": "Ge", "<": "Lt", "<=": "Le"}


class Verdict(NamedTuple):
    fails: Formula
    #: Meaningless if it fails.
    skips: Formula = NEVER

    @property
    def passes(self) -> Formula:
        return negation(any_of(self.fails, self.skips))


def split_anchor(key: str) -> tuple[str | None, str]:
    """The anchor's sign, or None for a plain key, and the field's name."""
    return (anchor[1], anchor[2]) if (anchor := _ANCHOR.fullmatch(key)) else (None, key)


def anchors_in(value: Json) -> set[str]:
    signs = (split_anchor(key)[0] for path, _ in leaves(value) for key in path if isinstance(key, str))
    return {sign for sign in signs if sign is not None}


def fits(owner: Location, name: str, pattern: Json, variables: Variables) -> Formula:
    """For a `where`: the field is there, and its value passes the pattern."""
    if (*owner, name) == (*ITEM, "name") and pattern in ("*", "?*"):
        return ALWAYS
    variables.take_needs()
    passes = _member(owner, f"({name})", pattern, variables).passes
    return as_conditions(simplified(all_of(variables.take_needs(), passes)), variables.shapes)


def verdict(path: Location, pattern: Json, variables: Variables) -> Verdict:
    shapes = variables.shapes
    if not isinstance(pattern, dict | list):
        return Verdict(negation(_scalar(path, pattern, variables)))
    absent = negation(shapes.exists(path))
    if isinstance(pattern, dict):
        fails, skips = _map(path, pattern, variables)
        return Verdict(any_of(absent, fails), skips)
    if not pattern or isinstance(pattern[0], list):
        raise Declined("its pattern has an empty list, or a list in a list")
    item = Element(path)  # Kyverno holds every item against the first of the pattern
    fails, skips = verdict((item,), pattern[0], variables)
    all_skip = all_of(some(item, ALWAYS), negation(some(item, negation(skips))))
    return Verdict(any_of(absent, some(item, fails)), NEVER if skips == NEVER else all_skip)


def _map(path: Location, pattern: JsonObject, variables: Variables) -> Verdict:
    """The first field that does not pass decides, in an order in which anchors come first."""
    members = {key: _member(path, key, member, variables) for key, member in pattern.items()}
    anchored = [key for key in sorted(members) if split_anchor(key)[0] not in (None, GLOBAL)]
    others = [key for key in sorted(members) if key not in anchored]
    early = [key for key in others if split_anchor(key)[0] == GLOBAL or anchors_in(pattern[key])]
    order = [*anchored, *reversed(early), *(key for key in others if key not in early)]
    skips: Formula = any_of(*(each.skips for each in members.values()))
    fails: Formula = NEVER
    for key in reversed(order if skips != NEVER else list(members)):
        fails = any_of(members[key].fails, all_of(negation(members[key].skips), fails))
    return Verdict(fails, skips)


def _member(owner: Location, key: str, pattern: Json, variables: Variables) -> Verdict:
    sign, name = split_anchor(key)
    name = variables.key(name)
    if logic.has_wildcard(name):
        return _by_glob(owner, sign, name, pattern, variables)
    path = (*owner, name)
    exists = variables.shapes.exists(path, by_schema=sign is not None)
    if sign == NEGATION:
        return Verdict(Check(path, "Exists"))
    if sign is None and pattern == "*":
        return Verdict(negation(exists))
    if sign == EXISTENCE and isinstance(pattern, list) and all(isinstance(item, dict) for item in pattern):
        found = (some(Element(path), verdict((Element(path),), item, variables).passes) for item in pattern)
        return Verdict(all_of(exists, negation(all_of(*found))))
    inner = verdict(path, pattern, variables)
    if sign is None:
        return inner
    if sign == EQUALITY:
        return Verdict(all_of(exists, inner.fails), all_of(exists, inner.skips))
    if sign == CONDITIONAL:
        return Verdict(NEVER, negation(all_of(exists, inner.passes)))
    if sign == GLOBAL:
        return Verdict(NEVER, all_of(exists, negation(inner.passes)))
    raise Declined(f"the anchor `{key}` has no meaning here")


def _by_glob(owner: Location, sign: str | None, glob: str, pattern: Json, variables: Variables) -> Verdict:
    """Kyverno tests one of the keys that match, picked by chance. Here all of them are tested."""
    is_metadata = owner[-2:] in (("metadata", "labels"), ("metadata", "annotations"))
    if not is_metadata or sign not in (None, EQUALITY, NEGATION):
        raise Declined(f"the wildcard in the key `{glob}` is converted only for plain labels and annotations")
    entry = Element((*owner, ENTRIES))
    is_named = like((entry, "key"), [glob])
    if sign == NEGATION:
        return Verdict(some(entry, is_named))
    fails = verdict((entry, "value"), pattern, variables).fails
    missing = negation(some(entry, is_named)) if sign is None else NEVER
    return Verdict(any_of(missing, some(entry, all_of(is_named, fails))))


def _scalar(path: Location, pattern: Json, variables: Variables) -> Formula:
    shapes, field = variables.shapes, Field(path)
    own = shapes.type_at(path)
    if own == "array":  # every item has to fit
        misfit = some(Element(path), negation(_scalar((Element(path),), pattern, variables)))
        return all_of(shapes.exists(path), negation(misfit))
    is_text = isinstance(pattern, str) and not re.match(r"[<>\d]|true|false", pattern)
    if is_text and own is None and comparing.is_list(field, shapes):
        raise Declined(f"it is not known whether `{path[-1]}` is a list; pass --crd")
    if pattern is None:
        zeros = [""] if own == "string" else ["", False, 0]
        return any_of(negation(shapes.exists(path)), comparing.satisfies(field, "In", zeros, shapes))
    if not isinstance(pattern, str):
        if own == "string" and isinstance(pattern, bool):
            raise Declined(f"it compares a field of type string with `{pattern}`, which never equals it")
        return _equal(field, pattern, variables)
    options = [option.split("&") for option in variables.masked(pattern).split("|")]
    return any_of(*(all_of(*(_text(field, t.strip(" "), variables) for t in texts)) for texts in options))


def _text(field: Field, text: str, variables: Variables) -> Formula:
    shapes = variables.shapes
    relation, written = next(_RELATION.finditer(text)).groups()
    operand = variables.unmasked(written, typed=True)
    exists = shapes.exists(field.path)
    if not isinstance(operand, Constant):
        related = comparing.related(field, _ORDERINGS.get(relation, "Like"), operand, shapes)
        return all_of(exists, negation(related)) if relation == "!" else related
    value, bounds = operand.value, RANGE.fullmatch(text)

    def holds(term: Term) -> Formula:
        if bounds:
            return in_range(term, bounds, shapes)
        if relation in _ORDERINGS:
            return is_ordered(term, _ORDERINGS[relation], value, shapes)
        equal = _equal(term, value, variables)
        return all_of(comparing.is_there(term, shapes), negation(equal)) if relation else equal

    if not bounds and quantities.parse(value) is None and durations.parse(value) is None:
        return exists if text == "*" and shapes.type_at(field.path) != "object" else holds(field)
    # To Kyverno, an absent number is 0.
    zero = Constant(0 if bounds or quantities.parse(value) is not None else "0s")
    return any_of(holds(field), all_of(negation(exists), holds(zero)))


def _equal(term: Term, value: Json, variables: Variables) -> Formula:
    shapes = variables.shapes
    if isinstance(term, Field) and shapes.type_at(term.path) == "boolean" and str(value).lower() in _BOOLEANS:
        wanted = _BOOLEANS[str(value).lower()]
        # Kubernetes stores some `false` by leaving it out, and Kyverno's pattern could then never pass.
        if shapes.at(term.path).omits(wanted):
            return Check(term.path, "NotIn", (True,))
        return Check(term.path, "In", (wanted,))
    if value == "?*" and comparing.type_of(term, shapes) in ("quantity", "integer"):
        return comparing.is_there(term, shapes)
    return comparing.satisfies(term, "Like", [value], shapes)
