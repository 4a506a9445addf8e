"""Holds a request against the AccessPolicies."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import msgspec

from kubegraft.core import deadline, internal_errors
from kubegraft.core.findings import Finding, Outcome
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.defaulting.decoding import Undecodable, as_received
from kubegraft.kube.request import Request
from kubegraft.policy.access import violations
from kubegraft.policy.access.attempt import Attempt, ParentMissing, attempts_of
from kubegraft.policy.access.changes import with_additions_as_stored
from kubegraft.policy.access.control_plane import completes_deletion, is_routine
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.base import Evaluation, InForce
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.paths import with_value
from kubegraft.policy.index import Index
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.criteria import Criteria

_Check = Callable[[], bool]


class AccessEvaluator:
    def __init__(self, in_force: InForce) -> None:
        self._in_force = in_force
        self._index = Index(in_force.of_kind(AccessPolicy))

    def __call__(self, request: Request, lookup: Lookup) -> Evaluation:
        """One finding for each policy that refuses the request, or cannot tell."""
        findings: dict[AccessPolicy, Finding] = {}
        for attempt in () if completes_deletion(request) else attempts_of(request, lookup):
            candidates = self._index.candidates(attempt)
            if attempt.name_prefix:
                candidates = [*dict.fromkeys((*candidates, *self._index.candidates(attempt.name_prefix)))]
            for policy in candidates:
                deadline.check()
                if not policy.allows(request.user_info) and (
                    finding := _Trial(policy, attempt, self._in_force).run()
                ):
                    findings.setdefault(policy, finding)
        return Evaluation(request.object, list(findings.values()))


class _Trial:
    """One attempt before one policy that selects its target."""

    def __init__(self, policy: AccessPolicy, attempt: Attempt, policies: InForce) -> None:
        self._policy = policy
        self._match = policy.match
        if policy.match.subresources:
            self._attempt, self._operation = attempt, attempt.target.operation
        else:
            self._attempt, self._operation = attempt.as_plain_request, attempt.effect
        self._policies = policies

    def run(self) -> Finding | None:
        try:
            return self._policy.finding(Outcome.REFUSED, self._message()) if _all(self._checks()) else None
        except ParentMissing as failure:
            # As the API server would answer: `kubectl drain` then takes the Pod to be gone, and carries on.
            return msgspec.structs.replace(self._policy.finding(Outcome.REFUSED, str(failure)), code=404)
        except LookupFailed as failure:
            return self._policy.finding(Outcome.FAILED, str(failure))
        except Exception as error:  # contained here, so that a policy on trial never refuses
            return self._policy.finding(
                Outcome.FAILED, internal_errors.report(error, policy=self._policy.name)
            )

    def _checks(self) -> Iterator[_Check]:
        """All of them hold for a refusal. They come in order of cost."""
        attempt, match = self._attempt, self._match
        if match.tests:
            yield partial(_passes_tests, match, attempt)
        if attempt.is_detached:  # spares the conditions from reading the parent
            yield self._offends
        for condition in match.where:
            yield partial(_holds, condition, attempt)
        if not attempt.is_detached:
            yield self._offends
        for entry in match.exclude:
            yield partial(self._is_not_exempt, entry)
        if attempt.is_detached:
            yield self._kind_is_known
        elif attempt.request.object is not None:
            yield partial(self._offends, self._patched)

    def _offends(self, patched: violations.Patcher | None = None) -> bool:
        attempt, match = self._attempt, self._match
        if self._policy.fields:
            return violations.changed_field(self._policy.fields, attempt, patched) is not None
        if match.is_blanket:
            return bool(match.subresources) or not is_routine(attempt)
        if self._operation != "UPDATE" or violations.new_violation(match.on_content, attempt, patched):
            return True
        return not _passes_tests(match, attempt.one_side(after=False))  # relabelled into the policy's reach

    def _is_not_exempt(self, entry: Criteria) -> bool:
        """Labels exempt only if they do both before and after, so that no change excuses itself."""
        attempt = self._attempt
        target = attempt.target._replace(operation=self._operation)
        checks = [
            *(partial(_passes_tests, entry, attempt.one_side(after=after)) for after in (False, True)),
            *(partial(_holds, condition, attempt) for condition in entry.where),
        ]
        return not (entry.selects(target) and _all(checks))

    def _patched(self, obj: Json) -> Json:
        """What would have arrived here had the user sent `obj`."""
        attempt = self._attempt
        request = msgspec.structs.replace(attempt.request, object=obj)
        if attempt.name_prefix:  # the name is generated after patching
            request.name, request.object = "", with_value(obj, ("metadata", "name"), None)
        patched = self._policies.mutate(request, attempt.lookup).object
        if patched is None or patched is request.object:
            return obj
        try:
            # Built-in admission runs again after a patch, and gives a sidecar the token's mount.
            stored = as_received(patched, attempt.lookup.schema(request.kind), request.operation)
        except Undecodable:
            return patched
        return with_additions_as_stored(obj, patched, stored)

    def _kind_is_known(self) -> bool:
        if not self._attempt.target.kind:
            resource = self._attempt.request.resource
            raise LookupFailed(f"the definition of {resource.resource}.{resource.group} cannot be read")
        return True

    def _message(self) -> str:
        attempt, policy = self._attempt, self._policy
        user = f'user "{attempt.request.user_info.username}"'
        subresource = attempt.request.sub_resource
        if field := violations.changed_field(policy.fields, attempt):
            reason = f"{user} may not {'set' if attempt.effect == 'CREATE' else 'change'} {field}"
        elif place := self._offending_place():
            reason = f"{user} may not do this, because of {place}"
        elif subresource:
            reason = f"{user} may not use {subresource} on this {attempt.target.kind}"
        else:
            reason = f"{user} may not {attempt.effect.lower()} this {attempt.target.kind}"
        return f"{policy.message} ({reason})" if policy.message else reason

    def _offending_place(self) -> str | None:
        conditions = self._match.on_content[::-1]  # people write the offence last, after what narrows it
        if self._operation == "UPDATE" and (place := violations.new_violation(conditions, self._attempt)):
            return place
        return violations.first_violation(conditions, self._attempt)


def _all(checks: Iterable[_Check]) -> bool:
    """A failed lookup counts only if the answer hangs on it."""
    failure = None
    for check in checks:
        try:
            if not check():
                return False
        except LookupFailed as error:
            failure = failure or error
    if failure:
        raise failure
    return True


def _passes_tests(criteria: Criteria, attempt: Attempt) -> bool:
    """Names, users and selectors."""
    if _all(partial(test.holds, attempt) for test in criteria.tests):
        return True
    prefix = attempt.name_prefix
    return prefix is not None and all(test.holds(prefix) for test in criteria.tests)


def _holds(condition: Condition, attempt: Attempt) -> bool:
    return any(map(condition.accepts, attempt.find(condition.path)))
