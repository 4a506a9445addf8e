"""AccessPolicy: refusals by name, label, content or changed field."""

from kubegraft.policy.access.review import review_access

__all__ = ["review_access"]
