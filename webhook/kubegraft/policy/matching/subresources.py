"""The subresources through which an object can be changed or deleted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubegraft.core.fieldpaths import EVERY, FieldPath, overlap
from kubegraft.core.jsonvalues import dig
from kubegraft.kube.request import GroupVersionResource
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.kinds import ANY, Kind, builtin_subresources

LABELS: FieldPath = ("metadata", "labels")
ANNOTATIONS: FieldPath = ("metadata", "annotations")
REPLICAS: FieldPath = ("spec", "replicas")
NODE_NAME: FieldPath = ("spec", "nodeName")
WHOLE_OBJECT: FieldPath = ()

_CRDS = GroupVersionResource(group="apiextensions.k8s.io", version="v1", resource="customresourcedefinitions")
_METADATA_AND_STATUS = (("metadata",), ("status",))
_RESOURCES = (
    ("spec", "resources"),
    *(("spec", name, EVERY, field) for name in CONTAINER_LISTS for field in ("resources", "resizePolicy")),
)


class Subresource(NamedTuple):
    owner: tuple[str, str] | None  # the one group and kind that has it
    operation: str  # as admission sees it
    effect: str  # on the parent
    writes: tuple[FieldPath, ...]


SUBRESOURCES = {
    "status": Subresource(None, "UPDATE", "UPDATE", _METADATA_AND_STATUS),
    "scale": Subresource(None, "UPDATE", "UPDATE", (REPLICAS,)),
    "finalize": Subresource(
        ("", "Namespace"), "UPDATE", "UPDATE", (*_METADATA_AND_STATUS, ("spec", "finalizers"))
    ),
    "approval": Subresource(
        ("certificates.k8s.io", "CertificateSigningRequest"), "UPDATE", "UPDATE", _METADATA_AND_STATUS
    ),
    "resize": Subresource(("", "Pod"), "UPDATE", "UPDATE", _RESOURCES),
    "ephemeralcontainers": Subresource(("", "Pod"), "UPDATE", "UPDATE", (("spec", "ephemeralContainers"),)),
    # A Binding's labels reach the Pod only under the PodTopologyLabelsAdmission feature gate.
    "binding": Subresource(("", "Pod"), "CREATE", "UPDATE", (NODE_NAME, LABELS, ANNOTATIONS)),
    "eviction": Subresource(("", "Pod"), "CREATE", "DELETE", (WHOLE_OBJECT,)),
}


class SubresourceRule(NamedTuple):
    """Requests that a policy has to see beside those that it names. The group and kind may be `*`."""

    group: str
    kind: str
    subresource: str
    operation: str


LEGACY_BINDINGS = SubresourceRule("", "Binding", "", "CREATE")


def subresources_reaching(
    kinds: Sequence[Kind], operations: Sequence[str], watched: Sequence[FieldPath]
) -> Iterator[SubresourceRule]:
    """Only those that can write a watched field: a policy on images never delays a status update."""
    for kind in kinds:
        existing = builtin_subresources(kind)
        for name, (owner, operation, effect, writes) in SUBRESOURCES.items():
            if owner and not (kind.group in (owner[0], ANY) and kind.kind in (owner[1], ANY)):
                continue
            if existing is None and name == "scale":
                writes = (("spec",),)  # a CRD chooses the field
            exists = existing is None or name in existing
            if exists and effect in operations and any_overlap(watched, writes):
                yield SubresourceRule(*(owner or (kind.group, kind.kind)), name, operation)


def replicas_field(resource: GroupVersionResource, lookup: Lookup) -> FieldPath:
    """What `scale` sets, which a CRD chooses."""
    crd = lookup.get(_CRDS, "", f"{resource.resource}.{resource.group}") if "." in resource.group else None
    for version in dig(crd, "spec", "versions") or ():
        path = dig(version, "subresources", "scale", "specReplicasPath")
        if path and version.get("name") == resource.version:
            return tuple(path.split(".")[1:])
    return REPLICAS


def fields_of(path: Path, pod_spec: FieldPath = ("spec",)) -> list[FieldPath]:
    """Where in the object a path looks. `containers` stands for up to three lists."""
    if path.root != "containers":
        return [path.segments]
    is_indexed = bool(path.segments) and path.segments[0] is not EVERY
    return [(*pod_spec, name, *path.segments) for name in CONTAINER_LISTS[: 1 if is_indexed else None]]


def any_overlap(some: Sequence[FieldPath], others: Sequence[FieldPath]) -> bool:
    return any(overlap(one, other) for one in some for other in others)
