"""`preconditions`, and the `conditions` of a `deny` or of a PolicyException."""

import json
import re
from typing import NamedTuple

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.kyverno import comparing, models
from kubegraft.convert.kyverno.comparing import is_there, satisfies
from kubegraft.convert.kyverno.terms import Constant, Fallback, Field, Split, Term
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import Copy
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, all_of, any_of, negation, quoted
from kubegraft.convert.shapes import Shapes, absolute
from kubegraft.convert.simplifying import simplified
from kubegraft.convert.where import as_conditions
from kubegraft.core.jsonvalues import Json
from kubegraft.kube import durations, quantities
from kubegraft.policy.values import as_text

RANGE = re.compile(r"([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)")

_ORDERINGS = {"greaterthan": "Gt", "greaterthanorequals": "Ge", "lessthan": "Lt", "lessthanorequals": "Le"}
_MEMBERSHIPS = ("anyin", "allin", "anynotin", "allnotin")
_FORMER_NAMES = {"in": "allin", "notin": "anynotin", "equal": "equals", "notequal": "notequals"}
#: The fields in which Kubernetes gives `*` a meaning. Kyverno lets it match any value that is sought there.
_WILD_FIELDS = frozenset({"verbs", "resources", "apiGroups", "resourceNames", "nonResourceURLs"})


class Outcome(NamedTuple):
    #: Meaningless if there is an error.
    holds: Formula
    errs: Formula

    def then(self, other: "Outcome") -> "Outcome":
        """Both must hold, and the other is evaluated only if this one does."""
        return Outcome(all_of(self.holds, other.holds), any_of(self.errs, all_of(self.holds, other.errs)))


def preconditions(written: Json, variables: Variables) -> Formula:
    """For a `where`. Kyverno gives up on a rule whose conditions end in an error."""
    holds, errs = outcome(written, variables)
    return as_conditions(simplified(all_of(negation(errs), holds)), variables.shapes)


def outcome(written: Json, variables: Variables) -> Outcome:
    """Kyverno stops at the first condition that decides a list, so a later one's error does not count."""
    as_map = {"all": written} if isinstance(written, list) else written or {}
    conditions = understood(models.Conditions, as_map, "conditions")
    every, some = Outcome(ALWAYS, NEVER), Outcome(ALWAYS if conditions.any_ is None else NEVER, NEVER)
    for each in reversed(conditions.all_):
        every = _outcome(each, variables).then(every)
    for holds, errs in reversed([_outcome(each, variables) for each in conditions.any_ or ()]):
        some = Outcome(any_of(holds, some.holds), any_of(errs, all_of(negation(holds), some.errs)))
    return Outcome(all_of(every.holds, some.holds), any_of(every.errs, some.errs))


def in_range(term: Term, bounds: re.Match[str], shapes: Shapes) -> Formula:
    low, outside, high = bounds.groups()
    if outside:
        return any_of(is_ordered(term, "Lt", low, shapes), is_ordered(term, "Gt", high, shapes))
    return all_of(is_ordered(term, "Ge", low, shapes), is_ordered(term, "Le", high, shapes))


def is_ordered(term: Term, operator: str, bound: Json, shapes: Shapes) -> Formula:
    if isinstance(bound, bool) or (quantities.parse(bound) is None and durations.parse(bound) is None):
        raise Declined(f"`{bound}` is no number, quantity or duration")
    is_whole = re.fullmatch("-?[0-9]{1,18}", str(bound))
    return satisfies(term, operator, [int(bound) if is_whole else bound], shapes)


def _outcome(condition: models.Condition, variables: Variables) -> Outcome:
    variables.take_needs()
    key, value, shapes = variables.term(condition.key), variables.term(condition.value), variables.shapes
    operator = _FORMER_NAMES.get(condition.operator.lower(), condition.operator.lower())
    try:
        if operator in _MEMBERSHIPS:
            holds = _membership(key, operator, value, shapes)
        elif operator in ("equals", "notequals"):
            equal = comparing.related(key, "Like", value, shapes)
            holds = equal if operator == "equals" else all_of(is_there(key, shapes), negation(equal))
        elif ordering := _ORDERINGS.get(operator.removeprefix("duration")):
            holds = _ordering(key, ordering, value, shapes, in_seconds=operator.startswith("duration"))
        else:
            raise Declined("the operator has no counterpart")
    except Declined as reason:
        raise Declined(f"`{condition.key} {condition.operator}`: {reason}") from None
    return Outcome(simplified(holds), simplified(negation(variables.take_needs())))


def _ordering(key: Term, operator: str, value: Term, shapes: Shapes, *, in_seconds: bool) -> Formula:
    if isinstance(key, Constant) and not isinstance(value, Constant):
        key, operator, value = value, comparing.MIRRORED[operator], key
    if not isinstance(value, Constant):
        return comparing.related(key, operator, value, shapes)
    if in_seconds and not isinstance(value.value, str):
        raise Declined("write the duration with its unit")
    return is_ordered(key, operator, value.value, shapes)


def _membership(key: Term, operator: str, value: Term, shapes: Shapes) -> Formula:
    """With null on either side, none of these operators holds."""
    inside = operator in ("anyin", "allnotin")

    def is_witness(each: Term) -> Formula:
        member = _is_member(each, value, shapes)
        return member if inside else negation(member)

    found = comparing.for_some(key, is_witness, shapes)
    holds = found if operator.startswith("any") else negation(found)
    return all_of(is_there(key, shapes), is_there(value, shapes), holds)


def _is_member(key: Term, value: Term, shapes: Shapes) -> Formula:
    if isinstance(value, Constant):
        if isinstance(value.value, str) and (bounds := RANGE.fullmatch(value.value)) and not bounds[2]:
            return in_range(key, bounds, shapes)
        return _is_like(key, _constants(value.value), shapes)
    if isinstance(value, Fallback) and value.otherwise == Constant(None):
        value = value.first  # for null, the caller has decided already
    if isinstance(key, Fallback):
        return comparing.in_each_case(key, lambda each: _is_member(each, value, shapes), shapes)
    if isinstance(value, Fallback) and not comparing.is_list(value, shapes):
        return comparing.in_each_case(value, lambda each: _is_member(key, each, shapes), shapes)
    if (member := _in_text(key, value, shapes)) is not None:
        return member
    if isinstance(key, Field) and (path := comparing.gathered(value, shapes)):
        return Check(key.path, "In", (Copy(path),))

    def equals(item: Term) -> Formula:
        match key, item:
            case (Constant(sought), other) | (other, Constant(sought)):
                return _is_like(other, _constants([sought]), shapes)
        return comparing.related(key, "Like", item, shapes)

    mark = "" if isinstance(key, Constant) else "'"
    found = (comparing.marked(each, mark) if mark else each for each in comparing.branches(value, shapes))
    return any_of(*(comparing.for_each_choice(each, equals(each.value)) for each in found))


def _in_text(key: Term, value: Term, shapes: Shapes) -> Formula | None:
    """For a list that is kept in a text. A ConfigMap's value may be a JSON list, or its only item."""
    match value:
        case Field(("lookups", _, "data", _) as path):
            items = Copy(path, None, r"^([^\[].*)?$", '["$1"]', as_type="json")
            form = r'{0}|\[.*"{0}".*\]\s*'
        case Split(Field(path), separator, None):
            items, mark = Copy(path, split=separator), quoted(separator).replace("{", "{{").replace("}", "}}")
            form = f"(.*{mark})?{{0}}({mark}.*)?"
        case _:
            return None
    if isinstance(key, Constant) and not logic.has_wildcard(key.value):
        return satisfies(Field(path), "Matches", [form.format(quoted(str(as_text(key.value))))], shapes)
    if not isinstance(key, Field):
        raise Declined("a condition cannot compare two computed values")
    return Check(key.path, "In", (items,))


def _is_like(term: Term, globs: list[Json], shapes: Shapes) -> Formula:
    """Kyverno tries the wildcards of either side on the other."""
    if isinstance(term, Constant) and logic.has_wildcard(term.value):
        return any_of(*(satisfies(Constant(glob), "Like", [term.value], shapes) for glob in globs))
    field = term.first if isinstance(term, Fallback) else term
    if globs and isinstance(field, Field):
        path = absolute(field.path, shapes.each)
        is_free = shapes.type_at(path) is None and "metadata" not in path and isinstance(globs[0], str)
        if is_free or not _WILD_FIELDS.isdisjoint(path[-2:-1]):
            return any_of(satisfies(term, "Like", globs, shapes), satisfies(term, "In", ["*"], shapes))
    return satisfies(term, "Like", globs, shapes)


def _constants(value: Json) -> list[Json]:
    """Kyverno reads a text that is valid JSON as a list of texts."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value)
        except ValueError:
            raise Declined(f"write `{value}` as a list of values") from None
    elif value is not None and not isinstance(value, list | str):
        raise Declined(f"write `{as_text(value)}` as a list of values")
    values = value if isinstance(value, list) else [] if value is None else [value]
    if any(as_text(each) is None for each in values):
        raise Declined("a condition cannot compare whole lists or maps")
    return values
