"""`ensure` and `default`: one walk over a fragment, in which either the fragment or the object wins."""

from functools import lru_cache

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject, dig, same
from kubegraft.kube import constraints
from kubegraft.patch.pointer import escape
from kubegraft.policy.mutation import implied, list_items, node_terms, variables
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.edits import NO_EDIT, Calling, Edit, Member
from kubegraft.policy.mutation.positions import Sought
from kubegraft.policy.slots import KeysOf, Slot
from kubegraft.policy.values import have_no_name_twice


def compile_fragment(fragment: Json, slot: Slot, *, overwrite: bool) -> Edit:
    """In the fragment, None deletes. Nothing else in it is a directive."""
    return _Fragment(fragment, _compile(fragment, slot, overwrite))


class _Fragment(Edit):
    def __init__(self, fragment: Json, merge: Edit) -> None:
        self._fragment = fragment
        self._merge = merge

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        draft.fragments.append(self._fragment)
        draft.fragments_at.append(at)
        return self._merge.apply(value, at, draft)


def _compile(fragment: Json, slot: Slot, overwrite: bool) -> Edit:
    deadline.check()
    if fragment is None:
        return Calling(_delete) if overwrite else NO_EDIT
    if type(fragment) is dict:
        return _map_or_less(fragment, slot, overwrite)
    if type(fragment) is list and slot.field not in constraints.REPLACED_WHOLE:
        edit = _list(fragment, slot, overwrite)
        if slot.field == "env":
            return list_items.OrderingVariables(edit, _names(fragment) if overwrite else None)
        return edit
    return _Whole(fragment, slot, overwrite)


def _names(items: list[Json]) -> set[Json]:
    return {str(dig(item, "name")) for item in items}


def _delete(value: Json, at: str, draft: Draft) -> Json:
    if value is not None:
        draft.is_reshaped = True


class _Whole(Edit):
    def __init__(self, wanted: Json, slot: Slot, overwrite: bool) -> None:
        self._wanted = wanted
        self._slot = slot
        self._overwrite = overwrite
        self._is_omitted = slot.omits(wanted)

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        wanted = self._wanted
        if value is None:
            if self._is_omitted:
                return None
        elif not self._overwrite or same(value, wanted) or self._slot.equal(value, wanted):
            return value
        draft.note_write(at)
        return wanted


class _Creating(Edit):
    """For where the object has no map or list to merge the fragment into."""

    def __init__(self, fragment: Json, slot: Slot, overwrite: bool) -> None:
        fresh = _fresh(fragment, slot)
        self.fresh = None if fresh is None or slot.omits(fresh) else fresh
        self._leaves = _leaves(fresh)
        self._overwrite = overwrite

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if self.fresh is None or (value is not None and not self._overwrite):
            return value
        draft.note_write(at, self._leaves)
        return self.fresh


def _fresh(fragment: Json, slot: Slot) -> Json:
    """What the fragment makes where there was nothing: None if it only deletes."""
    if type(fragment) is list:
        items = [item for each in fragment if (item := _fresh(each, slot.item)) is not None]
        if len(items) > 1 and slot.has_keys and (keys_of := slot.keys_function(items)):
            items = list(dict(zip(keys_of(items), items, strict=True)).values())  # the later of two counts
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
    if overwrite or (already_set := implied.fields_of(fragment, slot)) is None:
        return _Map(fragment, slot, overwrite)
    return _MapOrLess(fragment, slot, already_set)


class _MapOrLess(Edit):
    def __init__(self, fragment: JsonObject, slot: Slot, already_set: implied.Finder) -> None:
        self._already_set = already_set
        self._whole = _Map(fragment, slot, False)
        self._without = lru_cache(maxsize=32)(
            lambda paths: _Map(implied.without(fragment, paths), slot, False)
        )

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        edit = self._whole
        if isinstance(value, dict) and (paths := self._already_set(value)):
            edit = self._without(paths)
        return edit.apply(value, at, draft)


class _Map(Edit):
    """Each half is compiled when it is first needed: a large copied value mostly needs only one."""

    def __init__(self, fragment: JsonObject, slot: Slot, overwrite: bool) -> None:
        self._fragment = fragment
        self._slot = slot
        self._overwrite = overwrite
        self._create: _Creating | None = None
        self._members: list[Member] | None = None

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        create = self._create
        if not isinstance(value, dict):
            if create is None:
                create = self._create = _Creating(self._fragment, self._slot, self._overwrite)
            return create.apply(value, at, draft)
        if create is not None and value is create.fresh:
            return value
        if (members := self._members) is None:
            members = self._members = [
                Member(key, _compile(each, self._slot.child(key), self._overwrite))
                for key, each in self._fragment.items()
            ]
        result: JsonObject = value
        for member in members:
            old = result.get(member.key)
            new = member.edit.apply(old, at + member.pointer, draft)
            if new is not old:
                if result is value:
                    result = result.copy()
                if new is None:
                    del result[member.key]
                else:
                    result[member.key] = new
        return result


def _list(fragment: list[Json], slot: Slot, overwrite: bool) -> Edit:
    if (keys_of := slot.keys_function(fragment)) is None:
        return _unkeyed_list(fragment, slot, overwrite)
    keyed = _KeyedList(fragment, slot, keys_of, overwrite)
    if slot.has_keys:
        return keyed
    unkeyed = _unkeyed_list(fragment, slot, overwrite)

    def edit(value: Json, at: str, draft: Draft) -> Json:
        is_keyed = type(value) is list and have_no_name_twice(value)
        return (keyed if is_keyed else unkeyed).apply(value, at, draft)

    return Calling(edit)


class _Item:
    def __init__(self, key: object, fragment: Json, slot: Slot, overwrite: bool) -> None:
        self.key = key
        self.fresh = _fresh(fragment, slot)
        merge = _map_or_less(fragment, slot, overwrite)
        self.edit = list_items.minding_source(merge, self.fresh, slot.field, overwrite=overwrite)


class _KeyedList(Edit):
    def __init__(self, fragment: list[Json], slot: Slot, keys_of: KeysOf, overwrite: bool) -> None:
        self._create = _Creating(fragment, slot, overwrite)
        self._keys_of = keys_of
        wanted = dict(zip(keys_of(fragment), fragment, strict=True))
        self._items = [_Item(key, each, slot.item, overwrite) for key, each in wanted.items()]

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if not isinstance(value, list):
            return self._create.apply(value, at, draft)
        if value is self._create.fresh:
            return value
        result: list[Json] = value
        missing = []
        for item in self._items:
            if not (positions := draft.positions.of(item.key, self._keys_of, value, at)):
                missing.append(item.fresh)
            for index in positions:
                old = result[index]
                # Most often the item is one that this very fragment has put there.
                if old is not item.fresh and (new := item.edit.apply(old, f"{at}/{index}", draft)) is not old:
                    if result is value:
                        result = result.copy()
                    result[index] = new
        return draft.appended(result, missing, at) if missing else result


def _unkeyed_list(fragment: list[Json], slot: Slot, overwrite: bool) -> Edit:
    create, item_slot, wanted = _Creating(fragment, slot, overwrite), slot.item, _fresh(fragment, slot)
    distinct = {each if type(each) is str else id(each): each for each in wanted}  # a text is wanted once
    searches = [Sought(each, item_slot) for each in distinct.values()]

    def ensure(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list:
            return create.apply(value, at, draft)
        missing: list[Json] = []
        for sought in searches:
            if sought.is_in(value, at, draft.positions):
                continue
            if type(sought.item) is str or not item_slot.any_contains(missing, sought.item):
                missing.append(sought.item)
            deadline.check()
        return draft.appended(value, missing, at) if missing else value

    def default(value: Json, at: str, draft: Draft) -> Json:
        is_absent = value is None or (value == [] and wanted and slot.omits(value))
        return create.apply(None, at, draft) if is_absent else value

    if overwrite and slot.field == "tolerations" and all(type(each) is dict for each in wanted):
        return list_items.EnsuringTolerations(wanted, create)
    if overwrite and slot.field == "nodeSelectorTerms":
        return node_terms.narrowing(wanted, create)
    return Calling(ensure if overwrite else default)
