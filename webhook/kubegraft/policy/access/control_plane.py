"""Requests that only keep the cluster running, and that no policy's author means to stop."""

from kubegraft.core.jsonvalues import dig
from kubegraft.kube.identities import is_control_plane
from kubegraft.kube.request import Request
from kubegraft.policy.access.context import AccessContext
from kubegraft.policy.access.violations import changed_field
from kubegraft.policy.expressions.paths import Path

_REPORTS = ("status", "finalize", "approval")
# What can be edited through those, beside the status.
_EDITS = [
    *(Path(f"object.metadata.{name}") for name in ("labels", "annotations", "finalizers", "ownerReferences")),
    Path("object.spec.finalizers"),
]


def is_routine(context: AccessContext) -> bool:
    """Scheduling, or reporting a status. A policy that refuses every update lets these through."""
    request = context.request
    if request.sub_resource in _REPORTS:
        return is_control_plane(request.user_info) or changed_field(_EDITS, context) is None
    return request.sub_resource == "binding" and is_control_plane(request.user_info)


def completes_deletion(request: Request) -> bool:
    """A Pod's deletion ends with a second DELETE, from its kubelet. Refusing that would only strand it."""
    return (
        request.operation == "DELETE"
        and dig(request.old_object, "metadata", "deletionTimestamp") is not None
        and is_control_plane(request.user_info)
    )
