"""What is immutable only at times, or only by its key. This file is only data."""

from collections.abc import Callable
from typing import NamedTuple

from kubegraft.core.jsonvalues import Json, dig


class Mutable(NamedTuple):
    paths: list[tuple[str, ...]]
    #: Given the stored object and the one that would replace it.
    when: Callable[[Json, Json], bool]


def _mutable(prefix: str, fields: str, when: Callable[[Json, Json], bool]) -> Mutable:
    return Mutable([tuple(f"{prefix}.{field}".split(".")) for field in fields.split()], when)


def _unless_both(holds: Callable[[Json], bool]) -> Callable[[Json, Json], bool]:
    return lambda old, new: not (holds(dig(old, "spec")) and holds(dig(new, "spec")))


def _is_balanced(spec: Json) -> bool:
    return bool(dig(spec, "type") == "LoadBalancer")


def _has_health_check(spec: Json) -> bool:
    return _is_balanced(spec) and dig(spec, "externalTrafficPolicy") == "Local"


def _has_address(spec: Json) -> bool:
    return bool(dig(spec, "type") != "ExternalName")


def _has_never_run(old: Json, _new: Json) -> bool:
    return bool(dig(old, "spec", "suspend") and not dig(old, "status", "startTime"))


#: By group and kind: the exceptions from `constraints.IMMUTABLE`.
MUTABLE = {
    "/Service": [
        _mutable("spec", "loadBalancerClass", _unless_both(_is_balanced)),
        _mutable("spec", "healthCheckNodePort", _unless_both(_has_health_check)),
        _mutable("spec", "clusterIP clusterIPs ipFamilies", _unless_both(_has_address)),
    ],
    "batch/Job": [
        _mutable("spec.template.metadata", "labels annotations", _has_never_run),
        _mutable("spec.template.spec", "nodeSelector tolerations schedulingGates", _has_never_run),
        _mutable("spec.template.spec.affinity", "nodeAffinity", _has_never_run),
    ],
}

#: By group and kind: an amount that an update can only raise (1) or only lower (-1).
ONE_WAY = {
    "/Pod": (("spec", "activeDeadlineSeconds"), -1),
    "/PersistentVolumeClaim": (("spec", "resources", "requests", "storage"), 1),
}

#: By group and kind: immutable fields that the API server drops if they are invalid. None may be mended.
DROPPED = {"/PersistentVolumeClaim": [("spec", "dataSource")]}

#: By group and kind: how the keys start of the annotations that an update cannot add, change or remove.
IMMUTABLE_ANNOTATIONS = {
    "/Pod": ("container.apparmor.security.beta.kubernetes.io/", "kubernetes.io/config.mirror"),
    "/PersistentVolumeClaim": ("volume.beta.kubernetes.io/storage-class",),
}
