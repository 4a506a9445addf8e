"""Label selectors, with the meaning that Kubernetes gives them."""

import re
from typing import NamedTuple

from kubegraft.core.jsonvalues import JsonObject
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
        for key, values, negated in self.requirements:
            value = labels.get(key)
            if (type(value) is str and (not values or value in values)) == negated:
                return False
        return True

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
