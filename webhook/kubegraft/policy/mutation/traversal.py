"""Carries an edit to where it applies: down a path, and to each item of a list."""

from collections.abc import Callable, Sequence

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, Segment
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.patch.pointer import escape
from kubegraft.policy.mutation.draft import Draft, Edit, no_edit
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
    members = [(key, f"/{escape(key)}", edit) for key, edit in edits.items() if edit is not no_edit]

    def edit_fields(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is dict:
            for key, pointer, edit in members:
                if (old := value.get(key)) is not None and (new := edit(old, at + pointer, draft)) is not old:
                    value = {**value, key: new}
        return value

    return edit_fields if members else no_edit


def in_every(edit: Edit, growth: int = 0) -> Edit:
    """An item for which `edit` gives None is dropped. One that it changes may grow by `growth` bytes."""

    def edit_members(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is dict:
            members = {key: edit(old, f"{at}/{escape(key)}", draft) for key, old in value.items()}
            return value if all(members[key] is old for key, old in value.items()) else members
        if type(value) is not list:
            return value
        result, dropped = value, False
        for index, old in enumerate(value):
            if index & 15 == 15:
                deadline.check()
            if old is not None and (new := edit(old, f"{at}/{index}", draft)) is not old:
                if result is value:
                    result = value.copy()
                result[index] = new
                dropped = dropped or new is None
                draft.grow(growth)
        if dropped:
            draft.is_reshaped = True
            return [new for new, old in zip(result, value, strict=True) if new is not None or old is None]
        return result

    return no_edit if edit is no_edit else edit_members


def in_containers(segments: Sequence[Segment], edit_for: Callable[[str], Edit], growth: int = 0) -> Edit:
    """For a Pod's spec. The path starts with `[*]` or an index into its three container lists, joined."""
    first, *rest = segments
    edits = {name: under(rest, edit_for(name)) for name in CONTAINER_LISTS}
    if not isinstance(first, int):
        return in_fields({name: in_every(edit, growth) for name, edit in edits.items()})

    def edit_one(spec: Json, at: str, draft: Draft) -> Json:
        index = first
        for name, edit in edits.items():
            if index < (length := len(spec.get(name) or ())):
                return under([name, index], edit)(spec, at, draft)
            index -= length
        return spec

    return edit_one


def _in_item(index: int, edit: Edit) -> Edit:
    def edit_item(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list or index >= len(value):
            return value
        new = edit(value[index], f"{at}/{index}", draft)
        return value if new is value[index] else [*value[:index], new, *value[index + 1 :]]

    return edit_item
