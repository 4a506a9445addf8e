"""Lets a default that an earlier request got give way to what its owner now chooses.

`kubectl apply` merges a manifest into the stored object. So a defaulted `value` would meet the owner's new
`valueFrom`, and the API server would refuse the two together.
"""

import contextlib
from collections.abc import Iterator, Sequence

import msgspec

from kubegraft.core.fieldpaths import FieldPath, follow, overlap, with_value
from kubegraft.core.jsonvalues import Json, dig, same
from kubegraft.kube.constraints import IMMUTABLE
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.expressions.computed import computed_in
from kubegraft.policy.mutation.draft import Draft, Layout
from kubegraft.policy.mutation.edits import Edit
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.mutation.watchlist import Watchlist, watchlist_for
from kubegraft.policy.slots import Slot

_OWN_MANAGER = "kubegraft"  # of `scan --fix`


def yielding_to_owner(edit: Edit, layout: Layout, changes: Sequence[tuple[FieldPath, Json]]) -> Edit:
    """`edit` is a `default` step, and `changes` the places that it is applied at, each with its fragment."""
    watchlist = watchlist_for(layout, changes)
    return edit if watchlist is None else _YieldingToOwner(edit, Slot(layout.schema), changes, watchlist)


class _YieldingToOwner(Edit):
    def __init__(
        self, edit: Edit, root: Slot, changes: Sequence[tuple[FieldPath, Json]], watchlist: Watchlist
    ) -> None:
        self._edit = edit
        self._root = root
        self._changes = changes
        self._watchlist = watchlist

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if draft.may_conflict and draft.old_object is not None:
            # From the end, so that no index moves before it is used.
            for path in sorted(self._stale_paths(value, draft), reverse=True):
                value, draft.is_reshaped = _without(value, path), True
        return self._edit.apply(value, at, draft)

    def _stale_paths(self, obj: Json, draft: Draft) -> set[FieldPath]:
        sides = {side.path for found in self._watchlist.conflicts(obj, None) for side in found.sides}
        # The API server may have allocated an immutable value, such as a `clusterIP`.
        fixed = IMMUTABLE.get(f"{draft.request.kind.group}/{draft.request.kind.kind}", ())
        sides = {path for path in sides if not any(overlap(path, each) for each in fixed)}
        stored = draft.old_object
        return {
            next((each for each in _item_and_field(path) if self._is_earlier_default(obj, each, stored)), ())
            for path in sides
        } - {()}

    def _is_earlier_default(self, obj: Json, path: FieldPath, stored: Json) -> bool:
        value, root = follow(obj, path)[0], self._root
        defaults = [
            each
            for place, fragment in self._changes
            if len(place) < len(path) and overlap(place, path)
            for each in _in_fragment(fragment, obj, path, len(place), root)
        ]
        if value is None or not defaults or not same(value, _counterpart(stored, obj, path, root)):
            return False
        if _counterpart(_last_applied(obj), obj, path, root) is not None:
            return False
        fits = any(computed_in(each) or slot_at(root, path).any_contains([value], each) for each in defaults)
        managers = dig(obj, "metadata", "managedFields")
        if isinstance(path[-1], int) and not (fits and managers):
            return False  # a whole item goes only if it is surely the policy's
        if managers:  # what a webhook sets belongs to none of them
            others = (each for each in managers if dig(each, "manager") != _OWN_MANAGER)
            return not any(_owns(dig(each, "fieldsV1"), obj, path) for each in others)
        return fits


def _item_and_field(path: FieldPath) -> list[FieldPath]:
    """An item that was added whole goes whole, since it may not do without the field. A container can."""
    is_in_item = path[2:] and isinstance(path[-2], int) and path[-3] not in CONTAINER_LISTS
    return [path[:-1], path] if is_in_item else [path]


def _in_fragment(fragment: Json, obj: Json, path: FieldPath, depth: int, root: Slot) -> Iterator[Json]:
    """What the fragment, which applies that far down the path, says of its end."""
    if fragment is None:
        return
    if depth == len(path) or not isinstance(fragment, dict | list):
        yield from [fragment] if depth == len(path) or computed_in(fragment) else ()
    elif isinstance(fragment, list):
        slot, live = slot_at(root, path[:depth]), follow(obj, path[: depth + 1])[0]
        keys_of = slot.keys_function(fragment) if slot.has_keys else None
        for item in fragment:
            if keys_of is None or computed_in(item) or keys_of([item]) == keys_of([live]):
                yield from _in_fragment(item, obj, path, depth + 1, root)
    else:
        yield from _in_fragment(fragment.get(path[depth]), obj, path, depth + 1, root)


def _counterpart(other: Json, obj: Json, path: FieldPath, slot: Slot) -> Json:
    """What `other` has at this path of `obj`. A list's item is found by its key or text, if it has one."""
    for step in path:
        match = step
        if isinstance(step, int) and type(other) is list and (keys_of := slot.keys_function(other, obj)):
            keys = keys_of(other)
            match = keys.index(key) if (key := keys_of([obj[step]])[0]) in keys else len(keys)
        elif isinstance(step, int) and type(other) is list and type(obj[step]) is str:
            match = other.index(obj[step]) if obj[step] in other else len(other)
        other, obj, slot = follow(other, [match])[0], obj[step], slot_at(slot, [step])
    return other


def _last_applied(obj: Json) -> Json:
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(dig(obj, "metadata", "annotations", LAST_APPLIED) or "null")


def _owns(fields: Json, obj: Json, path: FieldPath) -> bool:
    """`fields` is one manager's `fieldsV1`."""
    for step in path:
        obj = obj[step]
        if type(fields) is not dict or (isinstance(step, int) and not fields):
            break  # the second is a list that is owned whole
        if isinstance(step, int):
            keyed = ((msgspec.json.decode(key[2:]), each) for key, each in fields.items() if key[:2] == "k:")
            fields = next((each for key, each in keyed if key.items() <= obj.items()), None)
        else:
            fields = fields.get(f"f:{step}")
    return fields is not None


def _without(obj: Json, path: FieldPath) -> Json:
    """A map that this empties goes too."""
    obj = with_value(obj, path, None)
    return _without(obj, path[:-1]) if path[1:] and follow(obj, path[:-1])[0] == {} else obj
