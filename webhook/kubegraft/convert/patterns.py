"""Writes a formula as the pattern of a ValidationPolicy's rule."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import COUNT, ENTRIES, Copy, Key, Location, spelt, written
from kubegraft.convert.logic import ALWAYS, ORDERINGS, AllOf, AnyOf, Check, Formula, Some, any_of, negation
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import leaves
from kubegraft.core.fieldpaths import Segment
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.slots import Slot
from kubegraft.policy.values import as_text

DOUBLE_NEGATIVE = 300
_NUMERIC = ("integer", "number", "quantity")
_NEGATIVE = ("$not", "$notIn", "$notMatches")


def pattern_for(formula: Formula, subject: Location, shapes: Shapes) -> Json:
    """What the value at `subject` fits exactly if the formula holds."""
    branches = {_branch(place, subject) for place in places(formula)}
    if len(branches) == 1 and (name := branches.pop()) is not None:
        return {name: pattern_for(formula, (*subject, name), shapes)}
    if isinstance(formula, Check):
        return _check(formula, shapes.at(subject))
    if isinstance(formula, Some):
        return _items(formula, shapes)
    absent = Check(subject, "DoesNotExist")
    if isinstance(formula, AnyOf) and absent in formula.parts:
        rest = any_of(*(part for part in formula.parts if part != absent))
        return _optional(pattern_for(rest, subject, shapes))
    parts = [pattern_for(part, subject, shapes) for part in _grouped(formula, subject)]
    return _together(parts) if isinstance(formula, AllOf) else {"$anyOf": parts}


def places(formula: Formula) -> list[Location]:
    """The fields and lists that it tests."""
    if isinstance(formula, Check | Some):
        if isinstance(formula, Check):
            return [formula.path]
        items = formula.element.items
        return [items[:-1] if items[-1] == ENTRIES and formula.body == ALWAYS else items]
    return [place for part in formula.parts for place in places(part)]


def awkwardness(pattern: Json, *, negated: bool = False) -> int:
    """How hard it is to read. A negative counts, and one inside another counts for much more."""
    total = len(str(pattern))
    for path, leaf in leaves(pattern):
        negatives = sum(key in _NEGATIVE for key in path) + (path[-1:] == ("$exists",) and leaf is False)
        total += 15 * negatives + DOUBLE_NEGATIVE * max(0, negatives + negated - 1)
        # These also fit what is absent, which under a negative surprises the reader.
        lenient = (place for place, key in enumerate(path) if key in ("$optional", "$every"))
        total += DOUBLE_NEGATIVE * sum(negated or "$not" in path[:place] for place in lenient)
    return total


def unambiguous(pattern: Json) -> Json:
    """For `forbid`, where several fields side by side are easily read as either, and do not load."""
    if not isinstance(pattern, dict) or "$from" in pattern:
        return pattern
    fields = [key for key in pattern if not key.startswith("$")]
    if len(fields) > 1:
        return {"$allOf": [{key: member} for key, member in pattern.items()]}
    return {k: unambiguous(v) if k in (*fields, "$optional") else v for k, v in pattern.items()}


def explicit(pattern: Json, field: str = "") -> Json:
    """For `require`, where `lint` asks a pattern for some container to say which one it means."""
    if isinstance(pattern, list):
        any_name = {"name": {"$exists": True}} if field in CONTAINER_LISTS else {}
        return [any_name | explicit(each) if isinstance(each, dict) else each for each in pattern]
    if not isinstance(pattern, dict) or "$not" in pattern:
        return pattern
    return {key: explicit(member, field if key == "$optional" else key) for key, member in pattern.items()}


def _branch(place: Location, subject: Location) -> str | None:
    """The field of the subject in which the place is. None for the subject itself."""
    name: Segment | None = next(iter(place[len(subject) :]), None)
    if place[: len(subject)] != subject or isinstance(name, Key) or not isinstance(name, str | None):
        raise Declined(f"a pattern on `{spelt(subject)}` cannot also test `{spelt(place)}`")
    if name and name.startswith("$") and name not in (COUNT, ENTRIES):
        raise Declined(f"its key `{name}` would be read as an operator")
    return name


def _grouped(formula: AllOf | AnyOf, subject: Location) -> list[Formula]:
    """Its parts, with those that test the same field joined."""
    groups: dict[object, list[Formula]] = {}
    for part in formula.parts:
        first, *others = {_branch(place, subject) for place in places(part)}
        groups.setdefault(part if others or first is None else first, []).append(part)
    return [(logic.all_of if isinstance(formula, AllOf) else any_of)(*group) for group in groups.values()]


def _together(patterns: Sequence[Json]) -> Json:
    if all(isinstance(each, list) and isinstance(each[0], dict) for each in patterns):
        return [item for each in patterns for item in each]
    if all(map(_is_optional, patterns)):
        return {"$optional": _together([each["$optional"] for each in patterns])}
    if {"$exists": True} in patterns:
        patterns = [each["$optional"] if _is_optional(each) else each for each in patterns]
    joined: JsonObject = {}
    for each in patterns:
        if not isinstance(each, dict) or "$from" in each or "$join" in each:
            return {"$allOf": list(patterns)}
        for key, member in each.items():
            if key in joined and key not in ("$notIn", "$notMatches"):
                return {"$allOf": list(patterns)}
            joined[key] = [*_listed(joined[key]), *_listed(member)] if key in joined else member
    if "$min" in joined or "$max" in joined:
        joined = {key: member for key, member in joined.items() if (key, member) != ("$exists", True)}
    is_exact = joined.keys() == {"$min", "$max"} and joined["$min"] == joined["$max"]
    return joined["$min"] if is_exact and type(joined["$min"]) is int else joined


def _is_optional(pattern: Json) -> bool:
    return isinstance(pattern, dict) and list(pattern) == ["$optional"]


def _optional(pattern: Json) -> Json:
    match pattern:
        case {"$exists": True, "$in": [only], **others} if not others:
            return {"$optional": only}
    return pattern if _is_optional(pattern) else {"$optional": pattern}


def _items(loop: Some, shapes: Shapes) -> Json:
    item = (loop.element,)
    if loop.body == ALWAYS:
        is_known = shapes.type_at(loop.element.items) is not None
        filled = {COUNT: {"$min": 1}}
        return filled if not loop.inverted else {COUNT: 0} if is_known else {"$not": filled}
    found = [pattern_for(loop.body, item, shapes)]
    if not loop.inverted:
        return found
    return min({"$every": pattern_for(negation(loop.body), item, shapes)}, {"$not": found}, key=awkwardness)


def _check(check: Check, slot: Slot) -> Json:
    if check.operator in ORDERINGS:
        return _bounded(check, slot)
    if check.inverted:
        return {"$not": _check(replace(check, inverted=False), slot)}
    if check.operator in ("Exists", "DoesNotExist"):
        return {"$exists": check.operator == "Exists"}
    if check.operator.endswith("Matches"):
        regexes = list(map(written, check.values))
        return {
            "$matches" if check.operator == "Matches" else "$notMatches": regexes
            if len(regexes) > 1
            else regexes[0]
        }
    values = [typed for value in check.values for typed in _typed(value, slot)]
    # To a pattern, an absent field equals the value that Kubernetes stores by leaving it out.
    has_zero = len(check.path) > 1 and any(slot.omits(each) for each in values if type(each) is not dict)
    if check.operator == "NotIn":
        is_plain = len(values) == 1 and (check.is_computed and not _is_list(check.values[0]))
        if slot.schema.type == "boolean" and not check.is_computed and len(values) == 1:
            return not values[0] if slot.omits(not values[0]) else {"$optional": not values[0]}
        refused = {"$not": values[0]} if is_plain else {"$notIn": _operand(values)}
        return {"$optional": refused} if has_zero else refused
    if has_zero:
        return {"$exists": True, "$in": values}
    return values[0] if len(values) == 1 and not _is_list(check.values[0]) else {"$in": _operand(values)}


def _bounded(check: Check, slot: Slot) -> Json:
    own, [bound], known = ORDERINGS[check.operator], check.values, slot.schema.type
    other, step = ("$max", 1) if own == "$min" else ("$min", -1)
    is_strict, is_whole = check.operator in ("Gt", "Lt"), type(bound) is int
    if known in ("integer", "int-or-string") and is_whole:
        inside, outside = {own: bound + step * is_strict}, {other: bound - step * (not is_strict)}
    else:
        inside = {own: written(bound)} | ({"$not": {other: written(bound)}} if is_strict else {})
        outside = {other: written(bound)} if is_strict and not check.is_computed else {}
    if not check.inverted:
        return inside
    if not outside or not (known in _NUMERIC or (known is None and is_whole)):  # it may be no number at all
        return {"$not": inside}
    return outside if check.path[-1] == COUNT else {"$optional": outside}


def _typed(value: Json, slot: Slot) -> list[Json]:
    """A condition compares texts, and a pattern also types. Without a schema, the field may have either."""
    if isinstance(value, Copy) or slot.schema.type == "quantity":
        return [written(value)]
    text = str(as_text(value))
    parsed = int(text) if re.fullmatch("0|-?[1-9][0-9]*", text) else {"true": True, "false": False}.get(text)
    if slot.schema.type == "string":
        return [text]
    if parsed is None or not isinstance(value, str):
        return [value]
    return [parsed] if slot.schema.type in (*_NUMERIC, "boolean") else [parsed, text]


def _is_list(value: Json) -> bool:
    return isinstance(value, Copy) and (... in value.path or bool(value.split) or value.as_type == "json")


def _operand(values: list[Json]) -> Json:
    return values[0] if len(values) == 1 and isinstance(values[0], dict) else values


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]
