"""A request to `scale` or `resize`, as the update of the whole object that it amounts to.

A policy that names no subresource is sent those through which a field that it sets can be written. There it
alters only what the request changes.
"""

import contextlib
from collections.abc import Callable, Iterator

import msgspec

from kubegraft.core.fieldpaths import FieldPath, with_value
from kubegraft.core.findings import Change, Finding
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.request import Request
from kubegraft.patch import pointer
from kubegraft.policy.base import Evaluation
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.subresources import REPLICAS, any_overlap, replicas_field
from kubegraft.policy.mutation.draft import Draft, ParentDraft
from kubegraft.policy.mutation.immutability import FieldLock, locks_for_subresource
from kubegraft.policy.mutation.policy import PatchPolicy

Run = Callable[[Draft, list[FieldLock]], Evaluation]
_KNOWN_FROM_A_SCALE = (("metadata", "name"), ("metadata", "namespace"))


def through_subresource(
    request: Request, lookup: Lookup, policies: list[PatchPolicy], run: Run
) -> Evaluation:
    """`policies` are those that this subresource reaches in some kind, and `run` applies them."""
    context = EvalContext(request, lookup)
    if request.sub_resource == "scale":
        return _through_scale(context, policies, run)
    draft = ParentDraft(context, request.object, request.old_object)
    return run(draft, locks_for_subresource(draft))


def _through_scale(context: EvalContext, policies: list[PatchPolicy], run: Run) -> Evaluation:
    request = context.request
    # A Scale leaves out a zero.
    was, asked = (dig(each, "spec", "replicas") or 0 for each in (request.old_object, request.object))
    if was == asked:
        return Evaluation(request.object, [])
    try:
        field = replicas_field(request.resource, context.lookup)
        plain = context.target._replace(subresource="")
    except LookupFailed as failure:
        group = request.resource.group
        concerned = (
            each for each in policies if any(kind.group in (group, "*") for kind in each.match.kinds)
        )
        return Evaluation(request.object, [policy.failure(str(failure)) for policy in concerned])
    policies = [each for each in policies if each.match.selects(plain) and any_overlap(each.writes, [field])]
    if not policies:
        return Evaluation(request.object, [])
    try:
        parent = context.parent
    except LookupFailed as failure:
        parent = {"metadata": {"name": request.name, "namespace": request.namespace}}
        if failures := [each.failure(str(failure)) for each in policies if _needs_more(each, field, context)]:
            return Evaluation(request.object, failures)
    draft = ParentDraft(context, with_value(parent, field, asked), with_value(parent, field, was))
    patched, findings = run(draft, locks_for_subresource(draft))
    scale: JsonObject | None = request.object
    if (replicas := pointer.read(patched, pointer.join(field))) not in (asked, None):
        scale = with_value(scale, REPLICAS, replicas)
    return Evaluation(scale, list(_about_the_scale(findings)))


def _needs_more(policy: PatchPolicy, replicas: FieldPath, context: EvalContext) -> bool:
    """Whether it may apply, and cannot be decided from the Scale alone."""
    with contextlib.suppress(LookupFailed):
        if not all(test.holds(context) for test in policy.match.tests):
            return False
    criteria = (policy.match, *policy.match.exclude)
    if any(each.object_selector for each in criteria):
        return True
    paths = [path for each in criteria for condition in each.where for path in condition.paths]
    paths += [path for step in policy.steps for path in step.sources]
    paths += [path for step in policy.steps for condition in step.where for path in condition.paths]
    return any(
        path.root in ("containers", "item")
        or (path.root in ("object", "oldObject") and path.segments not in (replicas, *_KNOWN_FROM_A_SCALE))
        for path in paths
    )


def _about_the_scale(findings: list[Finding]) -> Iterator[Finding]:
    for finding in findings:
        changes = tuple(Change(each.step, pointer.join(REPLICAS)) for each in finding.changes)
        yield msgspec.structs.replace(finding, changes=changes)
