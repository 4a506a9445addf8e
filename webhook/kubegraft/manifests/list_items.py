"""Which item of a list became which, as a person comparing two manifests would see it."""

import json
from collections.abc import Sequence

from kubegraft.core.jsonvalues import Json
from kubegraft.core.pairing import pair

# The first of these that an item has tells it from its neighbours.
_NAMING_KEYS = ("mountPath", "name", "key", "host", "path", "port", "containerPort", "topologyKey", "type")


def naming_key(item: Json) -> str | None:
    if not isinstance(item, dict):
        return None
    return next((key for key in _NAMING_KEYS if isinstance(item.get(key), str | int)), None)


def origins(before: Sequence[Json], after: Sequence[Json]) -> list[int | None]:
    """For each item of `after`, its index in `before`: by content, else by name, else by position."""
    return pair(
        before,
        after,
        lambda _, item: json.dumps(item, sort_keys=True),
        lambda _, item: (key := naming_key(item)) and (key, item[key]),
        lambda index, _: index if len(before) == len(after) else None,
    )
