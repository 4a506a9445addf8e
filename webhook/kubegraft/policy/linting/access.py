"""Warnings for an AccessPolicy that checks content, and lets through more than it seems to."""

from collections.abc import Sequence

from kubegraft.patch import Schema
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.context import CARRY_THEIR_PARENT
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.path_checks import PathChecker, exists_in

# Lists that are checked for what they lack, which is just what NotIn on the whole list tests.
_MUST_INCLUDE = ("drop", "finalizers", "policyTypes")
_BY_ITS_POD = "write a ValidationPolicy, which judges a workload by the Pod that it would make"


def check_access(policy: AccessPolicy, lookup: Lookup, diagnostics: Diagnostics) -> None:
    """`diagnostics` points at the policy's `spec`."""
    match, paths = policy.match, PathChecker(policy.match, lookup, reads_parent=True)
    schemas: dict[str, list[Schema]] = {}
    for kind in match.kinds if CARRY_THEIR_PARENT.issuperset(match.subresources) else ():
        schemas.setdefault(kind.kind, []).extend(kind.schemas(lookup))
    for index, condition in enumerate(match.where):
        if condition not in match.on_content:
            continue
        path, at = condition.path, diagnostics.at("match", "where", index, "path")
        _check_kinds([path], schemas, at)
        is_negated = condition.operator in ("NotIn", "NotMatches")
        if is_negated and path.segments and path.segments[-1] not in _MUST_INCLUDE:
            found = paths.check(path, Diagnostics(policy.document))
            if found and all(schema.type == "array" for schema in found):
                at.add(
                    f"is a list, so one listed item lets all the others through; for {condition.operator} of "
                    "each item end the path in `[*]`, or write a ValidationPolicy with `$every`"
                )
    for index, field in enumerate(policy.fields):
        # The same field may be listed again, at the place where another kind keeps it.
        alike = [each for each in policy.fields if each.segments[-1:] == field.segments[-1:]]
        _check_kinds(alike, schemas, diagnostics.at("fields", index))


def _check_kinds(paths: Sequence[Path], schemas: dict[str, list[Schema]], at: Diagnostics) -> None:
    lacking = [
        kind
        for kind, versions in schemas.items()
        if versions and not any(exists_in(schema, path) for schema in versions for path in paths)
    ]
    if lacking:
        at.add(f"is always absent from {', '.join(lacking)}; split the policy by kind, or {_BY_ITS_POD}")
