"""Turns tests of a JMESPath term, such as equality or truth, into conditions on the request."""

from collections.abc import Callable
from typing import TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import images
from kubegraft.convert.kyverno.terms import (
    Constant,
    Fallback,
    Field,
    Images,
    Items,
    Keys,
    Length,
    Term,
    Text,
    Truth,
)
from kubegraft.convert.logic import (
    ALWAYS,
    NEVER,
    OBJECT,
    Check,
    Formula,
    Location,
    all_of,
    any_of,
    checks_in,
    for_some_item,
    like,
    matching,
    negation,
    rewritten,
    truth,
)
from kubegraft.convert.shapes import Shapes
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json, same
from kubegraft.kube import quantities
from kubegraft.policy.values import as_text

#: Makes a formula that fails if there is nothing at the path. Of a list, it asks whether any item passes.
Test: TypeAlias = Callable[[Location], Formula]

_ALWAYS_THERE = frozenset(
    {
        ("request", "operation"),
        ("request", "userInfo", "username"),
        ("request", "kind", "kind"),
        ("object", "kind"),
        ("item",),
        ("item", "name"),
        ("item", "image"),
    }
)


def type_of(term: Term, shapes: Shapes) -> str | None:
    match term:
        case Field(path) | Images(path) if EVERY in path:
            return "array"
        case Field(path):
            return shapes.type_at(path)
        case Fallback(first, Constant(list())):
            return type_of(first, shapes) or "array"
        case Fallback(first):
            return type_of(first, shapes)
        case Keys() | Items():
            return "array"
        case Text() | Images():
            return "string"
    return None


def is_list(term: Term, shapes: Shapes) -> bool:
    return type_of(term, shapes) == "array"


def is_defined(term: Term) -> Formula:
    """Kyverno gives up on a rule whose variable is missing."""
    match term:
        case Field(path) | Keys(path):
            start = path[: path.index(EVERY)] if EVERY in path else path
            return ALWAYS if start in _ALWAYS_THERE or start[-1] == "containers" else Check(start, "Exists")
        case Length(subject) | Text([subject]) | Fallback(subject, Constant(None)):
            return is_defined(subject)
    return ALWAYS


def is_truthy(term: Term, shapes: Shapes) -> Formula:
    """In JMESPath, a value is true unless it is absent, false or empty."""
    match term:
        case Constant(value):
            return truth(_is_truthy(value))
        case Truth(formula):
            return formula
        case Fallback(first, otherwise, only_from_null=False):
            return any_of(is_truthy(first, shapes), is_truthy(otherwise, shapes))
        case Items(lists, condition):
            return any_of(*(for_some_item(path, condition) for path in lists))
        case Field(path):
            return _has_content(path, shapes)
    raise Declined("a condition cannot test a computed value")


def satisfies(term: Term, test: Test, shapes: Shapes) -> Formula:
    match term:
        case Constant(value):
            return truth(_passes(test, value))
        case Field(path):
            return test(path)
        case Text([subject]) if not is_list(subject, shapes):
            return satisfies(subject, test, shapes)
        case Truth(formula):
            outcomes = ((True, formula), (False, negation(formula)))
            return any_of(*(when for value, when in outcomes if _passes(test, value)))
        case Keys(path):
            return any_of(*(Check((*path, key), "Exists") for key in _exact_values(test)))
        case Images(path, part):
            return any_of(*(images.part_is(path, part, value) for value in _exact_values(test)))
        case Fallback():
            return _either_satisfies(term, test, shapes)
    raise Declined("a condition cannot test a computed value")


def equals(term: Term, value: Json, shapes: Shapes, *, wildcards: bool) -> Formula:
    if isinstance(term, Length) and type(value) is int:
        return all_of(is_ordered(term, ">=", value, shapes), is_ordered(term, "<=", value, shapes))
    if isinstance(term, Fallback) and same(_default(term), value) and not _is_truthy(value):
        return negation(is_truthy(term.first, shapes))
    if isinstance(term, Field) and value is None and EVERY not in term.path:
        return Check(term.path, "DoesNotExist")
    own = type_of(term, shapes)
    if as_text(value) is None or own in ("array", "object"):
        raise Declined("a condition cannot compare whole lists or maps")
    if own == "quantity" and quantities.parse(value) is not None:
        return all_of(is_ordered(term, ">=", value, shapes), is_ordered(term, "<=", value, shapes))
    if own and (own == "boolean") != isinstance(value, bool):
        raise Declined(f"it compares a field of type {own} with `{as_text(value)}`, which never equals it")
    return satisfies(
        term, lambda path: like(path, [value]) if wildcards else Check(path, "In", (value,)), shapes
    )


def is_ordered(term: Term, relation: str, bound: Json, shapes: Shapes) -> Formula:
    """The relation is one of >, >=, < and <=."""
    if isinstance(bound, bool) or quantities.parse(bound) is None:
        raise Declined(f"`{bound}` is neither a number nor a quantity")
    is_greater, or_equal = relation[0] == ">", relation.endswith("=")
    if isinstance(term, Length) and type(bound) is int:
        enough = _has_at_least(term.subject, bound + (is_greater != or_equal), shapes)
        return enough if is_greater else all_of(is_defined(term), negation(enough))
    if is_list(term, shapes):
        raise Declined("it compares a list with a number")

    def test(path: Location) -> Formula:
        own, opposite = ("Gt", "Lt") if is_greater else ("Lt", "Gt")
        if not or_equal:
            return Check(path, own, (bound,))
        if type(bound) is int and type_of(term, shapes) == "integer":
            return Check(path, own, (bound - 1 if is_greater else bound + 1,))
        return all_of(Check(path, "Exists"), negation(Check(path, opposite, (bound,))))

    return satisfies(term, test, shapes)


def _either_satisfies(term: Fallback, test: Test, shapes: Shapes) -> Formula:
    first, otherwise = satisfies(term.first, test, shapes), satisfies(term.otherwise, test, shapes)
    if otherwise == NEVER and (term.only_from_null or not any(_passes(test, each) for each in ("", False))):
        return first
    counts = is_defined(term.first) if term.only_from_null else is_truthy(term.first, shapes)
    if otherwise == ALWAYS:
        return any_of(negation(counts), first)
    return any_of(all_of(counts, first), all_of(negation(counts), otherwise))


def _has_content(path: Location, shapes: Shapes) -> Formula:
    if path in _ALWAYS_THERE:
        return ALWAYS
    if EVERY in path:
        return Check((*path[:-1], 0) if path.index(EVERY) == len(path) - 1 else path, "Exists")
    schema = shapes.at(path).schema
    members: Formula = Check((*path, EVERY), "Exists")
    if schema.required:
        members = Check(path, "Exists")
    elif schema.fields:
        members = any_of(*(Check((*path, name), "Exists") for name in schema.fields))
    by_type = {
        "string": matching(path, ".+"),
        "boolean": Check(path, "In", (True,)),
        "array": Check((*path, 0), "Exists"),
        "object": members,
        None: all_of(any_of(matching(path, ".+"), members), Check(path, "NotIn", (False,))),
    }
    return by_type.get(schema.type, Check(path, "Exists"))


def _has_at_least(term: Term, count: int, shapes: Shapes) -> Formula:
    if isinstance(term, Fallback) and _default(term) in ("", [], {}):
        term = term.first
    if count <= 1:
        return ALWAYS if count < 1 else is_truthy(term, shapes)
    if isinstance(term, Field) and EVERY not in term.path[:-1] and is_list(term, shapes):
        return Check((*(part for part in term.path if part is not EVERY), count - 1), "Exists")
    raise Declined("a condition can count only the items of one list")


def _default(term: Fallback) -> Json:
    """The constant after `||`. If there is none, the term itself, which equals no JSON value."""
    return term.otherwise.value if isinstance(term.otherwise, Constant) and not term.only_from_null else term


def _is_truthy(value: Json) -> bool:
    return bool(value) or type(value) in (int, float)


def _passes(test: Test, value: Json) -> bool:
    return rewritten(test(OBJECT), lambda check: truth(check.accepts(value))) == ALWAYS


def _exact_values(test: Test) -> list[str]:
    checks = list(checks_in(test(OBJECT)))
    if any(check.operator != "In" for check in checks):
        raise Declined("keys and the parts of an image can be compared only with exact texts")
    return [str(as_text(value)) for check in checks for value in check.values]
