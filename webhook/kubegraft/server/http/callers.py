"""Whom a review is about, read without parsing its objects."""

import msgspec

from kubegraft.kube.request import UserInfo


class _About(msgspec.Struct, rename="camel"):
    user_info: UserInfo | None = None  # in an AdmissionReview
    user: str = ""  # in a SubjectAccessReview


class _Review(msgspec.Struct):
    request: _About | None = None
    spec: _About | None = None


def user_of(body: bytes) -> str | None:
    """None if the body is no review."""
    try:
        review = msgspec.json.decode(body, type=_Review)
    except (ValueError, RecursionError):
        return None
    if (about := review.request or review.spec) is None:
        return None
    return about.user_info.username if about.user_info else about.user
