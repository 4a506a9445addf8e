"""A converted rule, and the specs of the policies that say it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubegraft.convert.declining import Declined
from kubegraft.convert.logic import (
    ALWAYS,
    Check,
    Formula,
    all_of,
    alternatives,
    checks_in,
    conjuncts,
    negation,
    rewritten,
    truth,
)
from kubegraft.convert.steps import Step
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.policy.models import CriteriaModel

OPERATION = ("request", "operation")
WRITES = ["CREATE", "UPDATE"]

_FIELD_ORDER = [field.alias for field in CriteriaModel.model_fields.values()]


class Criteria(NamedTuple):
    """A `match` or an entry of `exclude`."""

    fields: JsonObject
    condition: Formula = ALWAYS


@dataclass(frozen=True)
class Rule:
    #: It applies if any of these selects the request.
    matches: Sequence[Criteria]
    excludes: Sequence[Criteria]
    steps: Sequence[Step]

    def specs(self) -> list[JsonObject]:
        """One spec for each side of an `or`. They have the same steps, so it is harmless if several match."""
        steps = [written for step in self.steps for written in step.written()]
        excludes = [
            _written(entry.fields, checks)
            for entry in self.excludes
            for checks in alternatives(entry.condition)
        ]
        specs = [
            {"match": match, **({"exclude": exclude} if (exclude := excludes + more) else {}), "steps": steps}
            for criteria in self.matches
            for match, more in _selections(criteria)
        ]
        if not steps or not specs or {} in excludes:
            raise Declined("it never changes an object that is being created or updated")
        return specs


class Converted(NamedTuple):
    """A policy that still needs a name of its own."""

    #: The names that would suit it, best first.
    names: Sequence[str]
    spec: JsonObject
    comment: str


class LeftOut(NamedTuple):
    document: Document
    #: Where the rule is in its document.
    path: tuple[str | int, ...]
    title: str
    reason: str


def _selections(criteria: Criteria) -> Iterator[tuple[JsonObject, list[JsonObject]]]:
    """Each is a `match`, with the entries of `exclude` that say the rest of the condition."""
    operations, condition = _split_operations(criteria)
    if not operations:
        return
    fields = criteria.fields | {"operations": None if operations == WRITES else operations}
    plain, exclusions = [], []
    for part in conjuncts(condition):
        if (entries := _as_exclusions(part)) is None:
            plain.append(part)
        else:
            exclusions += entries
    for checks in alternatives(all_of(*plain)):
        inverted = [[check] for each in checks if each.inverted for check in checks_in(negation(each))]
        match = _written(fields, [check for check in checks if not check.inverted])
        yield match, [_written({}, entry) for entry in exclusions + inverted]


def _as_exclusions(formula: Formula) -> list[list[Check]] | None:
    """Rewrites `a or b` as an `exclude` of `not a and not b`. None if a part cannot be negated."""
    if isinstance(formula, Check) or any(check.inverted for check in checks_in(negation(formula))):
        return None
    return alternatives(negation(formula))


def _split_operations(criteria: Criteria) -> tuple[list[str], Formula]:
    def given(operation: str) -> Formula:
        return rewritten(
            criteria.condition,
            lambda check: truth(check.accepts(operation)) if check.path == OPERATION else check,
        )

    wanted = criteria.fields.get("operations") or WRITES
    conditions = {each: given(each) for each in WRITES if each in wanted and alternatives(given(each))}
    distinct = set(conditions.values())
    return list(conditions), distinct.pop() if len(distinct) == 1 else criteria.condition


def _written(fields: JsonObject, checks: Sequence[Check]) -> JsonObject:
    fields = fields | {"where": [check.written() for check in checks] or None}
    return {name: fields[name] for name in _FIELD_ORDER if name and fields.get(name) is not None}
