"""The tests at the leaves of a pattern, which compare one value with an operand."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeAlias

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import durations, quantities
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.computed import Computed, Unfilled, computed_in, fill
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.regex import compile_matcher
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.values import as_text, texts_in

#: Takes a value, or None if it is absent.
Test: TypeAlias = Callable[[Json, RuleContext], bool]


def compile_leaf(pattern: patterns.Leaf, slot: Slot) -> Test:
    operand = pattern.operand
    build: Callable[[Json], Test]
    match pattern:
        case patterns.Equal():
            build = lambda found: _one_of([found], slot)  # noqa: E731
        case patterns.OneOf():
            build = lambda found: _one_of(found, slot)  # noqa: E731
        case patterns.Matches():
            build = _matches
        case patterns.Range():
            build = lambda found: _within(found, slot)  # noqa: E731
        case patterns.Exists():
            build = _exists
        case _:
            raise TypeError(pattern)
    if patterns.is_literal(operand):
        return build(operand)
    reads_item = any(path.root == "item" for each in computed_in(operand) for path in each.paths)

    def fits(value: Json, context: RuleContext) -> bool:
        item = context.item if reads_item else None
        if (known := context.operands.get(fits)) is None or known[0] is not item:
            deadline.check()
            try:
                known = context.operands[fits] = item, build(evaluate(pattern, context))
            except InvalidValue as error:
                sources = ", ".join(f"`{each}`" for each in computed_in(operand, with_else=False))
                raise StepFailed(f"{sources} must give {error}") from None
        test: Test = known[1]
        return test(value, context)

    def is_among(value: Json, context: RuleContext) -> bool:
        if value is not None and not is_indexable(value):
            return fits(value, context)
        # An absent value equals only a zero value.
        texts = texts_in(["", 0, False] if value is None else value)
        return build(evaluate(pattern, context, among=texts))(value, context)

    is_indexed = any(path.indexed is not None for each in computed_in(operand) for path in each.paths)
    return (
        is_among if is_indexed and slot.schema.type in ("string", "integer", "int-or-string", None) else fits
    )


def is_indexable(value: Json) -> bool:
    """Whether its text finds all that equals it. An absent field may equal a zero value, and has no text."""
    return bool(value) and as_text(value) is not None


def evaluate(pattern: patterns.Leaf, context: RuleContext, among: Sequence[str] | None = None) -> Json:
    """Its operand, with None for what finds nothing. In a list, a computed list gives its items too.

    With `among`, a looked-up list may leave out all but those texts.
    """

    def value_of(operand: Json) -> Json:
        if isinstance(operand, Computed) and among is not None:
            return operand.evaluate_among(context, among)
        if isinstance(operand, Computed) and isinstance(pattern, patterns.Matches):
            return operand.evaluate_regex(context)
        try:
            return fill(operand, lambda each: each.read(context))
        except Unfilled:
            return None

    if isinstance(pattern, patterns.Range):
        return {key: value_of(bound) for key, bound in pattern.operand.items()}
    if type(pattern.operand) is not list:
        return value_of(pattern.operand)
    found = [(value_of(each), isinstance(each, Computed)) for each in pattern.operand]
    return [
        each for value, spread in found for each in (value if spread and type(value) is list else [value])
    ]


def _one_of(values: list[Json], slot: Slot) -> Test:
    values = [each for each in values if each is not None]
    if_absent = any(map(slot.omits, values))
    if len(values) == 1 and type(only := values[0]) is bool:
        return lambda value, _: if_absent if value is None else value is only
    texts = frozenset(each for each in values if type(each) is str)
    if slot.schema.type == "string":
        return lambda value, _: value in texts if type(value) is str else value is None and if_absent
    stored = frozenset(_as_stored(each, slot) for each in values)
    return lambda value, _: if_absent if value is None else _as_stored(value, slot) in stored


def _as_stored(value: Json, slot: Slot) -> object:
    """Hashable, and equal for values that the API server stores alike."""
    if type(value) is dict:
        members = ((key, each, slot.child(key)) for key, each in value.items() if each is not None)
        return frozenset((key, _as_stored(each, at)) for key, each, at in members if not at.omits(each))
    if type(value) is list:
        return tuple(_as_stored(each, slot.item) for each in value)
    if slot.schema.type == "quantity" and (amount := quantities.parse(value)) is not None:
        return amount
    return b"true" if value is True else b"false" if value is False else value  # to Python, true is 1


def _matches(texts: list[Json]) -> Test:
    try:
        regexes = [compile_matcher(_text(each)) for each in texts if each is not None]
    except InvalidValue:  # whose text may quote a value
        raise InvalidValue("RE2 patterns") from None

    def fits(value: Json, context: RuleContext) -> bool:
        if (text := value if type(value) is str else as_text(value)) is None:
            return False
        data = text.encode()
        for fullmatch in regexes:
            deadline.check()
            if fullmatch(data):
                return True
        return False

    return fits


def _text(value: Json) -> str:
    if (text := as_text(value)) is None:
        raise InvalidValue
    return text


def _exists(wanted: Json) -> Test:
    if wanted is not None and type(wanted) is not bool:
        raise InvalidValue("true or false")
    return lambda value, _: (value is not None) is wanted


def _within(bounds: JsonObject, slot: Slot) -> Test:
    margins = [margin_to(key, bound, slot) for key, bound in bounds.items()]

    def fits(value: Json, context: RuleContext) -> bool:
        for margin_of in margins:  # noqa: SIM110
            if (margin := margin_of(value)) is None or margin < 0:
                return False
        return True

    return fits


def margin_to(key: str, bound: Json, slot: Slot) -> Callable[[Json], Fraction | int | None]:
    """How far a value is inside a `$min` or `$max`, in billionths. None if the two cannot be compared.

    `5m` is both a quantity and a duration. Outside a quantity's field, it is what the other side is.
    """
    amount = quantities.billionths(bound)
    seconds = None if slot.schema.type == "quantity" else durations.parse(bound)
    if bound is not None and amount is None and seconds is None:
        raise InvalidValue("a number, a quantity or a duration")
    sign = 1 if key == "$min" else -1

    def margin(value: Json) -> Fraction | int | None:
        if seconds is not None and (duration := durations.parse(value)) is not None:
            return (duration - seconds) * sign * quantities.BILLION
        found = quantities.billionths(value)
        return None if amount is None or found is None else (found - amount) * sign

    return margin
