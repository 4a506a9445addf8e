"""Fields that look absent, but have a value all the same, so that `default` must not set them."""

from collections.abc import Callable
from typing import TypeAlias

from kubegraft.core.fieldpaths import with_value
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.policy.slots import Slot

Paths: TypeAlias = tuple[tuple[str, ...], ...]

RESOURCES = "ResourceRequirements"


def fields_of(fragment: JsonObject, slot: Slot) -> Callable[[JsonObject], Paths] | None:
    """Given the live map, which of the fragment's paths those are. None if there can be none."""
    if slot.definition == "EnvVar":
        # A variable with no value is set to the empty string.
        return lambda live: (("value",),) if "valueFrom" in live else (("value",), ("valueFrom",))
    if slot.definition == RESOURCES and type(requests := fragment.get("requests")) is dict:
        # Kubernetes copies a limit to the request.
        return lambda live: tuple(
            ("requests", name) for name in requests if dig(live, "limits", name) is not None
        )
    if slot.definition == "Secret" and type(texts := fragment.get("stringData")) is dict:
        # The API server has moved `stringData` into `data`, and would overwrite that with ours.
        return lambda live: tuple(("stringData", key) for key in texts if dig(live, "data", key) is not None)
    return None


def without(fragment: JsonObject, paths: Paths) -> JsonObject:
    """A map that this empties goes too."""
    for path in paths:
        fragment = with_value(fragment, path, None)
        if len(path) > 1 and not fragment[path[0]]:
            fragment = with_value(fragment, path[:1], None)
    return fragment
