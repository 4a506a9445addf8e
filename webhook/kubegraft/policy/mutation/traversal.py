"""Carries an edit to where it applies: down a path, and to each item of a list."""

from collections.abc import Callable, Sequence

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, Segment
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.workloads import CONTAINER_LISTS, list_in
from kubegraft.patch.pointer import escape
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.edits import NO_EDIT, Calling, Edit, Member
from kubegraft.policy.slots import Slot


def slot_at(slot: Slot, segments: Sequence[Segment]) -> Slot:
    for segment in segments:
        if isinstance(segment, str):
            slot = slot.child(segment)
        else:
            slot = Slot(slot.schema.values) if slot.schema.values else slot.item
    return slot


def under(segments: Sequence[Segment], edit: Edit) -> Edit:
    """Applies `edit` to whatever the path finds. It creates nothing on the way."""
    for segment in reversed(segments):
        if isinstance(segment, str):
            edit = in_fields({segment: edit})
        else:
            edit = in_every(edit) if segment is EVERY else _in_item(segment, edit)
    return edit


def in_fields(edits: dict[str, Edit]) -> Edit:
    members = [Member(key, edit) for key, edit in edits.items() if edit is not NO_EDIT]
    return _InFields(members) if members else NO_EDIT


class _InFields(Edit):
    def __init__(self, members: list[Member]) -> None:
        self._members = members

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if not isinstance(value, dict):
            return value
        result: JsonObject = value
        for member in self._members:
            old = result.get(member.key)
            if old is not None and (new := member.edit.apply(old, at + member.pointer, draft)) is not old:
                result = result.copy()
                result[member.key] = new
        return result


def in_every(edit: Edit, growth: int = 0) -> Edit:
    """An item for which `edit` gives None is dropped. One that it changes may grow by `growth` bytes."""
    return NO_EDIT if edit is NO_EDIT else _InEvery(edit, growth)


class _InEvery(Edit):
    def __init__(self, edit: Edit, growth: int) -> None:
        self._edit = edit
        self._growth = growth

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if isinstance(value, list):
            return self._in_items(value, at, draft)
        if not isinstance(value, dict):
            return value
        members = {key: self._edit.apply(old, f"{at}/{escape(key)}", draft) for key, old in value.items()}
        return value if all(members[key] is old for key, old in value.items()) else members

    def _in_items(self, items: list[Json], at: str, draft: Draft) -> list[Json]:
        result, dropped = items, False
        for index, old in enumerate(items):
            if index & 15 == 15:
                deadline.check()
            if old is not None and (new := self._edit.apply(old, f"{at}/{index}", draft)) is not old:
                if result is items:
                    result = items.copy()
                result[index] = new
                dropped = dropped or new is None
                draft.grow(self._growth)
        if dropped:
            draft.is_reshaped = True
            return [new for new, old in zip(result, items, strict=True) if new is not None or old is None]
        return result


def in_containers(segments: Sequence[Segment], edit_for: Callable[[str], Edit], growth: int = 0) -> Edit:
    """For a Pod's spec. The path starts with `[*]` or an index into its three container lists, joined."""
    first, *rest = segments
    edits = {name: under(rest, edit_for(name)) for name in CONTAINER_LISTS}
    if not isinstance(first, int):
        return in_fields({name: in_every(edit, growth) for name, edit in edits.items()})

    def edit_one(spec: Json, at: str, draft: Draft) -> Json:
        index = first
        for name, edit in edits.items():
            if index < (length := len(list_in(spec, name))):
                return under([name, index], edit).apply(spec, at, draft)
            index -= length
        return spec

    return Calling(edit_one)


def _in_item(index: int, edit: Edit) -> Edit:
    def edit_item(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list or index >= len(value):
            return value
        new = edit.apply(value[index], f"{at}/{index}", draft)
        return value if new is value[index] else [*value[:index], new, *value[index + 1 :]]

    return Calling(edit_item)
