"""`ensure` and `default`: one walk over a fragment, in which either the fragment or the object wins.

A fragment is compiled to closures, which copy a map or a list only if they change something in it.
"""

import functools
from collections.abc import Hashable

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube import constraints
from kubegraft.patch.pointer import escape
from kubegraft.policy.mutation import implied, list_items, variables
from kubegraft.policy.mutation.draft import ITSELF, Draft, Edit, no_edit
from kubegraft.policy.slots import KeysOf, Slot, by_texts
from kubegraft.policy.values import have_no_name_twice


def compile_fragment(fragment: Json, slot: Slot, *, overwrite: bool) -> Edit:
    """In the fragment, None deletes. Nothing else in it is a directive."""
    merge = _compile(fragment, slot, overwrite)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        draft.fragments[at] = fragment
        return merge(value, at, draft)

    return edit


def _compile(fragment: Json, slot: Slot, overwrite: bool) -> Edit:
    deadline.check()
    if fragment is None:
        return _delete if overwrite else no_edit
    if type(fragment) is dict:
        return _map_or_less(fragment, slot, overwrite)
    if type(fragment) is list and slot.field not in constraints.REPLACED_WHOLE:
        edit = _list(fragment, slot, overwrite)
        if slot.field == "env":
            return list_items.ordering_variables(edit, _names(fragment) if overwrite else None)
        return edit
    return _whole(fragment, slot, overwrite)


def _names(items: list[Json]) -> set[Json]:
    return {str(dig(item, "name")) for item in items}


def _delete(value: Json, at: str, draft: Draft) -> Json:
    if value is not None:
        draft.is_reshaped = True


def _whole(wanted: Json, slot: Slot, overwrite: bool) -> Edit:
    is_omitted, is_text = slot.omits(wanted), type(wanted) is str

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if value is None:
            if is_omitted:
                return None
        elif not overwrite or (is_text and value == wanted) or slot.equal(value, wanted):
            return value
        draft.written.append((at, ITSELF))
        return wanted

    return edit


def _creating(fragment: Json, slot: Slot, overwrite: bool) -> Edit:
    """For where the object has no map or list to merge the fragment into."""
    fresh = _fresh(fragment, slot)
    if fresh is None or slot.omits(fresh):
        return no_edit
    leaves = _leaves(fresh)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if value is not None and not overwrite:
            return value
        draft.written.append((at, leaves))
        return fresh

    return edit


def _fresh(fragment: Json, slot: Slot) -> Json:
    """What the fragment makes where there was nothing: None if it only deletes."""
    if type(fragment) is list:
        items = [item for each in fragment if (item := _fresh(each, slot.item)) is not None]
        return variables.in_order(items, _names(items)) if slot.field == "env" else items
    if type(fragment) is not dict or not fragment:
        return fragment
    deadline.check()
    members = ((key, _fresh(each, slot.child(key))) for key, each in fragment.items())
    return {key: member for key, member in members if member is not None} or None


def _leaves(value: Json) -> list[str]:
    if type(value) is dict and value:
        return [f"/{escape(key)}{rest}" for key, member in value.items() for rest in _leaves(member)]
    return [f"/{index}" for index in range(len(value))] if type(value) is list and value else [""]


def _map_or_less(fragment: JsonObject, slot: Slot, overwrite: bool) -> Edit:
    """`default` leaves out the fields that the object has set by implication."""
    if overwrite and fragment.get("value") == "" and slot.definition == "EnvVar":
        fragment = fragment | {"valueFrom": None}  # an empty value is not stored, so no conflict would show
    whole = _map(fragment, slot, overwrite)
    if overwrite or (already_set := implied.fields_of(fragment, slot)) is None:
        return whole

    @functools.lru_cache(maxsize=32)
    def without(paths: implied.Paths) -> Edit:
        return _map(implied.without(fragment, paths), slot, overwrite)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        paths = already_set(value) if type(value) is dict else ()
        return (without(paths) if paths else whole)(value, at, draft)

    return edit


def _map(fragment: JsonObject, slot: Slot, overwrite: bool) -> Edit:
    """Each half is compiled when it is first needed: a large copied value mostly needs only one."""
    create: Edit | None = None
    created: Json = None
    members: list[tuple[str, str, Edit]] | None = None

    def edit(value: Json, at: str, draft: Draft) -> Json:
        nonlocal create, created, members
        if type(value) is not dict:
            create = create or _creating(fragment, slot, overwrite)
            if type(value := create(value, at, draft)) is dict:
                created = value
            return value
        if value is created:
            return value
        if members is None:
            members = [
                (key, f"/{escape(key)}", _compile(member, slot.child(key), overwrite))
                for key, member in fragment.items()
            ]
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
    if (keys_of := slot.keys_function(fragment)) is None:
        return _unkeyed_list(fragment, slot, overwrite)
    keyed = _keyed_list(fragment, slot, keys_of, overwrite)
    if slot.has_keys:
        return keyed
    unkeyed = _unkeyed_list(fragment, slot, overwrite)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        return (keyed if type(value) is list and have_no_name_twice(value) else unkeyed)(value, at, draft)

    return edit


def _keyed_list(fragment: list[Json], slot: Slot, keys_of: KeysOf, overwrite: bool) -> Edit:
    create, item_slot = _creating(fragment, slot, overwrite), slot.item
    wanted = dict(zip(keys_of(fragment), fragment, strict=True))
    fresh = {key: _fresh(item, item_slot) for key, item in wanted.items()}
    edits = {
        key: list_items.minding_source(
            _map_or_less(item, item_slot, overwrite), fresh[key], slot.field, overwrite=overwrite
        )
        for key, item in wanted.items()
    }

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list:
            return create(value, at, draft)
        result, positions, missing = value, draft.positions(at, value, keys_of), []
        for key, item in fresh.items():
            if key not in positions.first:
                missing.append(item)
        if len(missing) < len(fresh):
            for index, key in sorted([(index, each) for each in fresh for index in positions.of([each])]):
                old = value[index]
                # Most often the item is one that this very fragment has put there.
                if old is not fresh[key] and (new := edits[key](old, f"{at}/{index}", draft)) is not old:
                    if result is value:
                        result = value.copy()
                    result[index] = new
        return _appended(result, missing, at, draft) if missing else result

    return edit


def _unkeyed_list(fragment: list[Json], slot: Slot, overwrite: bool) -> Edit:
    create, item_slot, wanted = _creating(fragment, slot, overwrite), slot.item, _fresh(fragment, slot)
    # Each item, with a key that whatever contains it has too. A text that is given twice is wanted once.
    searches: list[tuple[Json, KeysOf, Hashable]] = []
    for each in {it if type(it) is str else id(it): it for it in wanted}.values():
        texts_of = by_texts(((),) if type(each) is str else tuple(item_slot.text_paths(each)))
        searches.append((each, texts_of, texts_of([each])[0]))

    def ensure(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list:
            return create(value, at, draft)
        missing: list[Json] = []
        for item, keys_of, key in searches:
            alike = [value[index] for index in draft.positions(at, value, keys_of).of([key])]
            if type(item) is str:
                if not alike:
                    missing.append(item)
            elif not item_slot.any_contains(alike, item) and not item_slot.any_contains(missing, item):
                missing.append(item)
                deadline.check()
        return _appended(value, missing, at, draft) if missing else value

    def default(value: Json, at: str, draft: Draft) -> Json:
        is_absent = value is None or (value == [] and wanted and slot.omits(value))
        return create(None, at, draft) if is_absent else value

    if overwrite and slot.field == "tolerations" and all(type(each) is dict for each in wanted):
        return list_items.ensuring_tolerations(wanted, create)
    return ensure if overwrite else default


def _appended(items: list[Json], new: list[Json], at: str, draft: Draft) -> list[Json]:
    for index in range(len(items), len(items) + len(new)):
        draft.written.append((f"{at}/{index}", ITSELF))
    return items + new
