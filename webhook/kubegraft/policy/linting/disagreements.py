"""Finds two policies that give one field different values, where only their names decide which one wins."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.core.errors import Problem
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json
from kubegraft.kube import constraints
from kubegraft.kube.quantities import parse
from kubegraft.policy.expressions.computed import computed_in
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.matching.criteria import Criteria
from kubegraft.policy.matching.kinds import ANY, Kind
from kubegraft.policy.mutation.policy import PatchPolicy
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.mutation.verbs import Images
from kubegraft.policy.values import as_text, have_distinct_names

#: For something about a request, such as its namespace or a label: the values that it may have, or may not.
_Demands: TypeAlias = dict[Hashable, frozenset[str]]
_PRESENT = frozenset({ANY})


class _Claim(NamedTuple):
    policy: PatchPolicy
    path: FieldPath  # in the policy
    value: Json
    wanted: _Demands
    unwanted: _Demands


def find_disagreements(policies: Sequence[PatchPolicy]) -> list[Problem]:
    claims: defaultdict[Hashable, list[_Claim]] = defaultdict(list)
    for policy in sorted(policies, key=lambda each: each.rank):
        for step in policy.steps:
            wanted, unwanted = _demands(policy, step)
            # A `default` gives way to any other verb, and different priorities say which should win.
            contest = (policy.rank[0], step.verb.name == "default", step.each and step.each.text)
            for field, path, value in _values_set(step):
                in_policy = ("spec", "steps", step.number, step.verb.name, *path)
                claims[contest, field].append(_Claim(policy, in_policy, value, wanted, unwanted))
    problems = {}
    for group in (group for rivals in claims.values() for group in _split(rivals)):
        for index, claim in enumerate(group):
            if other := next((each for each in group[:index] if _disagree(each, claim)), None):
                message = (
                    f"{other.policy.name} ({other.policy.document.source}) gives this another value, and "
                    "only their names decide which wins; give one a `priority`, or keep them apart in `match`"
                )
                problems[claim.policy, claim.path] = claim.policy.document.problem(message, *claim.path)
    return list(problems.values())


def _values_set(step: Step) -> Iterator[tuple[Hashable, FieldPath, Json]]:
    if isinstance(step.verb, Images):
        yield from ((("images", prefix), (), to) for prefix, to in step.verb.rules.targets.items())
    elif step.verb.name in ("ensure", "default", "strategic", "merge"):
        yield from _leaves(step.verb.template, (), ())


def _leaves(value: Json, field: FieldPath, path: FieldPath) -> Iterator[tuple[Hashable, FieldPath, Json]]:
    if type(value) is dict:
        for key, member in value.items():
            yield from _leaves(member, (*field, key), (*path, key))
    elif type(value) is list and constraints.REPLACED_WHOLE.isdisjoint(field[-1:]):
        for index, item in enumerate(value if have_distinct_names(value) else ()):
            yield from _leaves(item, (*field, as_text(item.get("mountPath")) or item["name"]), (*path, index))
    elif not computed_in(value):
        yield field, path, value


def _demands(policy: PatchPolicy, step: Step) -> tuple[_Demands, _Demands]:
    wanted: _Demands = {}
    unwanted: _Demands = {}
    for about, values, negated in _tests(policy.match, step.where):
        (unwanted if negated else wanted)[about] = values
    wanted["operation"] = frozenset(policy.match.operations)
    wanted["subresource"] = frozenset(policy.match.subresources or [""])
    wanted["kind"] = frozenset(str(Kind(each.group, ANY, each.kind)) for each in policy.match.kinds)
    for entry in policy.match.exclude:
        if not entry.kinds and len(tests := list(_tests(entry, ()))) == 1:
            about, values, negated = tests[0]
            (wanted if negated else unwanted)[about] = values
    return wanted, unwanted


def _tests(criteria: Criteria, more: Sequence[Condition]) -> Iterator[tuple[Hashable, frozenset[str], bool]]:
    for about in ("namespaces", "names", "users"):
        if globs := getattr(criteria, about):
            yield about, frozenset(globs), False
    for root, selector in (("object", criteria.object_selector), ("namespace", criteria.namespace_selector)):
        for key, values, negated in selector.requirements if selector else ():
            yield (root, "metadata", "labels", key), values or _PRESENT, negated
    for condition in (*criteria.where, *more):
        # A pattern is kept apart only from its own negation.
        is_pattern = condition.operator.endswith("Matches")
        if condition.is_plain and not condition.path.has_wildcard and condition.operator not in ("Gt", "Lt"):
            field = (condition.path.root, *condition.path.segments, *(condition.values if is_pattern else ()))
            values = _PRESENT if is_pattern else frozenset(condition.values) or _PRESENT
            yield field, values, condition.is_negated


def _split(claims: list[_Claim]) -> list[list[_Claim]]:
    """Into the smallest groups that could meet, so that a policy for each team takes linear time."""
    best = [claims]
    for about in claims[0].wanted:
        groups: defaultdict[str, list[_Claim]] = defaultdict(list)
        for claim in claims:
            for value in claim.wanted.get(about, _PRESENT):
                groups[value].append(claim)
        if not any(ANY in value for value in groups) and max(map(len, groups.values())) < max(map(len, best)):
            best = list(groups.values())
    return [group for group in best if any(_differ(group[0].value, each.value) for each in group)]


def _differ(one: Json, other: Json) -> bool:
    return one != other and (parse(one) is None or parse(one) != parse(other))


def _disagree(one: _Claim, other: _Claim) -> bool:
    if one.policy is other.policy or not _differ(one.value, other.value):
        return False
    for a, b in ((one, other), (other, one)):
        for about, values in a.wanted.items():
            if about in b.unwanted and all(value in Globs(b.unwanted[about]) for value in values):
                return False
    shared = one.wanted.keys() & other.wanted.keys()
    return all(_may_meet(one.wanted[about], other.wanted[about]) for about in shared)


def _may_meet(globs: frozenset[str], others: frozenset[str]) -> bool:
    return any(_overlap(glob, other) for glob in globs for other in others)


def _overlap(glob: str, other: str) -> bool:
    if ANY not in glob or ANY not in other:
        return glob in Globs([other]) or other in Globs([glob])
    (start, *_, end), (other_start, *_, other_end) = glob.split(ANY), other.split(ANY)
    starts_agree = start.startswith(other_start) or other_start.startswith(start)
    return starts_agree and (end.endswith(other_end) or other_end.endswith(end))
