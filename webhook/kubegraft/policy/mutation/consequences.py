"""What must go with a change to a Pod's spec, for the Pod to stay valid."""

from collections.abc import Callable

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import with_value
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube import constraints
from kubegraft.kube.constraints.terms import maps
from kubegraft.kube.defaulting.builtin_admission import TOKEN_VOLUME_PREFIX
from kubegraft.kube.workloads import CONTAINER_LISTS

MOUNT_LISTS = ("volumeMounts", "volumeDevices")
_PRIORITY_CLASS = "priorityClassName"
_FROM_CLASS = constraints.DERIVED[_PRIORITY_CLASS]
_AUTOMOUNT = "automountServiceAccountToken"

#: The fields of a Pod's spec that defaulting or built-in admission has acted on before a webhook is called.
ADMITTED_FIELDS = (*constraints.DERIVED, *_FROM_CLASS, _AUTOMOUNT, "hostNetwork")


def undo_builtin_admission(old_pod: JsonObject, pod: JsonObject) -> JsonObject:
    """Takes out what built-in admission derived from a changed field. It runs again after a webhook."""
    before, after = old_pod.get("spec") or {}, pod.get("spec") or {}
    is_overruled = any(
        name in before and after.get(name, before[name]) != before[name] for name in _FROM_CLASS
    )
    if is_overruled and _PRIORITY_CLASS in after and after[_PRIORITY_CLASS] == before.get(_PRIORITY_CLASS):
        after = with_value(after, [_PRIORITY_CLASS], None)  # the class would give another value
    spec = after
    for field, derived in constraints.DERIVED.items():
        stale = [name for name in derived if name in spec and spec[name] == before.get(name)]
        if stale and after.get(field) != before.get(field):
            spec = {key: value for key, value in spec.items() if key not in stale}
    if after.get(_AUTOMOUNT) is False and before.get(_AUTOMOUNT) is not False:
        volumes = spec.get("volumes") or []
        if len(kept := [volume for volume in volumes if not _is_token(volume)]) < len(volumes):
            spec = without_orphaned_mounts(spec, spec | {"volumes": kept})
    if before.get("hostNetwork") and not after.get("hostNetwork"):
        # On the host's network, each port was given its own number as `hostPort`.
        for path, port in maps(spec, "containers|initContainers.*.ports.*"):
            if "hostPort" in port and port["hostPort"] == port.get("containerPort"):
                spec = with_value(spec, (*path, "hostPort"), None)
    return pod if spec is pod.get("spec") or not spec else pod | {"spec": spec}


def without_orphaned_mounts(before: JsonObject, after: JsonObject) -> JsonObject:
    """Both are a Pod's spec. Drops the mounts of the volumes that only `before` has."""
    gone = volume_names(before) - volume_names(after)
    return without_mounts(after, lambda _, mount: dig(mount, "name") in gone) if gone else after


def volume_names(spec: JsonObject) -> set[str]:
    return {dig(volume, "name") for volume in spec.get("volumes") or ()}


def without_mounts(
    spec: JsonObject,
    is_unwanted: Callable[[JsonObject, Json], bool],
    lists: tuple[str, ...] = CONTAINER_LISTS,
) -> JsonObject:
    """`is_unwanted` is given a container and one of its mounts or devices."""

    def cleaned(container: JsonObject) -> JsonObject:
        deadline.check()
        for field in MOUNT_LISTS:
            mounts = container.get(field) or []
            if len(kept := [mount for mount in mounts if not is_unwanted(container, mount)]) < len(mounts):
                container = container | {field: kept}
        return container

    for name in lists:
        containers = spec.get(name) or []
        if (result := list(map(cleaned, containers))) != containers:
            spec = spec | {name: result}
    return spec


def _is_token(volume: Json) -> bool:
    return str(dig(volume, "name")).startswith(TOKEN_VOLUME_PREFIX) and "projected" in volume
