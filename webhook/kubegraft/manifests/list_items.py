"""Which item of a list became which, as a person comparing two manifests would see it."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from kubegraft.core.jsonvalues import Json

# The first of these that an item has tells it from its neighbours.
_NAMING_KEYS = ("mountPath", "name", "key", "host", "path", "port", "containerPort", "topologyKey", "type")


def naming_key(item: Json) -> str | None:
    if not isinstance(item, dict):
        return None
    return next((key for key in _NAMING_KEYS if isinstance(item.get(key), str | int)), None)


def origins(before: Sequence[Json], after: Sequence[Json]) -> list[int | None]:
    """For each item of `after`, its index in `before`: by content, else by name, else by position."""
    found: list[int | None] = [None] * len(after)
    unpaired = set(range(len(before)))

    def pair_by(label: Callable[[int, Json], Hashable]) -> None:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index in sorted(unpaired):
            waiting[label(index, before[index])].append(index)
        waiting.pop(None, None)
        for index, item in enumerate(after):
            if waiting and found[index] is None and (candidates := waiting.get(label(index, item))):
                found[index] = origin = candidates.popleft()
                unpaired.remove(origin)

    pair_by(lambda _, item: json.dumps(item, sort_keys=True))
    pair_by(lambda _, item: (key := naming_key(item)) and (key, item[key]))
    if len(before) == len(after):
        pair_by(lambda index, _: index)
    return found
