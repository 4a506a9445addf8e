"""Where an object keeps its Pod, and a Pod its containers."""

from kubegraft.jsonvalues import Json, JsonObject
from kubegraft.policy.values import dig

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")

# Told by shape and not by kind, so that custom workloads such as an Argo Rollout count too.
POD_SPECS = (
    ("spec",),
    ("spec", "template", "spec"),
    ("spec", "jobTemplate", "spec", "template", "spec"),
    ("template", "spec"),
)


def pod_spec_path(obj: Json) -> tuple[str, ...] | None:
    for path in POD_SPECS:
        if type(spec := dig(obj, *path)) is dict and type(spec.get("containers")) is list:
            return path
    return None


def containers_of(obj: Json) -> list[JsonObject] | None:
    """Init and ephemeral ones too. None if the object is neither a Pod nor a workload."""
    if (path := pod_spec_path(obj)) is None:
        return None
    spec = dig(obj, *path)
    return [each for name in CONTAINER_LISTS if type(spec.get(name)) is list for each in spec[name]]
