"""Turns a JMESPath term into the value that a step writes."""

from collections.abc import Mapping
from dataclasses import replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing, images, terms
from kubegraft.convert.kyverno.functions import literally
from kubegraft.convert.kyverno.terms import Constant, Fallback, Field, Images, Replaced, Term, Text
from kubegraft.convert.locations import Copy, Join
from kubegraft.convert.logic import ALWAYS, negation
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.simplifying import simplified
from kubegraft.convert.steps import Choice
from kubegraft.convert.where import as_conditions
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.values import as_text


def value_of(term: Term, shapes: Shapes) -> Json:
    match term:
        case Constant(value):
            return value
        case Field(path):
            return Copy(path)
        case terms.Listed() | terms.Guarded() if found := comparing.gathered(term, shapes):
            return Copy(found)
        case Fallback():
            return _with_fallback(term, shapes)
        case Images():
            return _text((term,), shapes)
        case Text(parts):
            return _text(parts, shapes)
        case Replaced(Text([subject]) | Fallback(subject, Constant("null"), True), pattern, replacement):
            return value_of(Replaced(subject, pattern, replacement), shapes)
        case Replaced(Field(path), pattern, replacement):
            return Copy(path, None, pattern, replacement)
    raise Declined("no computed value gives this")


def _with_fallback(term: Fallback, shapes: Shapes) -> Json:
    first, otherwise = term.first, term.otherwise
    if isinstance(first, Field) and isinstance(otherwise, Constant):
        own, default = comparing.type_of(first, shapes), otherwise.value
        is_empty = default in ("", [], {}) and own in ("string", "array", "object")
        if term.only_from_null or own in ("integer", "number", "quantity") or is_empty or default is None:
            return Copy(first.path, default)
        if own == "string" and isinstance(default, str):
            return Copy(first.path, default, "^$", literally(default))
    return _choice(term, value_of(first, shapes), value_of(otherwise, shapes), shapes)


def _choice(term: Fallback, first: Json, otherwise: Json, shapes: Shapes) -> Json:
    counts = as_conditions(simplified(comparing.is_kept(term, shapes)), shapes)
    return first if counts == ALWAYS else Choice([(counts, first), (negation(counts), otherwise)])


def _text(parts: tuple[Term, ...], shapes: Shapes) -> Json:
    parts = tuple(inner for part in parts for inner in (part.parts if isinstance(part, Text) else [part]))
    variables = [part for part in parts if not isinstance(part, Constant)]
    if any(comparing.type_of(part, shapes) in ("array", "object") for part in variables):
        raise Declined("it turns a list or a map into text")

    def spell(references: Mapping[Term, str]) -> str:
        return "".join(references[p] if p in variables else literally(_constant_text(p)) for p in parts)

    def with_first(term: Term) -> Json:
        return _text(tuple(term if part is variables[0] else part for part in parts), shapes)

    match variables:
        case []:
            return "".join(map(_constant_text, parts))
        case [Replaced() as only] if len(parts) == 1:
            return value_of(only, shapes)
        case [Field(path) as only] if len(parts) == 1 and shapes.type_at(path) in ("string", "quantity"):
            return value_of(only, shapes)
        case [Fallback(first, otherwise) as either]:
            return _choice(either, with_first(first), with_first(otherwise), shapes)
        case [Field(path) as only] if only in (parts[0], parts[-1]):
            return Copy(path, None, "^" if only == parts[-1] else "$", spell({only: ""}))
        case [Images(path), *_] if all(isinstance(each, Images) and each.path == path for each in variables):
            used = [each.part for each in variables if isinstance(each, Images)]
            return images.rebuilt(path, used, lambda texts: spell({Images(path, p): texts[p] for p in used}))
    pieces = [value_of(part, shapes) if part in variables else _constant_text(part) for part in parts]
    if any(isinstance(piece, Choice) for piece in pieces):
        raise Declined("it makes a text from several values that depend on conditions")
    # Where no schema says that a text is expected, `$as` tells a `$join` from a plain key.
    as_type = None if shapes.is_builtin else "string"
    return Join((), parts=tuple(replace(p, as_type=as_type) if isinstance(p, Copy) else p for p in pieces))


def _constant_text(term: Term) -> str:
    if not isinstance(term, Constant) or (text := as_text(term.value)) is None:
        raise Declined("it turns a list, a map or a null into text")
    return text
