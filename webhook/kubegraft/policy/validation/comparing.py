"""The tests at the leaves of a pattern, which compare one value with an operand."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import durations, quantities
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.computed import Computed, computed_in, evaluated
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.regex import Matcher
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.values import as_text, texts_in


class Test:
    @abstractmethod
    def fits(self, value: Json, context: RuleContext) -> bool:
        """The value is None if it is absent."""


def compile_leaf(pattern: patterns.Leaf, slot: Slot) -> Test:
    if patterns.is_literal(pattern.operand):
        return _against(pattern.operand, pattern, slot)
    return _Computed(pattern, slot)


def _against(operand: Json, pattern: patterns.Leaf, slot: Slot) -> Test:
    """`operand` is the pattern's own, with any computed values worked out."""
    if isinstance(pattern, patterns.Range):
        return _Within(operand, slot)
    if isinstance(pattern, patterns.Matches):
        return _Matches(operand)
    if isinstance(pattern, patterns.Exists):
        return _Exists(operand)
    return _OneOf(operand if isinstance(pattern, patterns.OneOf) else [operand], slot)


class _Computed(Test):
    def __init__(self, pattern: patterns.Leaf, slot: Slot) -> None:
        self._pattern, self._slot = pattern, slot
        paths = [path for each in computed_in(pattern.operand) for path in each.paths]
        self._reads_item = any(path.root == "item" for path in paths)
        has_text = slot.schema.type in ("string", "integer", "int-or-string", None)
        self._is_indexed = has_text and any(path.indexed is not None for path in paths)

    def fits(self, value: Json, context: RuleContext) -> bool:
        pattern, slot = self._pattern, self._slot
        if self._is_indexed and (value is None or is_indexable(value)):
            # An absent value equals only a zero value.
            texts = texts_in(["", 0, False] if value is None else value)
            return _against(evaluate(pattern, context, among=texts), pattern, slot).fits(value, context)
        item = context.item if self._reads_item else None
        if (known := context.operands.get(self)) is None or known[0] is not item:
            deadline.check()
            try:
                known = context.operands[self] = item, _against(evaluate(pattern, context), pattern, slot)
            except InvalidValue as error:
                sources = ", ".join(f"`{each}`" for each in computed_in(pattern.operand, with_else=False))
                raise StepFailed(f"{sources} must give {error}") from None
        test: Test = known[1]
        return test.fits(value, context)


def is_indexable(value: Json) -> bool:
    """Whether its text finds all that equals it. An absent field may equal a zero value, and has no text."""
    return bool(value) and as_text(value) is not None


def evaluate(pattern: patterns.Leaf, context: RuleContext, among: Sequence[str] | None = None) -> Json:
    """Its operand, with None for what finds nothing. In a list, a computed list gives its items too.

    With `among`, a looked-up list may leave out all but those texts.
    """
    operand = pattern.operand
    if isinstance(pattern, patterns.Range):
        return {key: _value_of(bound, pattern, context, among) for key, bound in operand.items()}
    if type(operand) is not list:
        return _value_of(operand, pattern, context, among)
    values: list[Json] = []
    for each in operand:
        value = _value_of(each, pattern, context, among)
        values += value if type(value) is list and isinstance(each, Computed) else [value]
    return values


def _value_of(operand: Json, of: patterns.Leaf, context: RuleContext, among: Sequence[str] | None) -> Json:
    if not isinstance(operand, Computed):
        return evaluated(operand, context)
    if among is not None:
        return operand.evaluate_among(context, among)
    return operand.evaluate_regex(context) if isinstance(of, patterns.Matches) else operand.evaluate(context)


class _OneOf(Test):
    def __init__(self, values: list[Json], slot: Slot) -> None:
        values = [each for each in values if each is not None]
        self._slot = slot
        self._if_absent = any(slot.omits(each) for each in values)
        self._flag = values[0] if len(values) == 1 and type(values[0]) is bool else None
        self._is_text = slot.schema.type == "string"
        self._stored = {_as_stored(each, slot) for each in values}

    def fits(self, value: Json, context: RuleContext) -> bool:
        if value is None:
            return self._if_absent
        if self._flag is not None:
            return value is self._flag
        if self._is_text:
            return type(value) is str and value in self._stored
        return _as_stored(value, self._slot) in self._stored


def _as_stored(value: Json, slot: Slot) -> object:
    """Hashable, and equal for values that the API server stores alike."""
    if type(value) is dict:
        members = [(key, each, slot.child(key)) for key, each in value.items() if each is not None]
        return frozenset([(key, _as_stored(each, at)) for key, each, at in members if not at.omits(each)])
    if type(value) is list:
        return tuple([_as_stored(each, slot.item) for each in value])
    if slot.schema.type == "quantity" and (amount := quantities.billionths(value)) is not None:
        return amount
    return b"true" if value is True else b"false" if value is False else value  # to Python, true is 1


class _Matches(Test):
    def __init__(self, texts: list[Json]) -> None:
        try:
            self._matchers = [Matcher(_text(each)) for each in texts if each is not None]
        except InvalidValue:  # whose text may quote a value
            raise InvalidValue("RE2 patterns") from None

    def fits(self, value: Json, context: RuleContext) -> bool:
        if (text := as_text(value)) is not None:
            for matcher in self._matchers:
                if matcher.matches(text):
                    return True
        return False


def _text(value: Json) -> str:
    if (text := as_text(value)) is None:
        raise InvalidValue
    return text


class _Exists(Test):
    def __init__(self, wanted: Json) -> None:
        if wanted is not None and type(wanted) is not bool:
            raise InvalidValue("true or false")
        self._wanted: bool | None = wanted

    def fits(self, value: Json, context: RuleContext) -> bool:
        return (value is not None) is self._wanted


class _Within(Test):
    def __init__(self, bounds: JsonObject, slot: Slot) -> None:
        self._bounds = [Bound(key, bound, slot) for key, bound in bounds.items()]

    def fits(self, value: Json, context: RuleContext) -> bool:
        for bound in self._bounds:  # noqa: SIM110
            if (margin := bound.margin(value)) is None or margin < 0:
                return False
        return True


class Bound:
    """A `$min` or a `$max`.

    `5m` is both a quantity and a duration. Outside a quantity's field, it is what the other side is.
    """

    def __init__(self, key: str, bound: Json, slot: Slot) -> None:
        self._amount = quantities.billionths(bound)
        self._seconds = None if slot.schema.type == "quantity" else durations.parse(bound)
        if bound is not None and self._amount is None and self._seconds is None:
            raise InvalidValue("a number, a quantity or a duration")
        self._sign = 1 if key == "$min" else -1

    def margin(self, value: Json) -> Fraction | int | None:
        """How far the value is inside, in billionths. None if the two cannot be compared."""
        if self._seconds is not None and (duration := durations.parse(value)) is not None:
            return (duration - self._seconds) * self._sign * quantities.BILLION
        found = quantities.billionths(value)
        return None if self._amount is None or found is None else (found - self._amount) * self._sign
