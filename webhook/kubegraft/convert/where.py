"""Turns a formula into one that the conditions of a `where` can say."""

from dataclasses import replace

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import COUNT, ENTRIES, Copy
from kubegraft.convert.logic import ALWAYS, ORDERINGS, AllOf, Check, Formula, Some, all_of, any_of, negation
from kubegraft.convert.shapes import Shapes
from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube import quantities


def as_conditions(formula: Formula, shapes: Shapes) -> Formula:
    if isinstance(formula, Check | Some) and formula.inverted:
        return negation(as_conditions(replace(formula, inverted=False), shapes))
    if isinstance(formula, Check):
        if formula.operator in ("In", "NotIn") and shapes.type_at(formula.path) == "quantity":
            return _by_amount(formula, shapes)
        return _ordered(formula, shapes) if formula.operator in ORDERINGS else formula
    if not isinstance(formula, Some):
        parts = (as_conditions(part, shapes) for part in formula.parts)
        return all_of(*parts) if isinstance(formula, AllOf) else any_of(*parts)
    if formula.element.items[-1] == ENTRIES:
        if formula.body != ALWAYS:
            raise Declined("a `where` can compare the keys of a map only with exact texts")
        names = shapes.at(owner := formula.element.items[:-1]).schema.fields or [EVERY]
        return any_of(*(Check((*owner, name), "Exists") for name in names))
    if formula.body == ALWAYS and shapes.type_at(formula.element.items) == "array":
        return Check((*formula.element.items, 0), "Exists")
    return logic.for_some_item(formula.element.items, as_conditions(formula.body, shapes), formula.element)


def _by_amount(check: Check, shapes: Shapes) -> Formula:
    """A condition compares texts, to which `0.5` is not `500m`."""
    bounds = ([Check(check.path, side, (each,)) for side in ("Ge", "Le")] for each in check.values)
    equal = as_conditions(any_of(*(all_of(*both) for both in bounds)), shapes)
    return equal if check.operator == "In" else negation(equal)


def _ordered(check: Check, shapes: Shapes) -> Formula:
    path, [bound], is_greater = check.path, check.values, check.operator.startswith("G")
    if path[-1] == COUNT:
        if EVERY in path or shapes.type_at(path[:-1]) == "object" or check.operator != "Gt":
            raise Declined("a `where` can count only the items of one list")
        return Check((*path[:-1], bound), "Exists")
    if not isinstance(bound, Copy) and quantities.parse(bound) is None:
        raise Declined("a `where` compares numbers and quantities, and no durations")
    if check.operator in ("Gt", "Lt"):
        return check
    if type(bound) is int and shapes.type_at(path) == "integer":
        return Check(path, "Gt", (bound - 1,)) if is_greater else Check(path, "Lt", (bound + 1,))
    return all_of(Check(path, "Exists"), negation(Check(path, "Lt" if is_greater else "Gt", (bound,))))
