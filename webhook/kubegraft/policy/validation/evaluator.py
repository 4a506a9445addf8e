"""Judges a request by the ValidationPolicies.

A request is one or two cases: the object itself, and the Pod that it would make. A case has the object as it
would be and, for an update, as it was. The earlier state is looked at only once the later has a violation.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Final

import msgspec

from kubegraft.core import deadline, internal_errors
from kubegraft.core.fieldpaths import with_value
from kubegraft.core.findings import Finding, Outcome
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.identities import GARBAGE_COLLECTOR
from kubegraft.kube.request import GroupVersionKind, Request
from kubegraft.policy.access.context import AccessContext, contexts_of
from kubegraft.policy.access.control_plane import completes_deletion, is_routine
from kubegraft.policy.base import Evaluation, InForce
from kubegraft.policy.exemptions.selection import exemptions_by_policy
from kubegraft.policy.expressions.context import CARRY_THEIR_PARENT, EvalContext, StepFailed
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.index import Index
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.subresources import NODE_NAME, SUBRESOURCES
from kubegraft.policy.pod_completion import PodCompletion
from kubegraft.policy.validation import workloads
from kubegraft.policy.validation.context import ParentContext, RuleContext
from kubegraft.policy.validation.exempting import added_under, excused
from kubegraft.policy.validation.places import printable
from kubegraft.policy.validation.pod_security import PodSecurityRule
from kubegraft.policy.validation.policy import ValidationPolicy
from kubegraft.policy.validation.violations import Violation, added, not_exempt, report

_FINALIZERS = ("metadata", "finalizers")
_FORBIDDEN: Final = 403
_REFUSED: Final = Outcome.REFUSED
_RANK = attrgetter("rank")
_NAME = Path("object.metadata.name")


class Case:
    def __init__(self, after: RuleContext, make_before: Callable[[], RuleContext] | None = None) -> None:
        self.after = after
        after.needs_evidence = make_before is not None
        self._make_before = make_before
        self._before: RuleContext | None = None
        #: Of a PatchPolicy that might have mended the object.
        self.failure: Finding | None = None
        #: For a workload: makes the same case with what other objects give its Pod, if there are any.
        self.complete: Callable[[bool], Case | None] | None = None
        self._completed: dict[bool, Case | None] = {}

    def before(self) -> RuleContext | None:
        if self._before is None and self._make_before:
            self._before = self._make_before()
        return self._before

    def completed(self, is_exact: bool) -> "Case | None":
        """To be exact takes calls to the API server: see `PodCompletion`."""
        if self.complete and is_exact not in self._completed:
            self._completed[is_exact] = self.complete(is_exact)
        return self._completed.get(is_exact)


class ValidationEvaluator:
    def __init__(self, in_force: InForce) -> None:
        self._in_force = in_force
        policies = in_force.of_kind(ValidationPolicy)
        self._exemptions = exemptions_by_policy(in_force, ValidationPolicy.source)
        self._for_objects = Index(each for each in policies if not each.match.subresources)
        self._for_subresources = Index(each for each in policies if each.match.subresources)
        self._for_workloads = Index(each for each in policies if each.judges_workloads)

    def __call__(self, request: Request, lookup: Lookup) -> Evaluation:
        """One finding for each policy that refuses the request, or cannot tell."""
        violations: dict[ValidationPolicy, list[Violation]] = {}
        errors: dict[ValidationPolicy, str] = {}
        for policy, case in () if _is_cleanup(request) else self._cases(request, lookup):
            deadline.check()
            try:
                if found := self._judge(policy, case if isinstance(case, Case) else case()):
                    violations.setdefault(policy, []).extend(found)
            except (LookupFailed, StepFailed) as failure:
                errors[policy] = str(failure)
            except Exception as error:  # contained here, so that a Warn or Audit policy never refuses
                errors[policy] = internal_errors.report(error, policy=policy.name)
        if not (violations or errors):
            return Evaluation(request.object, [])
        subject = _subject(request, lookup)
        objecting = sorted({*violations, *errors}, key=_RANK)
        findings = [
            finding
            for each in objecting
            for finding in _findings(each, subject, violations.get(each, []), errors.get(each))
        ]
        return Evaluation(request.object, findings)

    def _cases(
        self, request: Request, lookup: Lookup
    ) -> Iterator[tuple[ValidationPolicy, Case | Callable[[], Case]]]:
        """One that may fail to be made comes as a function, so that the failure is that policy's."""
        if request.sub_resource in CARRY_THEIR_PARENT:
            case = _case(RuleContext, request, lookup)
            for policy in _candidates(self._for_objects, case.after):
                yield policy, case
        if request.sub_resource or request.resource.resource == "bindings":
            yield from self._subresource_cases(request, lookup)
        elif self._for_workloads.policies and workloads.changes_pod(request):
            try:
                case = self._pod_case(request, lookup, None)
            except Exception as error:
                yield from ((policy, partial(_raise, error)) for policy in self._for_workloads.policies)
                return
            for policy in _candidates(self._for_workloads, case.after):
                yield policy, case

    def _pod_case(self, request: Request, lookup: Lookup, completion: PodCompletion | None) -> Case:
        pod, failure = workloads.pod_of(request.object, request, self._in_force, lookup, completion)
        # Not nested functions: compiled, those make a cycle, which keeps the request until a collection.
        case = Case(pod, partial(self._old_pod, request, lookup, completion) if request.old_object else None)
        case.failure = failure
        case.complete = None if completion else partial(self._completed, request, lookup, pod)
        return case

    def _old_pod(self, request: Request, lookup: Lookup, completion: PodCompletion | None) -> RuleContext:
        return workloads.pod_of(request.old_object, request, self._in_force, lookup, completion)[0]

    def _completed(self, request: Request, lookup: Lookup, pod: RuleContext, is_exact: bool) -> Case | None:
        reader = PodCompletion(lookup, request.namespace, is_exact=is_exact)
        if not any(reader.defaults_for(pod.object or {})):
            return None
        case = self._pod_case(request, lookup, reader)
        if not is_exact:
            case.complete = lambda exactly: self._completed(request, lookup, pod, True) if exactly else None
        return case

    def _subresource_cases(
        self, request: Request, lookup: Lookup
    ) -> Iterator[tuple[ValidationPolicy, Case | Callable[[], Case]]]:
        access = contexts_of(request, lookup)[-1]
        target = access.target
        if not target.kind:  # the definition of a custom kind cannot be read
            unknown = LookupFailed(f"the definition of {request.resource.resource} cannot be read")
            for policy in (*self._for_objects.policies, *self._for_subresources.policies):
                for kind in policy.match.kinds:
                    if policy.match.selects(target._replace(kind=kind.kind)):
                        yield policy, partial(_raise, unknown)
            return
        if self._for_subresources.policies:
            case = _case(RuleContext, access.request, lookup)
            yield from ((policy, case) for policy in _candidates(self._for_subresources, case.after))
        if access.is_detached and target.subresource in SUBRESOURCES and not _only_schedules(access):
            for policy in self._for_objects.bucket(target._replace(operation=access.effect)).policies:
                if _may_match(policy, access):
                    yield policy, partial(_parent_case, policy, access)

    def _judge(self, policy: ValidationPolicy, case: Case) -> list[Violation]:
        if policy.reads_completed_fields:
            case = case.completed(policy.reads_pull_secrets) or case
        violations = self._violations(policy, case.after)
        if not violations:
            return violations
        earlier = case.before()
        before = self._violations(policy, earlier) if earlier else []
        if exemptions := self._exemptions.get(policy.name):
            violations = added_under(exemptions, policy, violations, before)
        elif before:
            violations = added(violations, before)
        if not_exempt(violations) and (completed := case.completed(True)):
            return self._judge(policy, completed)
        if (failure := case.failure) and not_exempt(violations):
            raise StepFailed(
                f'its Pod cannot be judged, as PatchPolicy "{failure.name}" failed: {failure.message}'
            )
        return violations

    def _violations(self, policy: ValidationPolicy, context: RuleContext) -> list[Violation]:
        """Of one state of the object. One that the policy does not match has none."""
        try:
            if not _matches(policy, context):
                return []
        except (LookupFailed, StepFailed) as failure:
            return [excused(failure, self._exemptions.get(policy.name), policy, "", context)]
        violations: list[Violation] = []
        for check in policy.checks(context):
            try:
                try:
                    if check.passes(context):
                        continue
                except StepFailed:
                    pass  # it is reported with the item that caused it
                violations += check.violations(context)
            except (LookupFailed, StepFailed) as failure:
                rule = check.frame if isinstance(check, PodSecurityRule) else check.rule
                violations.append(
                    excused(failure, self._exemptions.get(policy.name), policy, rule.name, context)
                )
        return violations


def _case(make: type[RuleContext], request: Request, lookup: Lookup) -> Case:
    old = request.old_object
    if request.operation != "UPDATE" or old is None:
        return Case(make(request, lookup))
    if dig(old, "metadata", "deletionTimestamp"):  # to drop a finalizer completes the deletion
        kept = with_value(request.object, _FINALIZERS, dig(old, *_FINALIZERS))
        request = msgspec.structs.replace(request, object=kept)
    return Case(make(request, lookup), lambda: make(msgspec.structs.replace(request, object=old), lookup))


def _parent_case(policy: ValidationPolicy, access: AccessContext) -> Case:
    """The parent is fetched, unless the policy reads only a field that the request gives."""
    states = access.reading(policy.reads or [_NAME])
    after: Json = states.object
    if access.request.sub_resource == "binding":
        after = with_value(after, NODE_NAME, None)
    kind = GroupVersionKind(group=access.target.group, version=access.target.version, kind=access.target.kind)
    request = msgspec.structs.replace(
        access.request, kind=kind, operation=access.effect, object=after, old_object=states.old_object
    )
    return _case(ParentContext, request, access.lookup)


def _only_schedules(access: AccessContext) -> bool:
    request = access.request
    writes_metadata = any(dig(request.object, "metadata", key) for key in ("labels", "annotations"))
    return request.sub_resource == "binding" and (not writes_metadata or is_routine(access))


def _is_cleanup(request: Request) -> bool:
    """To refuse a later step of a deletion, such as orphaning a Pod, would only strand it."""
    is_orphaning = request.user_info.username == GARBAGE_COLLECTOR and request.operation == "UPDATE"
    return is_orphaning or completes_deletion(request)


def _may_match(policy: ValidationPolicy, access: AccessContext) -> bool:
    """Spares a policy that the request cannot offend from reading the parent, and from failing to."""
    try:
        if access.effect == "UPDATE" and not any(map(access.may_change, policy.reads)):
            return False
        return all(test.holds(access) for test in policy.match.tests)
    except LookupFailed:
        return True


def _candidates(index: Index[ValidationPolicy], context: RuleContext) -> Sequence[ValidationPolicy]:
    if not index.policies:
        return ()
    bucket = index.bucket(context.target)
    if len(candidates := bucket.candidates(context)) < len(bucket.policies) and context.name_prefix:
        return [*dict.fromkeys((*candidates, *index.candidates(context.name_prefix)))]
    return candidates


def _matches(policy: ValidationPolicy, context: RuleContext) -> bool:
    match = policy.match
    if not (match.tests or match.where or match.exclude):
        return True
    if not (match.names or match.exclude) or (prefix := context.name_prefix) is None:
        return match.matches(context)
    is_selected = match.first_unmet(context) is None or match.first_unmet(prefix) is None
    return is_selected and match.exemption(context) is None and match.exemption(prefix) is None


def _raise(error: Exception) -> Case:
    raise error


def _subject(request: Request, lookup: Lookup) -> str:
    kind, name = request.kind.kind, request.name
    if request.sub_resource:
        access = AccessContext(request, lookup)
        kind, name = access.target.kind or kind, access.name
    elif not name:
        name = EvalContext(request, lookup).name
    return f'{kind} "{printable(name)}"'


def _findings(
    policy: ValidationPolicy,
    subject: str,
    violations: list[Violation],
    error: str | None,
) -> list[Finding]:
    """The refusal, if there is one, and one for each Exemption that was used."""
    findings = []
    standing = not_exempt(violations)
    if lines := report(standing) + ([error] if error else []):
        outcome = _REFUSED if any(not each.is_error for each in standing) else Outcome.FAILED
        findings.append(policy.finding(outcome, "\n".join(lines), code=_FORBIDDEN, subject=subject))
    if len(standing) == len(violations):
        return findings
    for name in sorted({each.exemption for each in violations if each.exemption}):
        message = "\n".join(report([each for each in violations if each.exemption == name]))
        findings.append(policy.finding(Outcome.EXEMPT, message, subject=subject, exemption=name))
    return findings
