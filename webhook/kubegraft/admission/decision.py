"""The one function that decides a request, for the server and for every command."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import msgspec

from kubegraft.admission import crd_deletion, patched_by, wording
from kubegraft.authz.authorizer import Authorizer
from kubegraft.authz.guards import Guards
from kubegraft.core import internal_errors
from kubegraft.core.findings import Finding, Mode, Outcome, Source, reported
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import GroupVersionResource, Request
from kubegraft.patch import diff
from kubegraft.policy.base import Stage
from kubegraft.policy.exemptions.ownership import without_false_claims
from kubegraft.policy.exemptions.writes import writes_an_exemption
from kubegraft.policy.loading import check_policy_request
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.models import GROUP
from kubegraft.policy.policy_set import PolicySet

_CODES = {Outcome.REFUSED: 403, Outcome.FAILED: 500}
ALL_STAGES = frozenset(Stage)
# Reading a member from its enum takes as long as a call.
_MUTATE, _VALIDATE, _AUTHORIZE = Stage.MUTATE, Stage.VALIDATE, Stage.AUTHORIZE


class Snapshot(msgspec.Struct, frozen=True):
    """All that a decision rests on. It is replaced whole, so no request sees half of a change."""

    policies: PolicySet
    authorizer: Authorizer = Authorizer()
    guards: Guards = Guards()


class Decision(msgspec.Struct, kw_only=True):
    code: int = 200
    message: str = ""
    object: JsonObject | None = None  # as it is admitted
    patch: list[JsonObject] = []
    warnings: list[str] = []
    findings: list[Finding] = []
    reports: list[Finding] = []  # the findings that someone should hear of
    _encoded: bytes = b""

    @property
    def allowed(self) -> bool:
        return self.code == 200

    def encoded_findings(self) -> bytes:
        """For both the audit annotation and the record of decisions."""
        self._encoded = self._encoded or msgspec.json.encode(self.findings)
        return self._encoded


def decide(
    request: Request,
    snapshot: Snapshot,
    lookup: Lookup,
    stages: Collection[Stage] = ALL_STAGES,
    *,
    annotate: bool = False,
    is_live: bool = False,
) -> Decision:
    """Runs the stages in the API server's order: the checks see the patched object.

    `is_live` says that an API server has sent the request, so that its user did write this object.
    """
    request = snapshot.authorizer.identified(request)
    received = request.object
    findings: list[Finding] = []
    # A policy that could refuse or rewrite policies could stop its own repair.
    is_policy_object = request.resource.group == GROUP
    validates = _VALIDATE in stages

    if _MUTATE in stages and not is_policy_object:
        mutation = snapshot.policies.mutate(request, lookup)
        findings += mutation.findings
        patched = mutation.object
        if is_live and patched and snapshot.policies.exempts_workloads:
            patched = without_false_claims(request, patched)
        if annotate and patched:
            patched = patched_by.annotated(request, patched, mutation.findings, snapshot.policies)
        if patched is not received:
            request = msgspec.structs.replace(request, object=patched)
    if _AUTHORIZE in stages:
        findings += _fail_closed(
            Source.AUTHORIZATION_MODE, lambda: filter(None, [snapshot.authorizer.review(request)])
        )
    if validates and not is_policy_object:
        findings += _fail_closed(
            Source.GUARD, lambda: snapshot.guards.review(request, partial(_get_if_readable, lookup))
        )
    if validates and (not is_policy_object or writes_an_exemption(request)):
        policies = snapshot.policies.about_exemptions if is_policy_object else snapshot.policies
        checked = patched_by.hidden(request)
        for source, evaluate in policies.evaluators[_VALIDATE].items():
            findings += _fail_closed(source, lambda: evaluate(checked, lookup).findings)  # noqa: B023
        if request.operation == "DELETE":
            findings += crd_deletion.review(request, policies, lookup)

    decision = Decision(object=received, findings=findings, reports=reported(findings))
    refusals: list[Finding] = []
    if decision.reports:
        decision.warnings = wording.warnings(decision.reports)
        refusals = [finding for finding in decision.reports if finding.refuses]
    if refusals:
        decision.code = min(finding.code or _CODES[finding.outcome] for finding in refusals)
        decision.message = wording.refusal(refusals)
    elif validates and is_policy_object:
        if problems := check_policy_request(request, lookup):
            decision.code = 422
            decision.message = "\n".join(map(str, problems))
        else:
            from kubegraft.policy.linting.traps import traps_in_request  # which imports every kind

            decision.warnings += wording.trap_warnings(request.name, traps_in_request(request, lookup))
    elif request.object is not received:
        decision.object = request.object
        decision.patch = diff(received, request.object)
    return decision


def _get_if_readable(
    lookup: Lookup, resource: GroupVersionResource, namespace: str, name: str
) -> JsonObject | None:
    try:
        return lookup.get(resource, namespace, name)
    except LookupFailed:
        return None


def _fail_closed(source: Source, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """An error while deciding is a refusal."""
    try:
        return list(check())
    except Exception as error:
        return [
            Finding(source, "", Mode.ENFORCE, Outcome.FAILED, internal_errors.report(error, check=source))
        ]
