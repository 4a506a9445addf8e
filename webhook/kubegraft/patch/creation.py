"""Creating the patches that `kubectl edit` and `kubectl apply` send."""

from collections.abc import Hashable, Iterator
from itertools import zip_longest

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.core.pairing import indices_by_key
from kubegraft.patch import directives, kubectl_list_order, list_order
from kubegraft.patch.conflicts import require_no_conflict
from kubegraft.patch.directives import DELETE_FROM_PRIMITIVE_LIST, PATCH, RETAIN_KEYS, SET_ELEMENT_ORDER
from kubegraft.patch.errors import PatchError, refuses_bad_values
from kubegraft.patch.json_merge import three_way_merge_patch, two_way_merge_patch
from kubegraft.patch.list_order import item_keys, key_fields, sort_text
from kubegraft.patch.objects import require_maps, schema_of
from kubegraft.patch.schema import UNDECLARED, Schema
from kubegraft.patch.strategic import combine_patches


@refuses_bad_values
def create_two_way_patch(
    original: JsonObject, modified: JsonObject, schema: Schema | None = None
) -> JsonObject:
    """The strategic patch from `original` to `modified`; for a kind with no schema, the merge patch."""
    require_maps(original=original, modified=modified)
    schema = schema_of(modified, schema) or schema_of(original, None)
    if schema is None:
        return two_way_merge_patch(original, modified)
    return _Differ().diff_maps(original, modified, schema)


@refuses_bad_values
def create_three_way_patch(
    original: JsonObject | None,
    modified: JsonObject,
    current: JsonObject,
    schema: Schema | None = None,
    overwrite: bool = True,
) -> JsonObject:
    """The patch that brings `current` to `modified`, and deletes only what was in `original`.

    It is strategic, or a merge patch for a kind with no schema. Without `overwrite`, it raises Conflict
    rather than undo a change that someone made between `original` and `current`.
    """
    original = {} if original is None else original
    require_maps(original=original, modified=modified, current=current)
    schema = schema_of(modified, schema) or schema_of(current, None)
    if schema is None:
        patch = three_way_merge_patch(original, modified, current)
        if not overwrite:
            require_no_conflict(patch, two_way_merge_patch(original, current), UNDECLARED)
        return patch
    changes = _Differ(deletions=False).diff_maps(current, modified, schema)
    deletions = _Differ(changes=False).diff_maps(original, modified, schema)
    patch = combine_patches(deletions, changes, schema)
    if not overwrite:
        require_no_conflict(patch, _Differ(order=False).diff_maps(original, current, schema), schema)
    return patch


class _Differ:
    """The flags say what goes into the patch: additions and changes, deletions, and order directives."""

    def __init__(self, *, changes: bool = True, deletions: bool = True, order: bool = True) -> None:
        self._changes = changes
        self._deletions = deletions
        self._order = order

    def diff_maps(
        self, old: JsonObject, new: JsonObject, schema: Schema, *, retain_keys: bool = False
    ) -> JsonObject:
        patch: JsonObject = {}
        for key, value in new.items():
            try:
                if key in old:
                    patch |= self._diff_field(key, old[key], value, schema)
                elif self._changes:
                    patch[key] = value
            except PatchError as error:
                raise error.under(key) from None
        dropped = [key for key in old if key not in new]
        if self._deletions:
            patch |= dict.fromkeys(dropped)
        if retain_keys and (patch or any(old[key] is not None for key in dropped)):
            retained = sorted(key for key, value in new.items() if value is not None)
            if retained:
                patch[RETAIN_KEYS] = retained
        return patch

    def _diff_field(self, key: str, old: Json, new: Json, parent: Schema) -> JsonObject:
        both_maps = isinstance(old, dict) and isinstance(new, dict)
        if both_maps or (isinstance(old, list) and isinstance(new, list)):
            try:
                schema = (directives.schema_of_map if both_maps else directives.schema_of_list)(parent, key)
            except PatchError:
                if same(old, new):
                    return {}
                raise
            strategy = schema.patch_strategy
            if both_maps and "replace" in strategy:
                return {key: new} if self._changes else {}  # kubectl sends it even when it is unchanged
            if both_maps:
                patch = self.diff_maps(old, new, schema, retain_keys="retainKeys" in strategy)
                return {key: patch} if patch else {}
            if "merge" in strategy:
                return self._diff_lists(key, old, new, schema)
        return {key: new} if self._changes and not same(old, new) else {}

    def _diff_lists(self, key: str, old: list[Json], new: list[Json], schema: Schema) -> JsonObject:
        items: list[Json]
        deleted_scalars: list[Json] = []
        if not old:
            return {key: new} if self._changes and new else {}
        if list_order.holds_maps(old, new):
            items, order = self._diff_keyed_lists(old, new, schema)
        else:
            items, deleted_scalars, order = self._diff_scalar_lists(old, new, schema)
        parts = {
            f"{SET_ELEMENT_ORDER}/{key}": order if self._order else [],
            f"{DELETE_FROM_PRIMITIVE_LIST}/{key}": deleted_scalars,
            key: items,
        }
        return {name: part for name, part in parts.items() if part}

    def _diff_keyed_lists(
        self, old: list[JsonObject], new: list[JsonObject], schema: Schema
    ) -> tuple[list[JsonObject], list[JsonObject]]:
        """The list's patch, and its order directive."""
        if not schema.merge_keys:
            raise PatchError("holds maps, but has no merge key")
        old_keys, new_keys = item_keys(old, schema), item_keys(new, schema)
        item_schema, retain_keys = directives.schema_of_items(schema), "retainKeys" in schema.patch_strategy
        changed, deleted = [], []
        for old_index, new_index in _pair_up(old_keys, new_keys):
            if new_index is None:
                deleted.append(key_fields(old[old_index], schema))
            elif old_index is not None:
                try:
                    patch = self.diff_maps(
                        old[old_index], new[new_index], item_schema, retain_keys=retain_keys
                    )
                except PatchError as error:
                    raise error.under(new_index) from None
                if patch:
                    changed.append(key_fields(new[new_index], schema) | patch)
            elif self._changes:
                changed.append(new[new_index])
        if self._deletions:
            deleted.sort(key=lambda fields: [sort_text(value) for value in fields.values()])
            changed += [fields | {PATCH: "delete"} for fields in deleted]
        reorders = bool(changed) or (self._changes and old_keys != new_keys)
        return changed, [key_fields(item, schema) for item in new] if reorders else []

    def _diff_scalar_lists(
        self, old: list[Json], new: list[Json], schema: Schema
    ) -> tuple[list[Json], list[Json], list[Json]]:
        """The additions, the deletions, and the order directive."""
        # kubectl sorts it in place, so a list that is not sorted never looks unchanged.
        old = sorted(old, key=sort_text)
        old_keys = item_keys(old, schema)
        added, dropped = [], []
        for old_index, new_index in _pair_up(old_keys, item_keys(new, schema)):
            if old_index is None and self._changes:
                added.append(new[new_index])
            elif new_index is None and self._deletions:
                dropped.append(old_index)
        values = dict(zip(old_keys, old, strict=True))
        deleted = [
            values[key]
            for key in kubectl_list_order.without_duplicates([old_keys[i] for i in sorted(dropped)])
        ]
        reorders = bool(deleted) or (self._changes and not same(old, new))
        return added, deleted, new if reorders else []


def _pair_up(old_keys: list[Hashable], new_keys: list[Hashable]) -> Iterator[tuple[Json, Json]]:
    """Index pairs of the items that share a key, with None for a missing side, in the new list's order.

    Items with the same key pair up from the last to the first, because kubectl's sort reverses them.
    """
    for old_indices, new_indices in indices_by_key(enumerate(old_keys), enumerate(new_keys)).values():
        yield from zip_longest(reversed(old_indices), reversed(new_indices))
