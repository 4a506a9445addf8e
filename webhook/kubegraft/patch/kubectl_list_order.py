"""Replays kubectl's in-place edits of a list, which decide the order of a merged list.

kubectl orders a merged list by looking items up in the live one. By then its deletions and additions have
overwritten that list, as Go slices share memory. The same edits are made here, on the items' keys.
"""

from collections import defaultdict
from collections.abc import Hashable

# Up to this length, a Go slice that runs out of room exactly doubles it.
_DOUBLING_LIMIT = 32


def after_merging_maps(
    live: list[Hashable], deleted: list[Hashable], merged: list[Hashable]
) -> list[Hashable]:
    """A deletion shifts the rest down and leaves the last slot as it was. New items fill such slots."""
    slots, remaining, stale = _slots_by_key(live), dict(enumerate(live)), []
    for key in deleted:
        for slot in sorted(slots.pop(key, ())):
            last_slot, last = remaining.popitem()
            remaining[last_slot] = last
            stale.append(last)
            del remaining[slot]
    added = [key for key in dict.fromkeys(merged) if key not in slots]
    return [*remaining.values(), *added, *stale[::-1][len(added) :]][: len(live)]


def after_merging_scalars(live: list[Hashable], patch: list[Hashable]) -> list[Hashable]:
    """The patch is appended and duplicates are dropped: in the live list itself, if that had the room."""
    both = live + patch
    room = 1 << (len(live) - 1).bit_length()
    if not len(both) <= room <= _DOUBLING_LIMIT:
        return live
    _overwrite_duplicates(both)
    return both[: len(live)]


def without_duplicates(keys: list[Hashable]) -> list[Hashable]:
    """Each key once, in the order that kubectl leaves when it drops duplicates."""
    keys = list(keys)
    return keys[: _overwrite_duplicates(keys)]


def _overwrite_duplicates(keys: list[Hashable]) -> int:
    """Fills the slot of each repeated key with the last key. Returns how many keys are left."""
    slots, size = _slots_by_key(keys), len(keys)
    for index, key in enumerate(keys):
        for slot in sorted(slots[key] - {index}) if index < size else ():
            while slot < size and keys[slot] == key:
                size -= 1
                keys[slot] = last = keys[size]
                slots[last].discard(size)
                slots[last].add(slot)
    return size


def _slots_by_key(keys: list[Hashable]) -> dict[Hashable, set[int]]:
    slots = defaultdict(set)
    for slot, key in enumerate(keys):
        slots[key].add(slot)
    return slots
