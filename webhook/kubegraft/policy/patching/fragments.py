"""`ensure` and `default`: one walk over a fragment, in which either the fragment or the object wins.

A fragment is compiled to closures, which copy a map or a list only if they change something in it.
"""

import functools
from collections.abc import Callable, Hashable

from kubegraft import deadline
from kubegraft.jsonvalues import Json, JsonObject
from kubegraft.patch.pointer import escape
from kubegraft.policy.patching import compatibility, knowledge
from kubegraft.policy.patching.draft import Draft, Edit, no_edit
from kubegraft.policy.patching.stored import Slot, have_distinct_names


def compile_fragment(fragment: Json, slot: Slot, *, overwrite: bool) -> Edit:
    """In the fragment, None deletes. Nothing else in it is a directive."""
    if fragment is None:
        return _delete if overwrite else no_edit
    if type(fragment) is dict:
        return _creating(fragment, slot, _compatible_map(fragment, slot, overwrite), overwrite)
    if type(fragment) is list and slot.field not in knowledge.REPLACED_WHOLE:
        return _creating(fragment, slot, _list(fragment, slot, overwrite), overwrite)
    return _whole(fragment, slot, overwrite)


def _delete(value: Json, at: str, draft: Draft) -> Json:
    if value is not None:
        draft.reshaped()


def _whole(wanted: Json, slot: Slot, overwrite: bool) -> Edit:
    is_omitted, is_text = slot.omits(wanted), type(wanted) is str

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if value is None:
            if is_omitted:
                return None
        elif not overwrite or (is_text and value == wanted) or slot.equal(value, wanted):
            return value
        draft.wrote(at)
        return wanted

    return edit


def _creating(fragment: Json, slot: Slot, merge: Edit, overwrite: bool) -> Edit:
    """Leaves to `merge` only a value of the fragment's own type."""
    expected = type(fragment)
    fresh = _fresh(fragment, slot)
    if slot.omits(fresh):
        fresh = None
    pointers = _leaves(fresh)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is expected:
            return merge(value, at, draft)
        if fresh is None or (value is not None and not overwrite):
            return value
        if draft.written is not None:
            draft.written += [at + pointer for pointer in pointers]
        return fresh

    return edit


def _fresh(fragment: Json, slot: Slot) -> Json:
    """What the fragment makes where there was nothing: None if it only deletes."""
    if type(fragment) is list:
        return [item for each in fragment if (item := _fresh(each, slot.item)) is not None]
    if type(fragment) is not dict or not fragment:
        return fragment
    forbidden = compatibility.forbidden_fields(fragment, {}, slot)
    members = ((key, _fresh(each, slot.child(key))) for key, each in fragment.items() if key not in forbidden)
    return {key: member for key, member in members if member is not None} or None


def _leaves(value: Json) -> list[str]:
    if type(value) is dict and value:
        return [f"/{escape(key)}{rest}" for key, member in value.items() for rest in _leaves(member)]
    return [f"/{index}" for index in range(len(value))] if type(value) is list and value else [""]


def _compatible_map(fragment: JsonObject, slot: Slot, overwrite: bool) -> Edit:
    """Leaves out of the fragment, or takes out of the object, what Kubernetes would refuse."""
    merge = _map(fragment, slot, overwrite)
    if to_leave_out := compatibility.omissions(fragment, slot, overwrite=overwrite):
        whole = merge

        @functools.lru_cache(maxsize=32)
        def without(paths: compatibility.Omitted) -> Edit:
            return _map(compatibility.without(fragment, paths), slot, overwrite)

        def merge(value: Json, at: str, draft: Draft) -> Json:
            paths = to_leave_out(value)
            return (without(paths) if paths else whole)(value, at, draft)

    if not (overwrite and (make_room := compatibility.making_room(fragment, slot))):
        return merge

    def edit(value: Json, at: str, draft: Draft) -> Json:
        merged = merge(value, at, draft)
        if (result := make_room(merged)) is not merged:
            draft.reshaped()
        return result

    return edit


def _map(fragment: JsonObject, slot: Slot, overwrite: bool) -> Edit:
    members = [
        (key, f"/{escape(key)}", compile_fragment(member, slot.child(key), overwrite=overwrite))
        for key, member in fragment.items()
    ]

    def edit(value: Json, at: str, draft: Draft) -> Json:
        result = value
        for key, pointer, edit_member in members:
            old = value.get(key)
            new = edit_member(old, at + pointer, draft)
            if new is not old:
                if result is value:
                    result = value.copy()
                if new is None:
                    del result[key]
                else:
                    result[key] = new
        return result

    return edit


def _list(fragment: list[Json], slot: Slot, overwrite: bool) -> Edit:
    unkeyed = _unkeyed_list(fragment, slot, overwrite)
    if (key_of := slot.key_function(fragment)) is None:
        return unkeyed
    keyed = _keyed_list(fragment, slot, key_of, overwrite)
    if slot.key_function([None]):  # the key does not depend on the items
        return keyed
    return lambda value, at, draft: (keyed if have_distinct_names(value) else unkeyed)(value, at, draft)


def _keyed_list(
    fragment: list[Json], slot: Slot, key_of: Callable[[Json], Hashable], overwrite: bool
) -> Edit:
    item_slot = slot.item
    wanted = {key_of(item): item for item in fragment}
    edits = {key: _compatible_map(item, item_slot, overwrite) for key, item in wanted.items()}
    fresh = {key: _fresh(item, item_slot) for key, item in wanted.items()}

    def edit(value: Json, at: str, draft: Draft) -> Json:
        result, keys = value, list(map(key_of, value))
        missing = fresh.copy()
        for index, key in enumerate(keys):
            if key in edits:
                missing.pop(key, None)
                if (item := edits[key](value[index], f"{at}/{index}", draft)) is not value[index]:
                    if result is value:
                        result = value.copy()
                    result[index] = item
        return _appended(result, [*missing.values()], at, draft) if missing else result

    return edit


def _unkeyed_list(fragment: list[Json], slot: Slot, overwrite: bool) -> Edit:
    item_slot, wanted = slot.item, _fresh(fragment, slot)

    def ensure(value: Json, at: str, draft: Draft) -> Json:
        missing: list[Json] = []
        texts = {item for item in value if type(item) is str}
        for item in wanted:
            if type(item) is str:
                if item not in texts:
                    texts.add(item)
                    missing.append(item)
                continue
            deadline.check()
            if not any(item_slot.contains(each, item) for each in (*reversed(value), *missing)):
                missing.append(item)
        return _appended(value, missing, at, draft) if missing else value

    def default(value: Json, at: str, draft: Draft) -> Json:
        return _appended(value, wanted, at, draft) if wanted and slot.omits(value) else value

    return ensure if overwrite else default


def _appended(items: list[Json], new: list[Json], at: str, draft: Draft) -> list[Json]:
    for index in range(len(items), len(items) + len(new)):
        draft.wrote(f"{at}/{index}")
    return items + new
