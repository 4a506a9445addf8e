"""AdmissionReviews on the wire, in v1 and v1beta1."""

import functools
from typing import Any, Literal, TypeVar

import msgspec

from kubegraft.admission.decision import Decision
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import TOO_DEEP, JsonObject, too_deep
from kubegraft.kube.defaulting.decoding import decoded
from kubegraft.kube.request import Request
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.patch import schema_for
from kubegraft.patch.resources import builtin_resources

Body = TypeVar("Body")

_TOO_DEEP = f"the body is {TOO_DEEP}"


class Review(msgspec.Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1", "admission.k8s.io/v1beta1"]
    kind: Literal["AdmissionReview"]
    request: Request


def parse_body(body: bytes, shape: type[Body], name: str) -> Body:
    try:
        parsed: Body = _decoder(shape).decode(body)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise InputError(f"the body is not a valid {name}: {error}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    return parsed


# Without a decoder, msgspec studies the type at each call, which takes longer than to parse a small body.
@functools.cache
def _decoder(shape: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def check_depth(*objects: JsonObject | None) -> None:
    if too_deep(*objects):
        raise InputError(_TOO_DEEP)


def parse_review(body: bytes) -> Review:
    return checked(parse_body(body, Review, "AdmissionReview"))


def checked(review: Review) -> Review:
    request = review.request
    if not request.uid:
        raise InputError("request.uid is empty")
    if request.object is None and request.operation in ("CREATE", "UPDATE"):
        raise InputError(f"request.object is missing, and the operation is {request.operation}")
    check_depth(request.object, request.old_object, request.options)
    return review


def check_types(request: Request) -> None:
    """Raises InputError for an object that no API server would send. Slow: call it only after a failure."""
    kind, resource = (request.kind.api_version, request.kind.kind), request.resource
    # Policies go by the kind, and the guards by the resource.
    kinds = [kind] + [
        (each.api_version, each.kind)
        for each in builtin_resources()
        if (each.group, each.plural) == (resource.group, resource.resource) and each.preferred
    ]
    for obj in (each for each in (request.object, request.old_object) if each is not None):
        if (obj.get("apiVersion"), obj.get("kind")) != kind:
            raise InputError("an object's apiVersion and kind are not those of request.kind")
        for each in dict.fromkeys(kinds):
            decoded(obj, schema_for(*each) or ANY_SCHEMA)


def encode_answer(review: Review, decision: Decision) -> bytes:
    response: JsonObject = {"uid": review.request.uid, "allowed": decision.allowed}
    if not decision.allowed:
        response["status"] = {"code": decision.code, "message": decision.message}
        if decision.code == 403:
            response["status"]["reason"] = "Forbidden"
    if decision.patch:
        response["patchType"] = "JSONPatch"
        response["patch"] = msgspec.json.encode(decision.patch)  # bytes, which are sent in base64
    if decision.warnings:
        response["warnings"] = decision.warnings
    if decision.findings:
        # One key for all, since a key is too short to hold a policy's name.
        response["auditAnnotations"] = {"findings": decision.encoded_findings().decode()}
    return msgspec.json.encode({"apiVersion": review.api_version, "kind": review.kind, "response": response})
