"""The workload that a Pod belongs to, from the Pod alone. It is a name for people, and proves nothing."""

import time

from kubegraft.core.jsonvalues import dig
from kubegraft.kube.request import Request

_MONTH = 31 * 24 * 60  # in minutes


def workload_of(request: Request) -> str:
    """Such as `Deployment/web`. Empty for all but a controller's Pod."""
    if request.kind.kind != "Pod" or request.kind.group:
        return ""
    metadata = dig(request.object or request.old_object, "metadata")
    owners = dig(metadata, "ownerReferences")
    for owner in owners if type(owners) is list else ():
        if dig(owner, "controller") and (kind := owner.get("kind")) != "Node":
            name = str(owner.get("name"))
            stem, _, suffix = name.rpartition("-")
            if kind == "ReplicaSet" and suffix == dig(metadata, "labels", "pod-template-hash"):
                return f"Deployment/{stem}"
            if kind == "Job" and _is_a_recent_minute(suffix):
                return f"CronJob/{stem}"
            return f"{kind}/{name}"
    return ""


def _is_a_recent_minute(text: str) -> bool:
    """A CronJob names each Job for the minute since 1970 in which it was due."""
    return len(text) == 8 and text.isdecimal() and abs(time.time() / 60 - int(text)) < _MONTH
