"""Checks a request against the AccessPolicies."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import msgspec

from kubegraft.core import deadline, internal_errors
from kubegraft.core.fieldpaths import with_value
from kubegraft.core.findings import Finding, Outcome
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.defaulting.decoding import as_received
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import Request
from kubegraft.policy.access import violations
from kubegraft.policy.access.changes import with_additions_as_stored
from kubegraft.policy.access.context import AccessContext, ParentMissing, contexts_of
from kubegraft.policy.access.control_plane import completes_deletion, is_routine
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.base import Evaluation, InForce
from kubegraft.policy.exemptions.ownership import may_be_a_fake
from kubegraft.policy.exemptions.selection import Exemptions, exemptions_by_policy
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.index import Index
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.criteria import Criteria
from kubegraft.policy.matching.entering import as_update, is_brought_under

_Check = Callable[[], bool]


class AccessEvaluator:
    def __init__(self, in_force: InForce) -> None:
        self._in_force = in_force
        self._index = Index(in_force.of_kind(AccessPolicy))
        self._exemptions = exemptions_by_policy(in_force, AccessPolicy.source)

    def __call__(self, request: Request, lookup: Lookup) -> Evaluation:
        """One finding for each policy that refuses the request, or cannot tell."""
        findings: dict[AccessPolicy, Finding] = {}
        for context in () if completes_deletion(request) else contexts_of(request, lookup):
            candidates = self._index.candidates(context)
            if context.name_prefix:
                candidates = [*dict.fromkeys((*candidates, *self._index.candidates(context.name_prefix)))]
            for policy in candidates:
                deadline.check()
                if not policy.allows(request.user_info) and (
                    finding := _PolicyCheck(
                        policy, context, self._in_force, self._exemptions.get(policy.name)
                    ).run()
                ):
                    findings.setdefault(policy, finding)
        return Evaluation(request.object, list(findings.values()))


class _PolicyCheck:
    """One request against one policy that selects its kind and operation."""

    def __init__(
        self, policy: AccessPolicy, context: AccessContext, policies: InForce, exemptions: Exemptions | None
    ) -> None:
        self._policy = policy
        self._match = policy.match
        if policy.match.subresources:
            self._context, self._operation = context, context.target.operation
        else:
            self._context, self._operation = context.as_plain_request, context.effect
        self._policies = policies
        self._exemptions = exemptions

    def run(self) -> Finding | None:
        finding = self._contained(self._refusal)
        if finding and self._exemptions:
            return self._contained(partial(self._excuse, finding, self._exemptions)) or finding
        return finding

    def _refusal(self) -> Finding | None:
        return self._policy.finding(Outcome.REFUSED, self._message()) if _all(self._checks()) else None

    def _excuse(self, finding: Finding, exemptions: Exemptions) -> Finding | None:
        context = copy.copy(self._context)
        context.target = context.target._replace(operation=self._operation)
        for each in filter(None, (context, context.name_prefix)):
            for exemption in exemptions.candidates(each):
                if self._is_not_exempt(exemption.match):
                    continue
                if not (exemption.match.workloads and self._may_be_a_fakes_first_offence()):
                    return exemption.excuse(self._policy, finding.message)
        return None

    def _may_be_a_fakes_first_offence(self) -> bool:
        """Only an offence against conditions on content leaves a trace in the Pod."""
        context, conditions = self._context, self._match.on_content
        if not conditions or not may_be_a_fake(context):
            return False
        before = as_update(context, context.request.old_object, context.request.old_object)
        return not all(condition.holds(before) for condition in conditions)

    def _contained(self, step: Callable[[], Finding | None]) -> Finding | None:
        try:
            return step()
        except ParentMissing as failure:
            # As the API server would answer: `kubectl drain` then takes the Pod to be gone, and carries on.
            return msgspec.structs.replace(self._policy.finding(Outcome.REFUSED, str(failure)), code=404)
        except (LookupFailed, StepFailed) as failure:
            return self._policy.finding(Outcome.FAILED, str(failure))
        except Exception as error:  # contained here, so that a Warn or Audit policy never refuses
            message = internal_errors.report(error, policy=self._policy.name)
            return self._policy.finding(Outcome.FAILED, message)

    def _checks(self) -> Iterator[_Check]:
        """All of them hold for a refusal. They come in order of cost."""
        context, match = self._context, self._match
        if match.tests:
            yield partial(_passes_tests, match, context)
        if context.is_detached:  # first, since the conditions may have to fetch the parent
            yield self._is_violated
        for condition in match.where:
            yield partial(_holds, condition, context)
        if not context.is_detached:
            yield self._is_violated
        for entry in match.exclude:
            yield partial(self._is_not_exempt, entry)
        if context.is_detached:
            yield self._kind_is_known
        elif context.request.object is not None:
            yield partial(self._is_violated, self._patched)

    def _is_violated(self, patched: violations.Patcher | None = None) -> bool:
        context, match = self._context, self._match
        if self._policy.fields:
            return self._changed_field(patched) is not None
        if match.is_blanket:
            return bool(match.subresources) or not is_routine(context)
        if self._operation != "UPDATE" or violations.new_violation(match.on_content, context, patched):
            return True
        return self._is_brought_under()

    def _changed_field(self, patched: violations.Patcher | None = None) -> str | None:
        """An object that comes under the policy sets its fields, as a new one does."""
        fields, context = self._policy.fields, self._context
        field = violations.changed_field(fields, context, patched)
        if field is None and fields and self._is_brought_under():
            return violations.changed_field(fields, context.as_creation(), patched)
        return field

    def _is_brought_under(self) -> bool:
        context, match = self._context, self._match
        return (
            self._operation == "UPDATE"
            and bool(match.entrances or (self._exemptions and match.guards_entry))
            and context.may_write(match.entrances)
            and (is_brought_under(match, context, *context.whole_states) or self._leaves_exemptions())
            and not is_routine(context)
        )

    def _leaves_exemptions(self) -> bool:
        context, exemptions = self._context, self._exemptions
        before, after = context.whole_states
        return (
            exemptions is not None
            and exemptions.may_be_left(before, after)
            and any(exemptions.covering(as_update(context, before, before)))
            and not any(exemptions.covering(as_update(context, before, after)))
        )

    def _is_not_exempt(self, entry: Criteria) -> bool:
        """Labels exempt only if they do both before and after, so that no change excuses itself."""
        context = self._context
        target = context.target._replace(operation=self._operation)
        checks = [
            *(partial(_passes_tests, entry, context.one_side(after=after)) for after in (False, True)),
            *(partial(_holds, condition, context) for condition in entry.where),
        ]
        return not (entry.selects(target) and _all(checks))

    def _patched(self, obj: Json) -> Json:
        """What would have arrived here had the user sent `obj`."""
        context = self._context
        request = msgspec.structs.replace(context.request, object=obj)
        if context.name_prefix:  # the name is generated after patching
            request.name, request.object = "", with_value(obj, ("metadata", "name"), None)
        patched = self._policies.mutate(request, context.lookup).object
        if patched is None or patched is request.object:
            return obj
        try:
            # Built-in admission runs again after a patch, and gives a sidecar the token's mount.
            stored = as_received(patched, context.lookup.schema(request.kind), request.operation)
        except Undecodable:
            return patched
        return with_additions_as_stored(obj, patched, stored)

    def _kind_is_known(self) -> bool:
        if not self._context.target.kind:
            resource = self._context.request.resource
            raise LookupFailed(f"the definition of {resource.resource}.{resource.group} cannot be read")
        return True

    def _message(self) -> str:
        context, policy = self._context, self._policy
        user = f'user "{context.request.user_info.username}"'
        subresource = context.request.sub_resource
        if field := violations.changed_field(policy.fields, context):
            reason = f"{user} may not {'set' if context.effect == 'CREATE' else 'change'} {field}"
        elif field := self._changed_field() or self._violating_field():
            reason = f"{user} may not do this, because of {field}"
        elif subresource:
            reason = f"{user} may not use {subresource} on this {context.target.kind}"
        else:
            reason = f"{user} may not {context.effect.lower()} this {context.target.kind}"
        return f"{policy.message} ({reason})" if policy.message else reason

    def _violating_field(self) -> str | None:
        conditions = self._match.on_content[::-1]  # people write the violation last, after what narrows it
        if self._operation == "UPDATE" and (field := violations.new_violation(conditions, self._context)):
            return field
        return violations.first_violation(conditions, self._context)


def _all(checks: Iterable[_Check]) -> bool:
    """Like `all`. A failure is raised only if no other check gives False."""
    failure = None
    for check in checks:
        try:
            if not check():
                return False
        except (LookupFailed, StepFailed) as error:
            failure = failure or error
    if failure:
        raise failure
    return True


def _passes_tests(criteria: Criteria, context: AccessContext) -> bool:
    """Names, users and selectors."""
    if _all(partial(test.holds, context) for test in criteria.tests):
        return True
    prefix = context.name_prefix
    return prefix is not None and all(test.holds(prefix) for test in criteria.tests)


def _holds(condition: Condition, context: AccessContext) -> bool:
    context = context.reading(condition.paths) if context.is_detached else context
    if not condition.holds(context):
        return False
    return not violations.may_be_forbidden(condition.path) or violations.has_any(condition, context)
