"""Which item of a list became which, as a person comparing two manifests would see it."""

import json
from collections.abc import Sequence

from kubegraft.core.jsonvalues import Json, same
from kubegraft.core.pairing import pair

# The first of these that an item has tells it from its neighbours.
_NAMING_KEYS = ("mountPath", "name", "key", "host", "path", "port", "containerPort", "topologyKey", "type")


def naming_key(item: Json) -> str | None:
    if isinstance(item, dict):
        for key in _NAMING_KEYS:
            if key in item and isinstance(item[key], str | int):
                return key
    return None


def origins(before: Sequence[Json], after: Sequence[Json]) -> list[int | None]:
    """For each item of `after`, its index in `before`: by content, else by name, else by position."""
    if same(before, after[: len(before)]):
        return [*range(len(before)), *[None] * (len(after) - len(before))]
    # To spell out an item is slow, and needless where its name alone can decide.
    are_names_enough = all(len({*map(_name, side)} - {None}) == len(side) for side in (before, after))
    return pair(
        before,
        after,
        *([] if are_names_enough else [lambda _, item: json.dumps(item, sort_keys=True)]),
        lambda _, item: _name(item),
        lambda index, _: index if len(before) == len(after) else None,
    )


def _name(item: Json) -> tuple[str, Json] | None:
    return (key, item[key]) if (key := naming_key(item)) else None
