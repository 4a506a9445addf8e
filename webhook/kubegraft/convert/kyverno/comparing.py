"""Turns tests of a JMESPath term, such as equality or truth, into formulas about the request."""

import itertools
import re
from collections.abc import Callable, Sequence

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import images, terms
from kubegraft.convert.kyverno.terms import Branch, Constant, Fallback, Field, Length, Listed, Term, Text
from kubegraft.convert.locations import COUNT, ENTRIES, OBJECT, Copy, Element, Join, Location, rerooted
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, all_of, any_of, matching, negation, truth
from kubegraft.convert.shapes import Shapes, absolute
from kubegraft.convert.simplifying import implies, simplified
from kubegraft.core import jsonvalues
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.values import as_text

MIRRORED = {"Gt": "Lt", "Lt": "Gt", "Ge": "Le", "Le": "Ge"}
_NULL = Constant(None)
_PLURAL = re.compile(r".*[^sul]s|.*[a-z]{2}ls")
#: A value that a field of this type could equal, or a wildcard.
_SPELLINGS = {"integer": r"^-?\d+$|[*?]", "quantity": r"^[-+.]?\d|[*?]", "boolean": "^(true|false)$|[*?]"}
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def type_of(term: Term, shapes: Shapes) -> str | None:
    match term:
        case Constant(value):
            return _TYPES.get(type(value))
        case Field(path):
            return shapes.type_at(path)
        case Fallback(first, Constant(list())):
            return type_of(first, shapes) or "array"
        case Fallback(first) | terms.Guarded(_, first):
            return type_of(first, shapes)
        case Listed() | terms.Split(_, _, None):
            return "array"
    return "boolean" if isinstance(term, terms.Truth) else "integer" if isinstance(term, Length) else "string"


def is_list(term: Term, shapes: Shapes) -> bool:
    """Where there is no schema, a field with a plural name is taken for a list."""
    if (known := type_of(term, shapes)) is not None:
        return known == "array"
    if isinstance(term, Fallback):
        return is_list(term.first, shapes)
    path = term.path if isinstance(term, Field) else ("",)
    return "metadata" not in path and bool(_PLURAL.fullmatch(str(path[-1])))


def cases(term: Term, shapes: Shapes) -> list[tuple[Formula, Term]]:
    """The terms without `||` that it may come to, each with the condition under which it does."""
    match term:
        case Fallback(first, otherwise):
            options = [(kept := is_kept(term, shapes), first), (negation(kept), otherwise)]
        case terms.Guarded(condition, inner):
            options = [(condition, inner), (negation(condition), _NULL)]
        case Text(parts):
            choices = itertools.product(*(cases(part, shapes) for part in parts))
            return [(all_of(*(c for c, _ in choice)), _text([t for _, t in choice])) for choice in choices]
        case _:
            return [(ALWAYS, term)]
    found = ((all_of(when, inner), each) for when, option in options for inner, each in cases(option, shapes))
    return [(when, each) for when, each in found if when != NEVER]


def in_each_case(term: Term, test: Callable[[Term], Formula], shapes: Shapes) -> Formula:
    return any_of(*(all_of(when, test(each)) for when, each in cases(term, shapes)))


def is_kept(term: Fallback, shapes: Shapes) -> Formula:
    """Whether it comes to its first term."""
    return (is_there if term.only_from_null else is_truthy)(term.first, shapes)


def branches(term: Term, shapes: Shapes, *, surely_list: bool = False) -> list[Branch]:
    """The items of a list. Any other value is its own only item, and null has none."""
    match term:
        case Listed(found):
            return list(found)
        case Constant(value):
            items = value if isinstance(value, list) else [] if value is None else [value]
            return [Branch((), ALWAYS, Constant(item)) for item in items]
        case Field(path) if surely_list or is_list(term, shapes):
            return [Branch((Element(path),), ALWAYS, Field((Element(path),)))]
        case terms.Guarded(condition, inner):
            return _under(condition, branches(inner, shapes, surely_list=surely_list))
        case Fallback(first, otherwise) if surely_list or is_list(term, shapes):
            is_scalar = isinstance(otherwise, Constant) and not surely_list
            rest = branches(otherwise, shapes, surely_list=not is_scalar)
            return branches(first, shapes, surely_list=True) + _under(negation(is_kept(term, shapes)), rest)
        case terms.Split(_, _, None):
            raise Declined("a list that is made from a text can only be the `value` of a condition")
    return [Branch((), is_there(term, shapes), term)]


def for_each_choice(branch: Branch, body: Formula) -> Formula:
    """Whether the body holds for some choice of the branch's elements."""
    formula = all_of(branch.condition, body)
    for element in reversed(branch.elements):
        formula = logic.some(element, formula)
    return formula


def for_some(term: Term, test: Callable[[Term], Formula], shapes: Shapes) -> Formula:
    return any_of(*(for_each_choice(each, test(each.value)) for each in branches(term, shapes)))


def marked(branch: Branch, mark: str) -> Branch:
    """With elements that differ from those of any other loop over the same lists."""
    for place in range(len(branch.elements)):
        branch = rerooted(branch, element := branch.elements[place], (Element(element.items, mark),))
    return branch


def gathered(term: Term, shapes: Shapes) -> Location | None:
    """A path with `[*]` that finds just the items of this list, if there is one."""
    match branches(term, shapes):
        case [Branch((first, *_) as elements, condition, Field(path))] if path[0] == elements[-1]:
            whole = absolute(path, ())[len(absolute((first,), ())) :]
            is_there = all_of(Check(path, "Exists"), *(Check(each.items, "Exists") for each in elements))
            if ENTRIES not in whole + first.items and implies(is_there, simplified(condition)):
                return (*first.items, EVERY, *whole)
    return None


def is_there(term: Term, shapes: Shapes) -> Formula:
    match term:
        case Constant(value):
            return truth(value is not None)
        case Field(path):
            return shapes.exists(path)
        case terms.Guarded(condition, inner):
            return all_of(condition, is_there(inner, shapes))
        case Fallback(_, otherwise):
            return any_of(is_kept(term, shapes), is_there(otherwise, shapes))
        case terms.Split(subject, separator, int(index)):
            return satisfies(subject, "Matches", [f"(.*{logic.quoted(separator)}){{{index}}}.*"], shapes)
    return ALWAYS


def is_truthy(term: Term, shapes: Shapes) -> Formula:
    """In JMESPath, a value is true unless it is absent, false or empty."""
    match term:
        case Constant(value):
            return truth(bool(value) or type(value) in (int, float))
        case terms.Truth(formula):
            return formula
        case Fallback(first, otherwise, only_from_null=False):
            return any_of(is_truthy(first, shapes), is_truthy(otherwise, shapes))
        case Fallback() | terms.Guarded():
            return in_each_case(term, lambda each: is_truthy(each, shapes), shapes)
        case Listed():
            return for_some(term, lambda _: ALWAYS, shapes)
        case Field(path):
            return _has_content(path, shapes)
    is_text = type_of(term, shapes) == "string"
    return negation(satisfies(term, "In", [""], shapes)) if is_text else ALWAYS


def satisfies(term: Term, operator: str, values: Sequence[Json], shapes: Shapes) -> Formula:
    """The operator is In, Like (with wildcards), Matches or an ordering. Null satisfies none."""

    def at(path: Location) -> Formula:
        if operator == "Like":
            return logic.like(path, values)
        return matching(path, *values) if operator == "Matches" else Check(path, operator, tuple(values))

    def passes(value: Json) -> bool:
        return logic.given(at(OBJECT), OBJECT, value) == ALWAYS

    is_exact = operator in ("In", "Like")
    globs = [str(as_text(value)) for value in values] if is_exact else []
    match term:
        case _ if not values:
            return NEVER
        case Constant(value):
            return truth(not isinstance(value, list | dict) and passes(value))
        case Field(path):
            own = shapes.type_at(path)
            if is_exact and own in _SPELLINGS:
                values = [each for each in values if re.search(_SPELLINGS[own], str(as_text(each)))]
            return at(path) if values and own not in ("array", "object") else NEVER
        case Listed():
            return NEVER
        case Text([subject]) if type_of(subject, shapes) not in ("array", "object"):
            return satisfies(subject, operator, values, shapes)
        case terms.Truth(formula):
            return any_of(formula if passes(True) else NEVER, negation(formula) if passes(False) else NEVER)
        case Length(subject) if operator != "Matches":
            return any_of(*(_has_length(subject, operator, value, shapes) for value in values))
        case terms.Images(path, part) if is_exact:
            return any_of(*(images.part_is(path, part, glob) for glob in globs))
        case terms.Cased(subject, is_upper) if is_exact:
            cased = (glob for glob in globs if glob == (glob.upper() if is_upper else glob.lower()))
            return satisfies(subject, "Matches", [f"(?i){logic.as_pattern(glob)}" for glob in cased], shapes)
        case terms.Split(subject, separator, int(index)) if is_exact and len(separator) == 1:
            mark, other = logic.quoted(separator), f"[^{logic.quoted(separator)}]"
            start, end = f"{other}*{mark}" * index, f"({mark}.*)?"
            found = [start + logic.as_pattern(glob, other) + end for glob in globs if separator not in glob]
            return satisfies(subject, "Matches", found, shapes)
    if cases(term, shapes) == [(ALWAYS, term)]:
        raise Declined("a condition cannot test a computed value")
    return in_each_case(term, lambda each: satisfies(each, operator, values, shapes), shapes)


def same(first: Term, second: Term, shapes: Shapes) -> Formula:
    """JMESPath's `==`, to which null equals null."""
    neither = all_of(negation(is_there(first, shapes)), negation(is_there(second, shapes)))
    return any_of(neither, related(first, "In", second, shapes))


def related(first: Term, operator: str, second: Term, shapes: Shapes) -> Formula:
    """The operator is In or Like, for equality, or an ordering. Null is related to nothing."""
    match first, second:
        case Fallback(one, Constant("")), Fallback(other, Constant("")) if operator not in logic.ORDERINGS:
            neither = negation(any_of(is_truthy(one, shapes), is_truthy(other, shapes)))
            return any_of(neither, related(one, operator, other, shapes))
    pairs = itertools.product(cases(first, shapes), cases(second, shapes))
    return any_of(*(all_of(a, b, _related(one, operator, other, shapes)) for (a, one), (b, other) in pairs))


def operand(term: Term, shapes: Shapes) -> Json:
    """The computed value for a term without `||`."""
    match term:
        case Field(path) | Text([Field(path)]):
            return Copy(path)
        case terms.Replaced(Field(path), pattern, replacement):
            return Copy(path, None, pattern, replacement)
        case Constant(value) if as_text(value) is not None:
            return as_text(value)
        case Text(parts):
            return Join((), parts=tuple(operand(part, shapes) for part in parts))
    raise Declined("a condition cannot compare a field with this computed value")


def _related(first: Term, operator: str, second: Term, shapes: Shapes) -> Formula:
    if _NULL in (first, second):
        return NEVER
    if isinstance(second, Constant):
        return _with_constant(first, operator, second.value, shapes)
    if isinstance(first, Length) and isinstance(second, Length):
        return _lengths(first.subject, operator, second.subject, shapes)
    if _depth(second) > _depth(first):  # a computed value cannot read an item that only the pattern names
        return _related(second, MIRRORED.get(operator, "In"), first, shapes)
    if not isinstance(first, Field) or isinstance(second, Listed):
        raise Declined("a condition cannot compare two computed values")
    value = operand(second, shapes)
    if operator == "Like" and isinstance(value, Join) and any(map(logic.has_wildcard, value.parts)):
        parts = tuple(logic.as_pattern(part) if isinstance(part, str) else part for part in value.parts)
        return Check(first.path, "Matches", (Join((), parts=parts),))
    return Check(first.path, operator if operator in logic.ORDERINGS else "In", (value,))


def _with_constant(term: Term, operator: str, value: Json, shapes: Shapes) -> Formula:
    own = type_of(term, shapes)
    if isinstance(term, Constant) and operator == "In":
        return truth(jsonvalues.same(term.value, value))
    if value in ([], {}) and operator not in logic.ORDERINGS:
        is_alike = own in (None, _TYPES[type(value)])
        return all_of(truth(is_alike), is_there(term, shapes), negation(is_truthy(term, shapes)))
    if isinstance(value, list | dict) and own in ("string", "boolean", "integer"):
        return NEVER
    if isinstance(value, list | dict):
        raise Declined("a condition cannot compare whole lists or maps")
    is_mixed = own in ("boolean", "string", "integer") and (own == "boolean") != isinstance(value, bool)
    if is_mixed or (own == "string" and operator not in logic.ORDERINGS and not isinstance(value, str)):
        if isinstance(term, Field) and operator == "Like":
            raise Declined(f"it compares a {own} field with `{as_text(value)}`, which never equals it")
        return NEVER
    return satisfies(term, operator, [value], shapes)


def _depth(term: Term) -> tuple[int, int]:
    """The greater, the better it is as the tested side of a comparison."""
    if not isinstance(term, Field):
        return (-1 if isinstance(term, Constant) else 0), 0
    root = term.path[0]
    rank = 4 - bool(root.mark) if isinstance(root, Element) else {"item": 3, "object": 2}.get(str(root), 1)
    return rank, len(absolute((root,), ()))


def _text(parts: list[Term]) -> Term:
    texts = ["null" if part == _NULL else as_text(part.value) for part in parts if isinstance(part, Constant)]
    if len(texts) < len(parts) or None in texts:
        return Text(tuple(parts))
    return Constant("".join(map(str, texts)))


def _under(condition: Formula, found: list[Branch]) -> list[Branch]:
    return [Branch(each.elements, all_of(condition, each.condition), each.value) for each in found]


def _has_content(path: Location, shapes: Shapes) -> Formula:
    schema = shapes.at(path).schema
    if path[0] == "request" and shapes.exists(path) == ALWAYS and path[-1] != "namespace":
        return ALWAYS
    has_text, has_items = matching(path, ".+"), logic.some(Element(path), ALWAYS)
    by_type = {
        "string": has_text,
        "boolean": Check(path, "In", (True,)),
        "array": has_items,
        "object": Check(path, "Exists") if schema.required else logic.some(Element((*path, ENTRIES)), ALWAYS),
        None: all_of(any_of(has_text, has_items), Check(path, "NotIn", (False,))),
    }
    return by_type.get(schema.type, Check(path, "Exists"))


def _has_length(term: Term, operator: str, bound: Json, shapes: Shapes) -> Formula:
    if not re.fullmatch("-?[0-9]{1,9}", text := str(as_text(bound))):
        raise Declined(f"it compares a length with `{text}`")
    if operator not in logic.ORDERINGS:
        return all_of(*(_has_length(term, side, bound, shapes) for side in ("Ge", "Le")))
    is_longer = _is_longer(term, int(text) - (operator in ("Ge", "Lt")), shapes)
    return is_longer if operator.startswith("G") else negation(is_longer)


def _is_longer(term: Term, count: int, shapes: Shapes) -> Formula:
    match term:
        case _ if count <= 0:
            return ALWAYS if count < 0 else is_truthy(term, shapes)
        case Constant(value):
            return truth(isinstance(value, str | list | dict) and len(value) > count)
        case Fallback(first, otherwise) if _is_longer(otherwise, count, shapes) == NEVER:
            return _is_longer(first, count, shapes)
        case _ if type_of(term, shapes) == "string":
            return satisfies(term, "Matches", [f".{{{count + 1},}}"], shapes)
        case Field(path) if shapes.type_at(path) or is_list(term, shapes):
            return Check((*path, COUNT), "Gt", (count,))
    match branches(term, shapes, surely_list=True):
        case [Branch([entry], kept, Field((_, "key")))] if not logic.reads(kept, entry):
            return Check((*entry.items[:-1], COUNT), "Gt", (count,))
    if isinstance(term, Field) or not (found := gathered(term, shapes)):
        raise Declined("a pattern can count a whole list, and not the items that pass a filter")
    return Check((*(found[:-1] if found.index(EVERY) == len(found) - 1 else found), COUNT), "Gt", (count,))


def _lengths(first: Term, operator: str, second: Term, shapes: Shapes) -> Formula:
    """Of two filters on one list, the stricter gives fewer items if it drops one that the other keeps."""
    ones, others = (branches(each, shapes, surely_list=True) for each in (first, second))
    ones, others = ([each for each in side if each.elements] for side in (ones, others))
    if [each.elements for each in ones] == [each.elements for each in others]:
        for wide, narrow, relation in (ones, others, operator), (others, ones, MIRRORED.get(operator, "In")):
            pairs = list(zip(wide, narrow, strict=True))
            if all(simplified(all_of(b.condition, negation(a.condition))) == NEVER for a, b in pairs):
                more = any_of(*(for_each_choice(a, negation(b.condition)) for a, b in pairs))
                return {"Gt": more, "Ge": ALWAYS, "Lt": NEVER}.get(relation, negation(more))
    raise Declined("it compares the lengths of two unrelated lists")
