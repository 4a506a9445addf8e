"""Fields that look absent, but have a value all the same, so that `default` must not set them."""

from collections.abc import Callable
from typing import TypeAlias

from kubegraft.core.fieldpaths import with_value
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.slots import Slot

Paths: TypeAlias = tuple[tuple[str, ...], ...]
#: Given the live map, the paths of a fragment that it has set by implication.
Finder: TypeAlias = Callable[[JsonObject], Paths]

RESOURCES = "ResourceRequirements"


def fields_of(fragment: JsonObject, slot: Slot) -> Finder | None:
    """None if there can be none."""
    if slot.definition == "EnvVar":
        # A variable with no value is set to the empty string.
        return lambda live: (("value",),) if "valueFrom" in live else (("value",), ("valueFrom",))
    if slot.definition == RESOURCES and type(requests := fragment.get("requests")) is dict:
        # Kubernetes copies a limit to the request.
        return _set_by("limits", "requests", list(requests))
    if slot.definition == "Secret" and type(texts := fragment.get("stringData")) is dict:
        # The API server has moved `stringData` into `data`, and would overwrite that with ours.
        return _set_by("data", "stringData", list(texts))
    return None


def _set_by(source: str, field: str, keys: list[str]) -> Finder:
    def find(live: JsonObject) -> Paths:
        if not isinstance(given := live.get(source), dict):
            return ()
        return tuple([(field, key) for key in keys if given.get(key) is not None])

    return find


def without(fragment: JsonObject, paths: Paths) -> JsonObject:
    """A map that this empties goes too."""
    for path in paths:
        fragment = with_value(fragment, path, None)
        if len(path) > 1 and not fragment[path[0]]:
            fragment = with_value(fragment, path[:1], None)
    return fragment
