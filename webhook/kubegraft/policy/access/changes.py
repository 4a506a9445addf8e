"""What differs at one path between two states of an object, and how to undo it."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, follow, with_value
from kubegraft.core.jsonvalues import Json, same
from kubegraft.core.pairing import pair
from kubegraft.policy.values import fingerprint, have_distinct_names

# A member's key or index, and its value before and after.
_Pair: TypeAlias = tuple[str | int, Json, Json]


def first_change(before: Json, after: Json, path: Sequence[Segment]) -> FieldPath | None:
    """Where a value was set, changed or removed, with each `[*]` filled in."""
    if EVERY not in path:
        return None if same(follow(before, path)[0], follow(after, path)[0]) else tuple(path)
    if same(before, after):
        return None
    for key, old, new in _pairs(before, after, path[0]):
        if (change := first_change(old, new, path[1:])) is not None:
            return (key, *change)
    return None


def undone(before: Json, after: Json, path: Sequence[Segment], *, keep_new_items: bool) -> Json:
    """`after`, with what `before` has at that path. A new list item loses only that field, or goes whole."""
    if first_change(before, after, path) is None:
        return after
    if not path or after is None:
        return before
    step, rest = path[0], path[1:]
    members = [
        (key, undone(old, new, rest, keep_new_items=keep_new_items))
        for key, old, new in _pairs(before, after, step)
        if keep_new_items or step is not EVERY or old is not None
    ]
    if step is EVERY:
        kept = [(key, value) for key, value in members if value is not None]
        return dict(kept) if type(after) is dict else [value for _, value in kept]
    return with_value(after, (step,), members[0][1])


def with_additions_as_stored(before: Json, after: Json, stored: Json) -> Json:
    """`after`, with whatever it adds to `before` in the form that it has in `stored`.

    The API server's defaults elsewhere are left out, since some copy a value that the user chose.
    """
    if same(before, after):
        return after
    if type(after) is dict and type(before) is dict and type(stored) is dict:
        return {key: with_additions_as_stored(before.get(key), after[key], stored.get(key)) for key in after}
    if type(after) is list and type(before) is list and type(stored) is list:
        pairs = zip(_item_pairs(before, after), stored[: len(after)], strict=False)
        return [with_additions_as_stored(old, new, item) for (_, old, new), item in pairs]
    return stored


def located(value: Json, path: Sequence[Segment]) -> Iterator[tuple[FieldPath, Json]]:
    """Like `follow`, with where each value is."""
    if not path:
        yield (), value
        return
    for key, _, member in _pairs(None, value, path[0]):
        for rest, found in located(member, path[1:]):
            yield (key, *rest), found


def _pairs(before: Json, after: Json, step: Segment) -> Iterator[_Pair]:
    deadline.check()
    if step is not EVERY:
        yield step, follow(before, [step])[0], follow(after, [step])[0]
        return
    old, new = (state if type(state) is dict else {} for state in (before, after))
    yield from ((key, old.get(key), new.get(key)) for key in new | old)
    yield from _item_pairs(*(state if type(state) is list else [] for state in (before, after)))


def _item_pairs(before: list[Json], after: list[Json]) -> Iterator[_Pair]:
    """Items are told apart by name, or else by content, so that moving one changes nothing.

    Scalars, such as arguments, go by position.
    """
    if not before or not all(type(item) is dict for item in (*before, *after)):
        yield from ((index, *items) for index, items in enumerate(zip_longest(before, after)))
        return
    if have_distinct_names(before) and have_distinct_names(after):
        origins = pair(before, after, lambda _, item: item["name"])
    else:  # the items that are left over are taken to have been edited, in order
        origins = pair(before, after, lambda _, item: fingerprint(item), lambda _, item: True)
    for index, origin in enumerate(origins):
        yield index, None if origin is None else before[origin], after[index]
    yield from ((index, before[index], None) for index in sorted(set(range(len(before))) - set(origins)))
