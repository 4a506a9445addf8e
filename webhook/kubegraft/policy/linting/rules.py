"""The traps of a ValidationPolicy: patterns that load, and read as if they meant something else."""

import re

from kubegraft.core.jsonvalues import Json
from kubegraft.kube import quantities
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.policy import ValidationPolicy
from kubegraft.policy.validation.rules import Rule

_GLOB_ENDING = re.compile(r"[/:-]\*$")

_EMPTY = (
    "is empty, so it fits anything, even an absent field; write `{$exists: true}`, or `{$count: 0}` for none"
)
_SOME_CONTAINER = (
    "one container that fits is enough for this; to test them all, use `each: containers`, "
    "or add `name` to say which is meant"
)
_TOGETHER = "forbids only a list that has all of these; to forbid each, write `[{$in: [...]}]`"
_FITS_ABSENT = "also fits an absent field, which is therefore forbidden too; take `$optional` out"
_NO_GLOB = "`*` is no wildcard here; use `$matches`, with `.*` for any text"
_NOT_A_GLOB = "`*` only repeats the character before it; write `.*` for any text"
_NO_ROOM = "no value fits, since `$min` is above `$max`"
_PODS_ARE_JUDGED = (
    "this excludes nothing, since a workload is judged as its Pod; "
    "exclude the Pods by their labels, or write an Exemption with `workloads`"
)


def check_rules(policy: ValidationPolicy, diagnostics: Diagnostics) -> None:
    """`diagnostics` points at the policy's `spec`."""
    for rule in policy.rules:
        if isinstance(rule, Rule) and (rule.at or not rule.forbids_outright):
            field = rule.at and (rule.at.root, *rule.at.segments)[-1]
            _check(rule.pattern, rule.wanted, field, diagnostics)
    match = policy.match
    for index, entry in enumerate(match.exclude):
        names_workloads = entry.kinds and all(kind[::2] in WORKLOADS for kind in entry.kinds)
        if names_workloads and {kind.kind for kind in match.kinds} == {"Pod"}:
            diagnostics.at("exclude", index, "kinds").add(_PODS_ARE_JUDGED)


def _check(pattern: Pattern, wanted: bool, field: object, diagnostics: Diagnostics) -> None:
    if trap := _trap_in(pattern, wanted, field):
        diagnostics.like(pattern.at).add(trap)
    if isinstance(pattern, patterns.Fields):
        for key, member in pattern.members.items():
            _check(member, wanted, key, diagnostics)
    else:
        for child in patterns.children(pattern):
            _check(child, wanted != isinstance(pattern, patterns.Not), field, diagnostics)


def _trap_in(pattern: Pattern, wanted: bool, field: object) -> str:
    match pattern:
        case patterns.Fields() | patterns.Items() if not patterns.children(pattern):
            return _EMPTY
        case patterns.Items(parts=parts) if wanted and field in CONTAINER_LISTS:
            is_anonymous = (
                isinstance(each, patterns.Fields) and "name" not in each.members for each in parts
            )
            return _SOME_CONTAINER * any(is_anonymous)
        case patterns.Items(parts=parts) if not wanted and len(parts) > 1:
            return _TOGETHER * all(isinstance(each, patterns.Equal) for each in parts)
        case patterns.IfSet() if not wanted:
            return _FITS_ABSENT
        case patterns.Equal(operand=operand):
            return _NO_GLOB * _is_glob(operand, field)
        case patterns.OneOf(operand=operand):
            return _NO_GLOB * any(_is_glob(each, field) for each in operand)
        case patterns.Matches(operand=operand):
            return _NOT_A_GLOB * any(
                type(each) is str and bool(_GLOB_ENDING.search(each)) for each in operand
            )
        case patterns.Range(operand={"$min": least, "$max": most}) if "m" not in f"{least}{most}":
            low, high = quantities.parse(least), quantities.parse(most)  # `m` may be minutes
            return _NO_ROOM * (low is not None and high is not None and low > high)
    return ""


def _is_glob(value: Json, field: object) -> bool:
    """Elsewhere a `*` can be a real value, as in a Role's verbs or an Ingress's host."""
    return type(value) is str and (value == "?*" or (field in ("image", "name") and "*" in value))
