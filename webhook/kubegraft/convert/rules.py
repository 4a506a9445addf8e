"""A converted rule, and the specs of the policies that say it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, alternatives, checks_in, given, negation
from kubegraft.convert.steps import Step
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.policy.models import CriteriaModel

OPERATION = ("request", "operation")
WRITES = ["CREATE", "UPDATE"]
OPERATIONS = [*WRITES, "DELETE"]

_FIELD_ORDER = CriteriaModel.__struct_encode_fields__


class Criteria(NamedTuple):
    """A `match` or an entry of `exclude`."""

    fields: JsonObject
    condition: Formula = ALWAYS


#: A request is selected if any of these selects it.
Options: TypeAlias = Sequence[Criteria]


@dataclass(frozen=True)
class Rule:
    matches: Options
    excludes: Options
    steps: Sequence[Step]

    def specs(self) -> list[JsonObject]:
        steps = [written for step in self.steps for written in step.written()]
        specs = [selection | {"steps": steps} for selection in selections(self.matches, self.excludes)]
        if not steps or not specs:
            raise Declined("it never changes an object that is being created or updated")
        return specs


class Converted(NamedTuple):
    """A policy that still needs a name of its own."""

    #: The names that would suit it, best first.
    names: Sequence[str]
    spec: JsonObject
    comment: str
    kind: str = "PatchPolicy"
    #: The rules that it came from, each as its policy's name and its own, with the names that it has now.
    origins: Mapping[tuple[str, str], Sequence[str]] = {}
    #: The Pod Security checks that need an Exemption.
    skipped_checks: Sequence[str] = ()


class LeftOut(NamedTuple):
    document: Document
    #: Where the rule is in its document.
    path: tuple[str | int, ...]
    title: str
    reason: str


def selections(matches: Options, excludes: Options, operations: Sequence[str] = WRITES) -> list[JsonObject]:
    """A `match` with its `exclude` for each side of an `or`. It is harmless if several select a request."""
    entries = [_written(each.fields, checks) for each in excludes for checks in alternatives(each.condition)]
    found = [(match, entries + more) for each in matches for match, more in _selections(each, operations)]
    return [] if {} in entries else [{"match": m} | ({"exclude": e} if e else {}) for m, e in found]


def _selections(criteria: Criteria, possible: Sequence[str]) -> Iterator[tuple[JsonObject, list[JsonObject]]]:
    """Each is a `match`, with the entries of `exclude` that say the rest of the condition."""
    operations, condition = _split_operations(criteria, possible)
    if not operations:
        return
    fields = criteria.fields | {"operations": None if operations == WRITES else operations}
    plain, exclusions = [], []
    for part in logic.conjuncts(condition):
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


def _split_operations(criteria: Criteria, possible: Sequence[str]) -> tuple[list[str], Formula]:
    wanted = [each for each in possible if each in (criteria.fields.get("operations") or possible)]
    conditions = {each: given(criteria.condition, OPERATION, each) for each in wanted}
    conditions = {each: condition for each, condition in conditions.items() if alternatives(condition)}
    distinct = set(conditions.values())
    return list(conditions), distinct.pop() if len(distinct) == 1 else criteria.condition


def _written(fields: JsonObject, checks: Sequence[Check]) -> JsonObject:
    fields = fields | {"where": [check.written() for check in checks] or None}
    return {name: fields[name] for name in _FIELD_ORDER if name and fields.get(name) is not None}
