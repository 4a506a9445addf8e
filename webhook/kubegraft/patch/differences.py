"""The difference between two values, as a small JSON Patch."""

import json
from bisect import bisect_left
from collections.abc import Callable
from typing import Final, TypeAlias

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.patch.errors import refuses_bad_values
from kubegraft.patch.pointer import escape

_ABSENT: Final = object()
_Identity: TypeAlias = Callable[[Json], str | None]
_content: Final[_Identity] = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@refuses_bad_values
def diff(before: Json, after: Json) -> list[JsonObject]:
    """The `add`, `remove` and `replace` operations that turn `before` into `after`.

    A subtree that is the same object on both sides is never looked into.
    """
    operations: list[JsonObject] = []
    if not same(before, after):
        _diff_unequal(before, after, "", operations)
    return operations


def _diff_unequal(before: Json, after: Json, path: str, operations: list[JsonObject]) -> None:
    if isinstance(before, dict) and isinstance(after, dict):
        _diff_maps(before, after, path, operations)
    elif isinstance(before, list) and isinstance(after, list):
        _diff_lists(before, after, path, 0, operations, 0)
    else:
        operations.append({"op": "replace", "path": path, "value": after})


def _diff_maps(before: JsonObject, after: JsonObject, path: str, operations: list[JsonObject]) -> None:
    kept = len(after)
    for key, new in after.items():
        old = before.get(key, _ABSENT)
        if old is new:
            continue
        if old is _ABSENT:
            kept -= 1
            operations.append({"op": "add", "path": f"{path}/{escape(key)}", "value": new})
        elif not same(old, new):
            _diff_unequal(old, new, f"{path}/{escape(key)}", operations)
    if kept < len(before):
        operations += [
            {"op": "remove", "path": f"{path}/{escape(key)}"} for key in before if key not in after
        ]


def _diff_lists(
    before: list[Json], after: list[Json], path: str, offset: int, operations: list[JsonObject], attempt: int
) -> None:
    """Lines the items up by name, the gaps that this leaves by content, and the rest by position.

    Operations run from left to right, so `offset` and every index count items of the final list.
    """
    start, old_end, new_end = 0, len(before), len(after)
    while start < old_end and start < new_end and same(before[start], after[start]):
        start += 1
    while start < old_end and start < new_end and same(before[old_end - 1], after[new_end - 1]):
        old_end -= 1
        new_end -= 1
    before, after, offset = before[start:old_end], after[start:new_end], offset + start
    if attempt == 2 or len(before) * len(after) <= 1 or _are_lined_up(before, after):
        _diff_by_position(before, after, path, offset, operations)
        return
    old_start = new_start = 0
    for old, new in [*_anchors(before, after, _content if attempt else _name), (len(before), len(after))]:
        if old > old_start or new > new_start:
            gap = before[old_start:old], after[new_start:new]
            _diff_lists(*gap, path, offset + new_start, operations, attempt + 1)
        if old < len(before) and not same(before[old], after[new]):
            _diff_unequal(before[old], after[new], f"{path}/{offset + new}", operations)
        old_start, new_start = old + 1, new + 1


def _are_lined_up(before: list[Json], after: list[Json]) -> bool:
    """Whether items have only been changed and appended, which is what policies mostly do."""
    if len(before) > len(after):
        return False
    names: set[str] = set()
    for index, item in enumerate(after):
        name = _name(item)
        if name is None or name in names or (index < len(before) and name != _name(before[index])):
            return False
        names.add(name)
    return True


def _diff_by_position(
    before: list[Json], after: list[Json], path: str, offset: int, operations: list[JsonObject]
) -> None:
    for position in range(min(len(before), len(after))):
        old, new, index = before[position], after[position], offset + position
        if not same(old, new):
            first = len(operations)
            _diff_unequal(old, new, f"{path}/{index}", operations)
            if len(operations) > first + 1 and _name(old) != _name(new):
                operations[first:] = [{"op": "replace", "path": f"{path}/{index}", "value": new}]
    for index in range(len(before), len(after)):
        operations.append({"op": "add", "path": f"{path}/{offset + index}", "value": after[index]})
    for index in range(len(before) - 1, len(after) - 1, -1):
        operations.append({"op": "remove", "path": f"{path}/{offset + index}"})


def _anchors(before: list[Json], after: list[Json], identity: _Identity) -> list[tuple[int, int]]:
    """The longest run of items that are unique on both sides and keep their order, as index pairs.

    This is patience diff, which takes n log n where a true longest common subsequence takes n squared.
    """
    old_positions = _unique_positions(before, identity)
    pairs = [
        (old, new)
        for key, new in _unique_positions(after, identity).items()
        if new >= 0 and (old := old_positions.get(key, -1)) >= 0
    ]
    if pairs == sorted(pairs):
        return pairs
    # tails[n] ends the best run of n + 1 pairs so far; each pair remembers the length of the run it ended.
    tails: list[tuple[int, int]] = []
    lengths = []
    for pair in pairs:
        length = bisect_left(tails, pair)
        tails[length : length + 1] = [pair]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _unique_positions(items: list[Json], identity: _Identity) -> dict[str, int]:
    """Each item's index, or -1 if another item has the same identity."""
    positions: dict[str, int] = {}
    for index, key in enumerate(map(identity, items)):
        if key is not None:
            positions[key] = -1 if key in positions else index
    return positions


def _name(item: Json) -> str | None:
    name = item.get("name") if isinstance(item, dict) else None
    return name if isinstance(name, str) else None
