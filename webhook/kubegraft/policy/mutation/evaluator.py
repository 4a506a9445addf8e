"""Runs the enforced PatchPolicies together, and then dry-runs each Warn or Audit policy among them."""

from collections.abc import Iterator

import msgspec

from kubegraft.core.findings import Finding, Mode, Outcome, some_of
from kubegraft.core.jsonvalues import same
from kubegraft.kube.request import Request
from kubegraft.policy.base import Evaluation, InForce
from kubegraft.policy.exemptions.selection import exemptions_by_policy
from kubegraft.policy.expressions.context import Target
from kubegraft.policy.index import Bucket, Index
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.kinds import ANY
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.exempted import passed_over, under
from kubegraft.policy.mutation.fixpoint import Selection, run_to_fixpoint
from kubegraft.policy.mutation.immutability import FieldLock, locks_for, off_limits
from kubegraft.policy.mutation.policy import PatchPolicy
from kubegraft.policy.mutation.subresources import through_subresource


class PatchEvaluator:
    def __init__(self, in_force: InForce) -> None:
        exemptions = exemptions_by_policy(in_force, PatchPolicy.source)
        patching = [under(exemptions.get(each.name), each) for each in in_force.of_kind(PatchPolicy)]
        self._all = _Policies(patching, bool(exemptions))
        self._for_subresources = [each for each in patching if each.match.subresources]
        reached: dict[str, dict[PatchPolicy, None]] = {}
        for policy in patching:
            for _, _, subresource, _ in policy.extra_requests:
                reached.setdefault(subresource, {})[policy] = None
        #: By subresource: the policies for the object itself that it could get around.
        self._reached = {name: _Policies(list(each), bool(exemptions)) for name, each in reached.items()}

    def __call__(self, request: Request, lookup: Lookup) -> Evaluation:
        if request.object is None or request.operation == "DELETE":
            return Evaluation(request.object, [])
        if not (reached := self._reached.get(request.sub_resource)):
            return self._directly(request, lookup)
        obj, findings = through_subresource(request, lookup, reached.policies, reached.run_on_parent)
        obj, more = self._directly(msgspec.structs.replace(request, object=obj), lookup)
        findings += more
        return Evaluation(request.object if any(each.refuses for each in findings) else obj, findings)

    def _directly(self, request: Request, lookup: Lookup) -> Evaluation:
        draft = Draft(request, lookup)
        if draft.is_detached and not self._for_subresources:
            return Evaluation(request.object, [])
        try:
            target = draft.target
        except LookupFailed as failure:
            return Evaluation(request.object, self._fail_for_subresource(request, str(failure)))
        return self._all.run(draft, target, None)

    def _fail_for_subresource(self, request: Request, message: str) -> list[Finding]:
        """The kind that a subresource belongs to is unknown, so any policy for one in its group may apply."""
        return [
            policy.failure(message)
            for policy in self._for_subresources
            if {request.sub_resource, ANY}.intersection(policy.match.subresources)
            and any(kind.group in (request.resource.group, ANY) for kind in policy.match.kinds)
        ]


class _Policies:
    def __init__(self, policies: list[PatchPolicy], has_exemptions: bool) -> None:
        self.policies = policies
        self._has_exemptions = has_exemptions
        self._enforced = Index(each for each in policies if each.mode is Mode.ENFORCE)
        self._unenforced = Index(each for each in policies if each.mode is not Mode.ENFORCE)

    def run_on_parent(self, draft: Draft, locks: list[FieldLock]) -> Evaluation:
        return self.run(draft, draft.target._replace(subresource=""), locks)

    def run(self, draft: Draft, target: Target, locks: list[FieldLock] | None) -> Evaluation:
        """Without `locks`, those of the request hold."""
        request, enforced = draft.request, self._enforced.bucket(target)
        if not enforced.policies and not self._unenforced.policies:
            return Evaluation(request.object, [])
        if lock := off_limits(request):
            # Not even a policy that fails may stand in the way.
            findings = run_to_fixpoint(draft, Selection(enforced.candidates, enforced.basis), [lock]).findings
            return Evaluation(request.object, [each for each in findings if each.outcome is Outcome.HELD])
        locks = locks_for(draft) if locks is None else locks
        mutation = run_to_fixpoint(draft, Selection(enforced.candidates, enforced.basis), locks)
        if self._unenforced.policies and not any(finding.refuses for finding in mutation.findings):
            for policy in _matching(self._unenforced.bucket(target), draft, mutation):
                mutation.findings.extend(_dry_run(policy, draft, enforced, locks, mutation))
        if self._has_exemptions and not any(finding.refuses for finding in mutation.findings):
            mutation.findings.extend(_exempt_findings(draft, enforced, locks, mutation))
        return mutation


def _matching(unenforced: Bucket[PatchPolicy], draft: Draft, enforced: Evaluation) -> list[PatchPolicy]:
    """The Warn and Audit policies that match the object as it came, or as it leaves."""
    matching: dict[PatchPolicy, None] = {}
    for obj in (draft.request.object, enforced.object):
        draft.object = obj
        for policy in unenforced.candidates(draft):
            try:
                if policy in matching or not policy.match.matches(draft):
                    continue
            except Exception:
                pass  # its dry run will report the failure
            matching[policy] = None
    return list(matching)


def _exempt_findings(
    draft: Draft, enforced: Bucket[PatchPolicy], locks: list[FieldLock], mutation: Evaluation
) -> Iterator[Finding]:
    """An Exemption is recorded only where its policy would have done something."""
    acted = {finding.key for finding in mutation.findings}
    for policy, exemption in list(passed_over(draft).items()):
        for finding in () if policy.key in acted else _dry_run(policy, draft, enforced, locks, mutation):
            if finding.outcome is Outcome.HELD:
                continue
            said = finding.message or f"would change {some_of(finding.changed_paths)}"
            yield exemption.excuse(policy, said)


def _dry_run(
    policy: PatchPolicy,
    draft: Draft,
    enforced: Bucket[PatchPolicy],
    locks: list[FieldLock],
    without_it: Evaluation,
) -> list[Finding]:
    """What this one policy would do if it were enforced, in its place among those that are."""

    def candidates(draft: Draft) -> list[PatchPolicy]:
        return sorted([*enforced.candidates(draft), policy], key=lambda each: each.rank)

    with_it = run_to_fixpoint(draft, Selection(candidates, enforced.basis), locks)
    own = [finding for finding in with_it.findings if finding.key == policy.key]
    failed = [finding for finding in with_it.findings if finding.refuses]
    if failed and not own:
        return [policy.finding(Outcome.FAILED, f"would make {failed[0].name} fail: {failed[0].message}")]
    makes_no_difference = same(with_it.object, without_it.object)
    return [finding for finding in own if finding.outcome is not Outcome.PATCHED or not makes_no_difference]
