"""Whether an update brings an object under a policy, so that what it already held counts as new."""

from collections.abc import Sequence

import msgspec

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.matching.criteria import Criteria, Match
from kubegraft.policy.matching.subresources import LABELS, fields_of


def is_brought_under(match: Match, context: EvalContext, before: Json, after: Json) -> bool:
    return not match.matches(as_update(context, before, before)) and match.matches(
        as_update(context, before, after)
    )


def as_update(context: EvalContext, before: Json, after: Json) -> EvalContext:
    """`before` and `after` are whole objects, even if the request carries only a Scale or a Binding."""
    request = msgspec.structs.replace(
        context.request, operation="UPDATE", sub_resource="", object=after, old_object=before
    )
    state = EvalContext(request, context.lookup)
    state.target = context.target._replace(operation="UPDATE")
    state.request_fields = context.request_fields
    return state


def deciding_fields(match: Match, exemptions: Sequence[Criteria] = ()) -> list[FieldPath]:
    """The object's fields that `match`, `exclude` and these read. Only a write to one can bring it under."""
    has_namespaces = any(kind.covers("", "v1", "Namespace") for kind in match.kinds)
    roots = ("object", "containers", "namespace") if has_namespaces else ("object", "containers")
    fields: list[FieldPath] = []
    for criteria in (match, *match.exclude, *exemptions):
        if criteria.object_selector or (criteria.namespace_selector and has_namespaces):
            fields.append(LABELS)
        for path in (path for condition in criteria.where for path in condition.paths):
            if path.root in roots:
                fields += fields_of(path)
    return fields
