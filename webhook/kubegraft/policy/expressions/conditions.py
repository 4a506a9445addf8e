"""The conditions of a `where`."""

import operator
from collections.abc import Callable, Sequence

from kubegraft.core.jsonvalues import Json
from kubegraft.kube import quantities
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Computed, is_computed, parse_computed
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.expressions.regex import Matcher
from kubegraft.policy.models import ConditionModel
from kubegraft.policy.values import as_text, texts_in

#: Each negative operator, and the one that it negates.
NEGATIONS = {"NotIn": "In", "NotMatches": "Matches", "DoesNotExist": "Exists"}
_ONE_BOUND = "{} takes one number or quantity, such as `3` or `512Mi`"


class Condition:
    def __init__(self, path: Path, operator: str, values: Sequence[Json], *, is_bound: bool = False) -> None:
        self.path = path
        self.operator = operator
        #: Those that are written out.
        self.values = [text for value in values if (text := as_text(value)) is not None]
        self.computed = [value for value in values if isinstance(value, Computed)]
        #: Whether `path.segments`, `values` and `accepts` tell the whole story. If not, take `bound` first.
        self.is_plain = not self.computed and not path.keys
        self.is_negated = operator in NEGATIONS
        self._positive = NEGATIONS.get(operator, operator)
        if not is_bound:  # a computed value may give any number of them
            _check_count(self._positive, len(values))
        self._test = _positive_test(self._positive, self.values)

    @property
    def paths(self) -> list[Path]:
        """All that it reads."""
        return [*self.path.reads, *(path for each in self.computed for path in each.paths)]

    def index(self) -> None:
        """At load, once it is checked: a search among looked-up objects need not walk them all."""
        if self.operator == "In":
            self.path.index()
        if self._positive == "In" and self.path.indexed is None:
            for each in self.computed:
                each.index()

    def accepts(self, value: Json) -> bool:
        """Whether it holds for one of the values that its path finds."""
        return (value is not None and self._test(value)) != self.is_negated

    def holds(self, context: EvalContext) -> bool:
        if not self.computed and self.path.indexed is None:
            bound, found = self, self.path.find(context)
        else:
            bound = self.bound(context)
            found = bound.path.find_among(context, bound.values)
        for value in found:  # noqa: SIM110 (a generator takes twice as long)
            if bound.accepts(value):
                return True
        return False

    def bound(self, context: EvalContext) -> "Condition":
        """With its keys and values worked out. They are values, so show only the original."""
        if self.is_plain:
            return self
        path, is_regex = self.path.bound(context), self._positive == "Matches"
        wanted = texts_in(path.find(context)) if path.indexed is None else []
        found = [
            it.evaluate_regex(context) if is_regex else it.evaluate_among(context, wanted)
            for it in self.computed
        ]
        try:
            return Condition(path, self.operator, self.values + texts_in(found), is_bound=True)
        except InvalidValue:  # whose text may quote the value
            needed = "RE2 patterns" if is_regex else "one number or quantity"
            raise StepFailed(f"`{self}` needs {needed}, and found something else") from None

    def __str__(self) -> str:
        return f"{self.path} {self.operator} {', '.join(map(str, (*self.values, *self.computed)))}".rstrip()


def compile_conditions(
    models: Sequence[ConditionModel], diagnostics: Diagnostics, *, has_item: bool
) -> list[Condition]:
    """`diagnostics` points at the `where`."""
    conditions = []
    for index, model in enumerate(models):
        with diagnostics.at(index, "path").catching():
            path = parse_path(model.path, has_item=has_item)
            with (at := diagnostics.at(index, "values")).catching():
                values = [
                    _parse_value(value, at.at(place), has_item) for place, value in enumerate(model.values)
                ]
                conditions.append(Condition(path, model.operator, values))
    return conditions


def _parse_value(value: Json, diagnostics: Diagnostics, has_item: bool) -> Json:
    if is_computed(value):
        return parse_computed(value, diagnostics, has_item=has_item)
    if type(value) is dict:
        diagnostics.add("must be a string, a number, a boolean, a `$from` or a `$join`")
    return value


def _check_count(name: str, count: int) -> None:
    if name == "Exists" and count:
        raise InvalidValue("Exists and DoesNotExist take no values; remove them, or use In or NotIn")
    if name != "Exists" and not count:
        raise InvalidValue("this operator needs at least one value")
    if name in ("Gt", "Lt") and count > 1:
        raise InvalidValue(_ONE_BOUND.format(name))


def _positive_test(name: str, values: list[str]) -> Callable[[Json], bool]:
    if name == "Exists" or not values:
        return lambda _: name == "Exists"
    test = _scalar_test(name, values)
    return lambda value: any(map(test, value)) if type(value) is list else test(value)


def _scalar_test(name: str, values: list[str]) -> Callable[[Json], bool]:
    if name == "In":
        allowed = frozenset(values)
        return lambda value: as_text(value) in allowed
    if name == "Matches":
        matchers = [Matcher(text) for text in values]
        return lambda value: (text := as_text(value)) is not None and any(it.matches(text) for it in matchers)
    if len(values) > 1 or (bound := quantities.billionths(values[0])) is None:
        raise InvalidValue(_ONE_BOUND.format(name))
    compare = operator.gt if name == "Gt" else operator.lt
    return lambda value: (amount := quantities.billionths(value)) is not None and compare(amount, bound)
