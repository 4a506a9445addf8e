"""The three webhook paths: from the body of a review to the body of its answer."""

import logging
from time import perf_counter
from typing import TypedDict

import msgspec

from kubegraft.admission import wording
from kubegraft.admission.decision import Decision, Snapshot, decide
from kubegraft.admission.lean_review import parse_lean_review
from kubegraft.admission.review import check_types, encode_answer, parse_body, parse_review
from kubegraft.cluster.options import PROBE_ANSWER
from kubegraft.core import deadline, internal_errors
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.request import Request
from kubegraft.policy.base import Stage
from kubegraft.policy.models import GROUP
from kubegraft.server import logs, metrics
from kubegraft.server.decisions import describe
from kubegraft.server.runtime import Runtime

logger = logging.getLogger(__name__)

_PATHS = {stage: f"/{stage}" for stage in Stage}

#: What a replica asks itself, before it says that it is ready.
SAMPLE = b"""{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "-",
"operation": "DELETE", "kind": {"version": "v1", "kind": "Pod"},
"resource": {"version": "v1", "resource": "pods"}}}"""


class _Asked(TypedDict, total=False):
    """The kind of a review and, from the same pass, all that counts of a SubjectAccessReview."""

    kind: str
    apiVersion: Json
    spec: Json


def answer(stage: Stage, body: bytes, runtime: Runtime) -> bytes:
    """Raises InputError for a malformed review."""
    started_at, path = perf_counter(), _PATHS[stage]
    try:
        if path == "/authorize":
            asked = parse_body(body, _Asked, "review")
            if asked.get("kind") == "SubjectAccessReview":
                return _answer_access_review(asked, runtime, started_at)
        snapshot = runtime.snapshot
        is_lean = stage in snapshot.policies.lean_stages
        review = parse_lean_review(body, to_patch=path == "/mutate") if is_lean else parse_review(body)
        decision = _decide(review.request, stage, snapshot, runtime)
        if decision.code == 500:
            check_types(review.request)
    except InputError:
        metrics.count_review(path, "error", perf_counter() - started_at)
        raise
    if path == "/validate" and decision.allowed and review.request.resource.group == GROUP:
        decision.warnings += runtime.settings.installation.warnings_for(_named_namespaces(review.request))
    reply = encode_answer(review, decision)
    metrics.count_review(path, _result(decision), perf_counter() - started_at, decision.findings)
    _record(path, review.request, decision, runtime)
    return reply


def answer_probe(body: bytes) -> bytes:
    """A replica sends itself a dry run, to learn that the API server has its new rules and can reach it."""
    return encode_answer(parse_review(body), Decision(warnings=[PROBE_ANSWER]))


def _answer_access_review(review: _Asked, runtime: Runtime, started_at: float) -> bytes:
    reply = runtime.snapshot.authorizer.answer_access_review(review)  # type: ignore[arg-type]
    result = "allowed" if reply["status"]["allowed"] else "refused"
    metrics.count_review("/authorize", result, perf_counter() - started_at)
    return msgspec.json.encode(reply)


def _decide(request: Request, stage: Stage, snapshot: Snapshot, runtime: Runtime) -> Decision:
    """A failure becomes a refusal, since `failurePolicy: Ignore` would admit after an HTTP error."""
    try:
        deadline.check()  # it may have spent all its time waiting for a thread
        return decide(
            request,
            snapshot,
            runtime.lookup,
            (stage,),
            annotate=runtime.settings.annotate,
            is_live=True,
        )
    except deadline.OutOfTime:
        message = "kubegraft could not finish this review within the API server's timeout; try again"
        return Decision(code=504, message=message)
    except Exception as error:
        return Decision(
            code=500, message=f"could not decide: {internal_errors.report(error, **describe(request))}"
        )


def _named_namespaces(request: Request) -> list[str]:
    """The `match.namespaces` of a policy object that has passed its checks."""
    return [] if request.sub_resource else dig(request.object, "spec", "match", "namespaces") or []


def _result(decision: Decision) -> str:
    if decision.allowed:
        return "patched" if decision.patch else "allowed"
    return "error" if decision.code >= 500 else "refused"


def _record(path: str, request: Request, decision: Decision, runtime: Runtime) -> None:
    reports = decision.reports
    allowed, about = decision.allowed, {"path": path, **describe(request)}
    notable = bool(reports) or not allowed
    level = logging.DEBUG if not notable else logging.WARNING if decision.code >= 500 else logging.INFO
    if logger.isEnabledFor(level):
        # Not the message of a refused policy object, which may quote that object.
        reasons = list(map(wording.sentence, reports)) or [decision.message] * (decision.code >= 500)
        logs.write(
            level, "admitted" if allowed else "refused", about | {"code": decision.code, "reasons": reasons}
        )
    if runtime.decisions:
        runtime.decisions.add(about, decision, notable=notable)
    if runtime.cluster and reports:
        runtime.cluster.record(request, reports)
