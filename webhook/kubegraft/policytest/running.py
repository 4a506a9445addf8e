"""Runs one case, and compares what came of it with what it expects."""

import dataclasses
import functools

import msgspec

from kubegraft.admission import wording
from kubegraft.admission.decision import Snapshot
from kubegraft.authz.guards import Guards
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Outcome
from kubegraft.core.jsonvalues import JsonObject, same
from kubegraft.core.suggestions import suggest
from kubegraft.kube.identities import impersonated_user
from kubegraft.kube.request import Request
from kubegraft.policy.lookup import Lookup, StaticLookup
from kubegraft.policytest.suites import REFUSED, UNCHANGED, Case, Missing, Suite
from kubegraft.simulation import diffs
from kubegraft.simulation.requests import deletion, for_subresource, request_for, resource_of
from kubegraft.simulation.stages import Simulation, simulate_request
from kubegraft.simulation.writes import require_decodable


@dataclasses.dataclass
class CaseResult:
    suite: Suite
    index: int
    failure: str = ""
    diff: list[diffs.Line] = dataclasses.field(default_factory=list)
    correction: JsonObject | str | None = None  # the `expect` with which the case would pass

    @property
    def case(self) -> Case:
        return self.suite.cases[self.index]

    @property
    def place(self) -> str:
        return f"{self.suite.document.source}:{self.suite.document.line(['cases', self.index])}"


def run_case(suite: Suite, index: int) -> CaseResult:
    result = CaseResult(suite, index)
    try:
        _check(result)
    except Missing as error:
        result.failure = str(error)
    return result


def request_of(suite: Suite, index: int) -> tuple[Request, Lookup]:
    case = suite.cases[index]
    obj = suite.object(index, "object")
    old = suite.object(index, "oldObject") if case.old_object else None
    lookup_in = functools.partial(StaticLookup, assume_namespaces=True, namespace=case.namespace)
    lookup = lookup_in(suite.existing)
    require_decodable(filter(None, (obj, old, *suite.cluster)), lookup)
    if old is None and case.operation == "UPDATE":
        old = obj
    user = impersonated_user(case.user, case.groups)
    request = request_for(
        obj.value, lookup, user=user, namespace=case.namespace, old=old.value if old else None
    )
    if case.subresource:
        resource = resource_of(request.kind, lookup)
        if resource and case.subresource not in resource.subresources:
            remedy = suggest(case.subresource, resource.subresources)
            message = f"a {resource.kind} has no such subresource; {remedy}"
            raise InputError(suite.document.problem(message, "cases", index, "subresource"))
        lookup = lookup_in([*suite.existing, request.old_object or request.object or {}])
        request = for_subresource(request, case.subresource, case.body)
    elif case.operation == "DELETE":
        request = deletion(request)
    if case.operation not in (None, request.operation):
        message = f"this case's subresource and oldObject make it {request.operation}; leave this out"
        raise InputError(suite.document.problem(message, "cases", index, "operation"))
    return request, lookup


def _check(result: CaseResult) -> None:
    suite, case = result.suite, result.case
    # Only the policies are under test, not the server's flags.
    snapshot = Snapshot(suite.policies_for(case), guards=Guards(allow_privileged=True))
    if case.by and all(policy.name != case.by for policy in suite.policies.policies):
        raise Missing(f'there is no policy named "{case.by}"')
    request, lookup = request_of(suite, result.index)
    simulation = simulate_request(request, snapshot, lookup)
    result.failure = _wrong_messages(case, simulation) or _not_idempotent(simulation, snapshot, lookup)
    if result.failure:
        return
    if not simulation.decision.allowed:
        if case.expect != REFUSED:
            result.failure, result.correction = f"refused: {simulation.decision.message}", REFUSED
        return

    written = suite.object(result.index, "object").value
    if not case.body and (not request.object or request.object["kind"] == written["kind"]):
        simulation.written = written  # without the namespace that the request adds
    actual = simulation.object
    is_unchanged = not simulation.decision.patch
    if case.expect == UNCHANGED and is_unchanged:
        return
    result.correction = UNCHANGED if is_unchanged else actual
    if case.expect is None:
        result.failure = "`expect` is missing; --update writes it"
    elif case.expect == REFUSED:
        result.failure = "expected a refusal, but the request is allowed"
    elif case.expect == UNCHANGED:
        result.failure = f"expected no change, but {_changers(simulation)}"
        result.diff = diffs.diff_lines(*diffs.without_secrets(*simulation.before_and_after()))
    elif not same(expected := suite.object(result.index, "expect").value, actual):
        result.failure = f"not the expected object (- expected, + actual); {_changers(simulation)}"
        result.diff = diffs.diff_lines(*_masked(expected, actual))


def _masked(expected: JsonObject, actual: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Either may be the Secret, since an expectation can have the wrong kind, or none."""
    if expected.get("kind") == "Secret":
        return diffs.without_secrets(expected, actual)
    actual, expected = diffs.without_secrets(actual, expected)
    return expected, actual


def _changers(simulation: Simulation) -> str:
    names = [finding.name for finding in simulation.decision.findings if finding.is_applied]
    return f"{', '.join(names) or 'no policy'} changed it"


def _wrong_messages(case: Case, simulation: Simulation) -> str:
    """A failure that `--update` cannot mend: a broken policy, or the wrong refusal or warnings."""
    decision = simulation.decision
    for finding in decision.findings:
        if finding.outcome in (Outcome.FAILED, Outcome.IGNORED) and not (case.message or case.warnings):
            return wording.sentence(finding)  # a policy that breaks must not pass for one that works
    refusers = [finding.name for finding in decision.findings if finding.refuses]
    if (case.by or case.message) and decision.allowed:
        return "expected a refusal, but the request is allowed"
    if case.by and case.by not in refusers:
        return f"expected a refusal by {case.by}, but got: {decision.message}"
    if case.message not in decision.message:
        return f'expected a refusal that says "{case.message}", but got: {decision.message}'
    used = sorted({finding.exemption for finding in decision.findings} - {""})
    if case.exempt is not None and used != sorted({*case.exempt}):
        return f"expected the Exemptions [{', '.join(case.exempt)}] to be used, but got [{', '.join(used)}]"
    got = "; ".join(decision.warnings) or "none"
    if case.warnings == [] and decision.warnings:
        return f"expected no warning, but got: {got}"
    for text in case.warnings or ():
        if not any(text in warning for warning in decision.warnings):
            return f'expected a warning that says "{text}", but got: {got}'
    return ""


def _not_idempotent(simulation: Simulation, snapshot: Snapshot, lookup: Lookup) -> str:
    """Sends the result again, with defaults on what the policies added: it must not change twice."""
    if not simulation.decision.patch:
        return ""
    again = simulate_request(
        msgspec.structs.replace(simulation.request, object=simulation.patched), snapshot, lookup
    )
    if not again.decision.patch:
        return ""
    changes = [wording.sentence(finding) for finding in again.decision.findings if finding.is_applied]
    return f"not settled: when the result is sent again, {'; '.join(changes)}"
