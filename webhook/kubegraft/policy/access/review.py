"""Holds a request against the AccessPolicies."""

from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from kubegraft import deadline
from kubegraft.findings import Finding, Outcome
from kubegraft.jsonvalues import Json
from kubegraft.policy.access import offences
from kubegraft.policy.access.attempt import Attempt, attempts_of
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.conditions import Condition
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching import Criteria
from kubegraft.policy.paths import Path
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.values import dig
from kubegraft.request import Request, UserInfo

_Check = Callable[[], object]

_CONTROL_PLANE_USERS = frozenset({"system:kube-controller-manager", "system:kube-scheduler"})
_CONTROL_PLANE_GROUPS = frozenset({"system:nodes", "system:serviceaccounts:kube-system"})
# Subresources that are there for reporting and scheduling, and what a user could edit through them.
_BOOKKEEPING = ("status", "finalize", "approval", "binding")
_EDITS = [
    *(Path(f"object.metadata.{name}") for name in ("labels", "annotations", "finalizers", "ownerReferences")),
    Path("object.spec.finalizers"),
    Path("object.spec.nodeName"),
]


def review_access(policies: PolicySet, request: Request, lookup: Lookup) -> list[Finding]:
    """One finding for each policy that refuses the request, or cannot tell."""
    if not policies.access.policies or _completes_deletion(request):
        return []
    findings: dict[str, Finding] = {}
    for attempt in attempts_of(request, lookup):
        candidates = policies.access.candidates(attempt)
        if attempt.name_prefix:
            candidates = [*dict.fromkeys((*candidates, *policies.access.candidates(attempt.name_prefix)))]
        for policy in candidates:
            assert isinstance(policy, AccessPolicy)
            deadline.check()
            if not policy.allows(request.user_info) and (finding := _Trial(policy, attempt, policies).run()):
                findings.setdefault(policy.name, finding)
    return list(findings.values())


class _Trial:
    """One attempt before one policy that selects its target."""

    def __init__(self, policy: AccessPolicy, attempt: Attempt, policies: PolicySet) -> None:
        self._policy = policy
        self._match = policy.match
        self._attempt = attempt if policy.match.subresources else attempt.as_plain_request
        self._policies = policies

    def run(self) -> Finding | None:
        try:
            if not self._applies():
                return None
            return self._policy.finding(Outcome.REFUSED, self._message())
        except LookupFailed as failure:
            return self._policy.finding(Outcome.FAILED, str(failure))

    def _applies(self) -> bool:
        """The checks are in order of cost."""
        attempt, match = self._attempt, self._match
        checks: list[_Check] = [partial(_passes_tests, match, attempt)]
        conditions = [partial(_holds, condition, attempt) for condition in match.where]
        # Where a condition may have to read the parent, first see whether anything changes at all.
        checks += [self._offends, *conditions] if attempt.is_detached else [*conditions, self._offends]
        checks += [partial(self._is_not_exempt, entry) for entry in match.exclude]
        if attempt.request.object is not None and not attempt.is_detached:
            checks.append(partial(self._offends, self._patched))
        return _all([*checks, self._kind_is_known])

    def _offends(self, patched: offences.Patcher | None = None) -> object:
        attempt, match = self._attempt, self._match
        if self._policy.fields:
            return offences.changed_field(self._policy.fields, attempt, patched)
        if match.is_blanket:
            if match.subresources or attempt.request.sub_resource not in _BOOKKEEPING:
                return True
            is_binding = attempt.request.sub_resource == "binding"
            return not _is_control_plane(attempt.request.user_info) and (
                is_binding or offences.changed_field(_EDITS, attempt)
            )
        # A policy that names the binding subresource is about a CREATE.
        if attempt.request.operation != "UPDATE" and (match.subresources or attempt.effect != "UPDATE"):
            return True
        return offences.new_offence(match.on_content, attempt, patched) or not _passes_tests(
            match, attempt.one_side(after=False)
        )

    def _is_not_exempt(self, entry: Criteria) -> bool:
        """Labels exempt only if they do both before and after, so that no change excuses itself."""
        attempt = self._attempt
        target = (
            attempt.target if self._match.subresources else attempt.target._replace(operation=attempt.effect)
        )
        checks = [
            *(partial(_passes_tests, entry, attempt.one_side(after=after)) for after in (False, True)),
            *(partial(_holds, condition, attempt) for condition in entry.where),
        ]
        return not (entry.selects(target) and _all(checks))

    def _patched(self, obj: Json) -> Json:
        request = msgspec.structs.replace(self._attempt.request, object=obj)
        if prefix := self._attempt.name_prefix:  # the name is generated after patching
            request.name = prefix.name
        return self._policies.mutate(request, self._attempt.lookup).object

    def _kind_is_known(self) -> bool:
        if not self._attempt.target.kind:
            resource = self._attempt.request.resource
            raise LookupFailed(f"the definition of {resource.resource}.{resource.group} cannot be read")
        return True

    def _message(self) -> str:
        attempt, policy = self._attempt, self._policy
        user = f'user "{attempt.request.user_info.username}"'
        subresource = attempt.request.sub_resource
        if field := offences.changed_field(policy.fields, attempt):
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
        is_update = self._attempt.effect == "UPDATE"
        return (is_update and offences.new_offence(conditions, self._attempt)) or offences.first_offence(
            conditions, self._attempt
        )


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


def _is_control_plane(user: UserInfo) -> bool:
    return user.username in _CONTROL_PLANE_USERS or not _CONTROL_PLANE_GROUPS.isdisjoint(user.groups)


def _completes_deletion(request: Request) -> bool:
    """A Pod's deletion ends with a second DELETE, from its kubelet. Refusing that would only strand it."""
    is_terminating = request.operation == "DELETE" and dig(
        request.old_object, "metadata", "deletionTimestamp"
    )
    return bool(is_terminating) and _is_control_plane(request.user_info)
