"""Parses the review of a creation without its `managedFields`, which are half of it and seldom needed."""

from typing import Final

import msgspec

from kubegraft.admission import patched_by
from kubegraft.admission.review import Review, checked, parse_review
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.request import Request

# The API server names the operation within this many bytes. To miss it only costs time.
_HEAD: Final = 2048


class _Object(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    api_version: str
    kind: str
    metadata: dict[str, msgspec.Raw]
    spec: Json
    status: Json = msgspec.UNSET


class _Request(Request, kw_only=True):
    object: _Object  # type: ignore[assignment]
    old_object: None = None


class _Review(Review):
    request: _Request


_decode_review: Final = msgspec.json.Decoder(_Review).decode
_decode: Final = msgspec.json.Decoder().decode


def parse_lean_review(body: bytes, *, to_patch: bool = True) -> Review:
    """Any other review, and one that is malformed, is parsed whole."""
    if body.find(b'"CREATE"', 0, _HEAD) < 0:
        return parse_review(body)
    try:
        review = _decode_review(body)
        sent = review.request.object
        metadata = {key: _decode(raw) for key, raw in sent.metadata.items() if key != "managedFields"}
    except (msgspec.DecodeError, RecursionError):
        return parse_review(body)
    obj = {"kind": sent.kind, "apiVersion": sent.api_version, "metadata": metadata, "spec": sent.spec}
    if sent.status is not msgspec.UNSET:
        obj["status"] = sent.status
    if to_patch and patched_by.is_on(obj):  # they tell who wrote it
        return parse_review(body)
    review.request.object = obj  # type: ignore[assignment]
    return checked(review)
