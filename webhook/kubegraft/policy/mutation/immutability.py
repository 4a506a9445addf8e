"""What policies must leave alone, so that they neither strand an object nor fight its controller."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubegraft.core.jsonvalues import Json, JsonObject, dig, same
from kubegraft.kube.request import Request
from kubegraft.kube.workloads import controller_of, is_mirror
from kubegraft.patch import schema_for
from kubegraft.policy.expressions.paths import with_value
from kubegraft.policy.mutation import consequences
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.immutable_fields import declared_immutable, keep_to_request
from kubegraft.policy.mutation.slots import Slot
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.schemas import ANY_SCHEMA
from kubegraft.policy.values import labels_of


class Restraint(NamedTuple):
    #: The top-level field that it looks after.
    field: str
    #: Takes back what a step should not have done. Returns the very same object if there is nothing.
    apply: Callable[[JsonObject], JsonObject]


_SELECTOR = "spec.selector"
_IMMUTABLE_FIELDS = {
    "/Pod": "spec",
    "/PersistentVolumeClaim": "spec",
    "/PersistentVolume": "spec.volumeMode spec.nodeAffinity spec.csi spec.hostPath spec.local spec.nfs "
    "spec.iscsi spec.fc",
    "/Service": "spec.clusterIP spec.clusterIPs spec.ipFamilies spec.loadBalancerClass "
    "spec.healthCheckNodePort",
    "/Secret": "type",
    "/Node": "spec.podCIDR spec.podCIDRs spec.providerID",
    "/ResourceQuota": "spec.scopes spec.scopeSelector",
    "apps/Deployment": _SELECTOR,
    "apps/ReplicaSet": _SELECTOR,
    "apps/DaemonSet": _SELECTOR,
    "apps/StatefulSet": f"{_SELECTOR} spec.volumeClaimTemplates spec.serviceName spec.podManagementPolicy",
    "apps/ControllerRevision": "data",
    "batch/Job": f"{_SELECTOR} spec.template spec.completions spec.completionMode spec.podFailurePolicy "
    "spec.successPolicy spec.backoffLimitPerIndex spec.managedBy",
    "rbac.authorization.k8s.io/RoleBinding": "roleRef",
    "rbac.authorization.k8s.io/ClusterRoleBinding": "roleRef",
    "storage.k8s.io/StorageClass": "provisioner parameters reclaimPolicy volumeBindingMode",
    "storage.k8s.io/VolumeAttributesClass": "driverName parameters",
    "storage.k8s.io/VolumeAttachment": "spec",
    "storage.k8s.io/CSIDriver": "spec.attachRequired spec.volumeLifecycleModes",
    "scheduling.k8s.io/PriorityClass": "value preemptionPolicy",
    "node.k8s.io/RuntimeClass": "handler",
    "networking.k8s.io/IngressClass": "spec.controller",
    "discovery.k8s.io/EndpointSlice": "addressType",
    "certificates.k8s.io/CertificateSigningRequest": "spec",
    "resource.k8s.io/ResourceClaim": "spec",
    "resource.k8s.io/ResourceClaimTemplate": "spec",
    "apiextensions.k8s.io/CustomResourceDefinition": "spec.group spec.scope spec.names.plural "
    "spec.names.kind",
}
IMMUTABLE = {
    kind: [tuple(field.split(".")) for field in fields.split()] for kind, fields in _IMMUTABLE_FIELDS.items()
}
_SEALED_BY_IMMUTABLE = [("immutable",), ("data",), ("binaryData",), ("stringData",)]
_IDENTITY = [("metadata", "name"), ("metadata", "namespace")]
# A controller finds these again by their labels.
_FOUND_BY_LABELS = frozenset({"/Pod", "apps/ReplicaSet", "apps/ControllerRevision"})


def is_off_limits(request: Request) -> bool:
    for obj in (request.object, request.old_object):
        if type(metadata := dig(obj, "metadata")) is dict and metadata.get("deletionTimestamp"):
            return True
    return request.kind.kind == "Pod" and not request.kind.group and is_mirror(request.object)


def restraints_for(draft: Draft) -> list[Restraint]:
    request = draft.request
    kind, new, old = f"{request.kind.group}/{request.kind.kind}", request.object or {}, request.old_object
    restraints: list[Restraint] = []
    if kind in _FOUND_BY_LABELS and (controller := controller_of(new)):
        restraints.append(_keeping(("metadata", "labels"), labels_of(new)))
        if kind == "apps/ReplicaSet" and controller.get("kind") == "Deployment":
            restraints.append(_immutable(("spec",), Slot(ANY_SCHEMA), new, new))
    if request.operation == "UPDATE" and old:
        root = Slot(schema_for(request.kind.api_version, request.kind.kind) or ANY_SCHEMA)
        restraints += [_immutable(path, root, old, new) for path in _immutable_paths(kind, request, old)]
        if root.schema is ANY_SCHEMA:
            restraints.append(_immutable_by_crd(draft, old, new))
        if _SELECTOR in _IMMUTABLE_FIELDS.get(kind, ""):
            restraints.append(
                _keeping(("spec", "template", "metadata", "labels"), _selected_labels(old, new))
            )
        if kind == "/Pod" and new.get("spec") != old.get("spec"):
            restraints.append(_without_impossible_mounts(new))
    return restraints


def _immutable_paths(kind: str, request: Request, old: JsonObject) -> Iterator[tuple[str, ...]]:
    if request.sub_resource == "ephemeralcontainers":
        yield from [("metadata",), ("spec",), ("status",)]  # the API server would keep nothing else
        return
    yield from _IDENTITY
    yield from IMMUTABLE.get(kind, ())
    if kind in ("/ConfigMap", "/Secret") and old.get("immutable"):
        yield from _SEALED_BY_IMMUTABLE


def _selected_labels(old: JsonObject, new: JsonObject) -> JsonObject:
    """The template's labels that the selector tests, and that the request leaves as they are (or absent)."""
    selector = dig(old, "spec", "selector")
    tested = [*(dig(selector, "matchLabels") or ())]
    tested += [dig(each, "key") for each in dig(selector, "matchExpressions") or ()]
    stored, sent = (labels_of(dig(each, "spec", "template")) for each in (old, new))
    return {key: sent.get(key) for key in tested if sent.get(key) == stored.get(key)}


def _keeping(path: tuple[str, ...], members: JsonObject) -> Restraint:
    def restrain(obj: JsonObject) -> JsonObject:
        current = dig(obj, *path) or {}
        if not members.items() <= current.items():
            for key, value in members.items():
                if current.get(key) != value:
                    obj = with_value(obj, (*path, key), value)
        return obj

    return Restraint(path[0], restrain)


def _immutable(path: tuple[str, ...], root: Slot, old: JsonObject, new: JsonObject) -> Restraint:
    slot, sent, stored = slot_at(root, path), dig(new, *path), dig(old, *path)
    is_untouched = same(stored, sent)

    def restrain(obj: JsonObject) -> JsonObject:
        if (patched := dig(obj, *path)) is sent:
            return obj
        allowed = sent if is_untouched else keep_to_request(stored, sent, patched, slot)
        return obj if allowed is patched else with_value(obj, path, allowed)

    return Restraint(path[0], restrain)


def _immutable_by_crd(draft: Draft, old: JsonObject, new: JsonObject) -> Restraint:
    """The CRD is looked up only once a step has changed the spec."""

    def restrain(obj: JsonObject) -> JsonObject:
        schema = draft.layout.schema
        for path in filter(None, declared_immutable(schema)):
            obj = _immutable(path, Slot(schema), old, new).apply(obj)
        return obj

    return Restraint("spec", restrain)


def _without_impossible_mounts(new: JsonObject) -> Restraint:
    """A Pod gains no volume for its ephemeral container, which cannot mount a part of one either."""
    sent = {each.get("name"): each for each in dig(new, "spec", "ephemeralContainers") or ()}
    own_mounts = {
        (name, dig(mount, "name"), dig(mount, "mountPath"))
        for name, each in sent.items()
        for field in consequences.MOUNT_LISTS
        for mount in each.get(field) or ()
    }

    def restrain(pod: JsonObject) -> JsonObject:
        volumes = consequences.volume_names(pod["spec"])

        def is_impossible(container: JsonObject, mount: Json) -> bool:
            if (container.get("name"), mount.get("name"), mount.get("mountPath")) in own_mounts:
                return False
            return mount.get("name") not in volumes or bool(mount.get("subPath") or mount.get("subPathExpr"))

        spec = consequences.without_mounts(pod["spec"], is_impossible, ("ephemeralContainers",))
        if spec is pod["spec"]:
            return pod
        # An emptied list must not be left behind as a change.
        containers = [
            {
                key: value
                for key, value in each.items()
                if value != [] or key in sent.get(each.get("name"), ())
            }
            for each in spec["ephemeralContainers"]
        ]
        return pod | {"spec": spec | {"ephemeralContainers": containers}}

    return Restraint("spec", restrain)
