"""Which item of an older list became which item of a newer one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from kubegraft.core.jsonvalues import Json


def indices_by_key(
    old: Iterable[tuple[int, Hashable]], new: Iterable[tuple[int, Hashable]]
) -> dict[Hashable, tuple[list[int], list[int]]]:
    """The old and the new indices that have each key, with the keys in the new list's order."""
    groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, keys in ((1, new), (0, old)):
        for index, key in keys:
            groups[key][side].append(index)
    return groups


def pair(
    old: Sequence[Json], new: Sequence[Json], *keys: Callable[[int, Json], Hashable]
) -> list[int | None]:
    """For each new item, its old index. Each of `keys` pairs what is left, except where it gives None."""
    found: list[int | None] = [None] * len(new)
    for key_of in keys:
        taken = set(found)
        if None not in taken or len(taken) > len(old):  # one side has nothing left
            break
        groups = indices_by_key(
            ((index, key_of(index, item)) for index, item in enumerate(old) if index not in taken),
            ((index, key_of(index, item)) for index, item in enumerate(new) if found[index] is None),
        )
        groups.pop(None, None)
        for old_indices, new_indices in groups.values():
            for origin, index in zip(old_indices, new_indices, strict=False):
                found[index] = origin
    return found
