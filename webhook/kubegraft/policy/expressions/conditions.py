"""The conditions of a `where`."""

import operator
from collections.abc import Callable, Sequence

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json
from kubegraft.kube import quantities
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.expressions.regex import compile_pattern
from kubegraft.policy.models import ConditionModel
from kubegraft.policy.values import as_text

#: Each negative operator, and the one that it negates.
NEGATIONS = {"NotIn": "In", "NotMatches": "Matches", "DoesNotExist": "Exists"}


class Condition:
    def __init__(self, path: Path, operator: str, values: Sequence[Json]) -> None:
        self.path = path
        self.operator = operator
        self.values = [text for value in values if (text := as_text(value)) is not None]
        self.is_negated = operator in NEGATIONS
        self._test = _positive_test(NEGATIONS.get(operator, operator), self.values)

    def accepts(self, value: Json) -> bool:
        """Whether it holds for one of the values that its path finds."""
        return (value is not None and self._test(value)) != self.is_negated

    def holds(self, context: EvalContext) -> bool:
        return any(map(self.accepts, self.path.find(context)))

    def __str__(self) -> str:
        return f"{self.path} {self.operator} {', '.join(self.values)}".rstrip()


def compile_conditions(
    models: Sequence[ConditionModel], diagnostics: Diagnostics, *, has_item: bool
) -> list[Condition]:
    """`diagnostics` points at the `where`."""
    conditions = []
    for index, model in enumerate(models):
        with diagnostics.at(index, "path").catching():
            path = parse_path(model.path, has_item=has_item)
            with diagnostics.at(index, "values").catching():
                conditions.append(Condition(path, model.operator, model.values))
    return conditions


def parse_path(text: str, *, has_item: bool) -> Path:
    path = Path(text)
    if path.root == "item" and not has_item:
        raise InvalidValue("`item` exists only in a step that has `each`; to test every item, use `[*]`")
    return path


def _positive_test(name: str, values: list[str]) -> Callable[[Json], bool]:
    if name == "Exists":
        if values:
            raise InvalidValue("Exists and DoesNotExist take no values; remove them, or use In or NotIn")
        return lambda _: True
    if not values:
        raise InvalidValue("this operator needs at least one value")
    test = _scalar_test(name, values)
    return lambda value: any(map(test, value)) if type(value) is list else test(value)


def _scalar_test(name: str, values: list[str]) -> Callable[[Json], bool]:
    if name == "In":
        allowed = frozenset(values)
        return lambda value: as_text(value) in allowed
    if name == "Matches":
        patterns = [compile_pattern(text) for text in values]

        def matches(value: Json) -> bool:
            deadline.check()
            text = as_text(value)
            return text is not None and any(pattern.fullmatch(text.encode()) for pattern in patterns)

        return matches
    if len(values) > 1 or (bound := quantities.parse(values[0])) is None:
        raise InvalidValue(f"{name} takes one number or quantity, such as `3` or `512Mi`")
    compare = operator.gt if name == "Gt" else operator.lt
    return lambda value: (amount := quantities.parse(value)) is not None and compare(amount, bound)
