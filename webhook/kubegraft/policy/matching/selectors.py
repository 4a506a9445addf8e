"""Label selectors, with the meaning that Kubernetes gives them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.models import SelectorModel

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
KEY = re.compile(rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_NAME}")
LABEL_VALUE = re.compile(f"(?:{_NAME})?")
KEY_RULE = "use up to 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as `example.com/`"
LABEL_VALUE_RULE = "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"


class Requirement(NamedTuple):
    key: str
    values: frozenset[str]  # empty: any value
    negated: bool


class Selector:
    def __init__(self, model: SelectorModel, diagnostics: Diagnostics) -> None:
        self.requirements: list[Requirement] = []
        for key, value in model.match_labels.items():
            self._require(key, "In", [value], diagnostics.at("matchLabels", key))
        for index, each in enumerate(model.match_expressions):
            self._require(each.key, each.operator, each.values, diagnostics.at("matchExpressions", index))

    def matches(self, labels: JsonObject) -> bool:
        return _all_hold(self.requirements, labels)

    def __str__(self) -> str:
        """As a list call takes it."""
        return ",".join(
            f"{key} {'notin' if negated else 'in'} ({','.join(sorted(values))})"
            if values
            else "!" * negated + key
            for key, values, negated in self.requirements
        )

    def _require(self, key: str, operator: str, values: list[str], diagnostics: Diagnostics) -> None:
        if not KEY.fullmatch(key):
            diagnostics.add(f"`{key}` is not a label's key; {KEY_RULE}")
        if not all(map(LABEL_VALUE.fullmatch, values)):
            diagnostics.add(f"no label can have this value; {LABEL_VALUE_RULE}. For a pattern, use `where`")
        if bool(values) != (operator in ("In", "NotIn")):
            diagnostics.add(
                f"{operator} takes no values" if values else f"{operator} needs at least one value"
            )
        self.requirements.append(Requirement(key, frozenset(values), operator in ("NotIn", "DoesNotExist")))


def selects(selector: Json, labels: JsonObject) -> bool:
    """For an object's own selector: a LabelSelector, or a plain map. Raises ValueError for anything else."""
    if type(selector) is dict and all(type(value) is str for value in selector.values()):
        return selector.items() <= labels.items()
    model = msgspec.convert(selector, SelectorModel)
    requirements = (
        Requirement(each.key, frozenset(each.values), each.operator in ("NotIn", "DoesNotExist"))
        for each in model.match_expressions
    )
    return model.match_labels.items() <= labels.items() and _all_hold(requirements, labels)


def _all_hold(requirements: Iterable[Requirement], labels: JsonObject) -> bool:
    for key, values, negated in requirements:
        value = labels.get(key)
        if (type(value) is str and (not values or value in values)) == negated:
            return False
    return True
