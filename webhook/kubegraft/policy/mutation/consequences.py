"""The mounts that must go with a volume, for the Pod to stay valid."""

from collections.abc import Callable

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.workloads import CONTAINER_LISTS, list_in

MOUNT_LISTS = ("volumeMounts", "volumeDevices")


def without_orphaned_mounts(before: JsonObject, after: JsonObject) -> JsonObject:
    """Both are a Pod's spec. Drops the mounts of the volumes that only `before` has."""
    gone = volume_names(before) - volume_names(after)
    return without_mounts(after, lambda _, mount: _name(mount) in gone) if gone else after


def volume_names(spec: JsonObject) -> set[str]:
    return {name for volume in list_in(spec, "volumes") if (name := _name(volume))}


def _name(item: Json) -> str:
    return name if type(name := dig(item, "name")) is str else ""


def without_mounts(
    spec: JsonObject,
    is_unwanted: Callable[[JsonObject, Json], bool],
    lists: tuple[str, ...] = CONTAINER_LISTS,
) -> JsonObject:
    """`is_unwanted` is given a container and one of its mounts or devices."""

    def cleaned(container: JsonObject) -> JsonObject:
        deadline.check()
        for field in MOUNT_LISTS:
            mounts = list_in(container, field)
            if len(kept := [mount for mount in mounts if not is_unwanted(container, mount)]) < len(mounts):
                container = container | {field: kept}
        return container

    for name in lists:
        containers = list_in(spec, name)
        if (result := list(map(cleaned, containers))) != containers:
            spec = spec | {name: result}
    return spec
