"""Applying a strategic merge patch. Every oddity here is kubectl's, and the tests hold the two together."""

from collections.abc import Hashable

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.patch import directives, kubectl_list_order, list_order
from kubegraft.patch.directives import DELETE_FROM_PRIMITIVE_LIST, PATCH, RETAIN_KEYS, SET_ELEMENT_ORDER
from kubegraft.patch.errors import PatchError, refuses_bad_values
from kubegraft.patch.list_order import item_key, item_keys, scalar_key
from kubegraft.patch.objects import require_maps, require_still_an_object, schema_of, type_name, without_nulls
from kubegraft.patch.schema import Schema


@refuses_bad_values
def strategic_merge(obj: JsonObject, patch: JsonObject, schema: Schema | None = None) -> JsonObject:
    """`kubectl patch --type strategic`. A custom resource needs `schema`, from `Schema.from_crd`."""
    require_maps(object=obj, patch=patch)
    schema = schema_of(obj, schema)
    if schema is None:
        raise PatchError("is not a built-in kind; give the schema from its CRD, or use a merge patch", "kind")
    merged = _Merger(onto_patch=False).merge_maps(obj, patch, schema)
    require_still_an_object(obj, merged)
    return merged


def combine_patches(first: JsonObject, second: JsonObject, schema: Schema) -> JsonObject:
    """One patch that does the work of both."""
    return _Merger(onto_patch=True).merge_maps(first, second, schema)


class _Merger:
    """With `onto_patch`, the live side is itself a patch, so nulls and directives are kept for later."""

    def __init__(self, *, onto_patch: bool) -> None:
        self._onto_patch = onto_patch

    def merge_maps(self, live: JsonObject, patch: JsonObject, schema: Schema) -> JsonObject:
        if PATCH in patch:
            return _obey_map_directive(patch)
        merged, fields = dict(live), dict(patch)
        orders = directives.among(patch, SET_ELEMENT_ORDER)
        deletions = directives.among(patch, DELETE_FROM_PRIMITIVE_LIST)
        field = RETAIN_KEYS  # the one being worked on, which an error then names
        try:
            if RETAIN_KEYS in patch:
                self._retain_keys(merged, fields.pop(RETAIN_KEYS), fields)
            for key, field in orders:
                self._merge_in_order(merged, field, fields, fields.pop(key, None), schema)
            for key, field in deletions:
                self._delete_scalars(merged, field, fields.pop(key, None), schema)
            for field, value in fields.items():
                self._merge_field(merged, field, value, schema)
        except PatchError as error:
            raise error.under(field) from None
        return merged

    def _merge_field(self, merged: JsonObject, key: str, value: Json, parent: Schema) -> None:
        live = merged.get(key)
        if isinstance(value, dict) and isinstance(live, dict):
            schema = directives.schema_of_map(parent, key)
            replaces = "replace" in schema.patch_strategy
            merged[key] = value if replaces else self.merge_maps(live, value, schema)
        elif isinstance(value, list) and isinstance(live, list):
            schema = directives.schema_of_list(parent, key)
            merges = "merge" in schema.patch_strategy
            merged[key] = self._merge_lists(live, value, schema) if merges else value
        elif value is None and not self._onto_patch:
            merged.pop(key, None)
        else:
            value = value if self._onto_patch else without_nulls(value)
            if directives.is_directive(value):
                merged.pop(key, None)
            else:
                merged[key] = directives.without_directives(value)

    def _retain_keys(self, merged: JsonObject, names: Json, fields: JsonObject) -> None:
        if self._onto_patch:
            _carry_over(merged, RETAIN_KEYS, names)
            return
        if not isinstance(names, list) or any(isinstance(name, dict | list) for name in names):
            raise PatchError("must be a list of field names")
        retained = set(names)
        for key, value in fields.items():
            exempt = value is None or key.startswith((SET_ELEMENT_ORDER, DELETE_FROM_PRIMITIVE_LIST))
            if not exempt and key not in retained:
                raise PatchError(f"must list `{key}`, since the patch sets it")
        for key in merged.keys() - retained:
            del merged[key]

    def _delete_scalars(self, merged: JsonObject, key: str, doomed: Json, parent: Schema) -> None:
        live = merged.get(key)
        if self._onto_patch:
            merged[f"{DELETE_FROM_PRIMITIVE_LIST}/{key}"] = doomed
        elif isinstance(live, list) and isinstance(doomed, list):
            schema = directives.schema_of_list(parent, key)
            if (live or doomed) and list_order.holds_maps(live, doomed):
                merged[key] = self._merge_lists(live, doomed, schema)
            else:
                keys = set(map(scalar_key, doomed))
                merged[key] = [item for item in live if scalar_key(item) not in keys]
        elif doomed is None or type_name(live) == type_name(doomed):
            # Given anything but a list, kubectl forgets that this is a deletion.
            self._merge_field(merged, key, doomed, parent)

    def _merge_in_order(
        self, merged: JsonObject, key: str, fields: JsonObject, order: Json, parent: Schema
    ) -> None:
        if self._onto_patch:
            _carry_over(merged, f"{SET_ELEMENT_ORDER}/{key}", order)
        in_live, in_patch = key in merged, key in fields
        live, patch = merged.get(key, []), fields.pop(key, [])
        if not (isinstance(order, list) and isinstance(live, list) and isinstance(patch, list)):
            raise PatchError(f"must be a list in the object, in the patch and under {SET_ELEMENT_ORDER}")
        schema = directives.schema_of_list(parent, key)
        if not in_live and not in_patch:
            return
        if list_order.holds_maps(live, patch) and order and not schema.merge_keys:
            raise PatchError("has no merge key, so its items cannot be ordered")
        try:
            wanted = item_keys(order, schema)
        except PatchError as error:
            raise PatchError(f"an entry of its {SET_ELEMENT_ORDER} is wrong: {error}") from None
        list_order.require_same_order(patch, wanted, schema)
        live_keys = item_keys(live, schema)
        if in_live and in_patch and "merge" in schema.patch_strategy:
            items = self._merge_lists(live, patch, schema)
            live_keys = _live_keys_after_merging(live_keys, patch, schema)
        elif in_patch:
            items = patch if in_live else directives.without_directives(patch)
        else:
            items = live
        merged[key] = list_order.arrange(items, wanted, live_keys, schema)

    def _merge_lists(self, live: list[Json], patch: list[Json], schema: Schema) -> list[Json]:
        if not live and not patch:
            return live
        if list_order.holds_maps(live, patch):
            return self._merge_keyed_lists(live, patch, schema)
        live_keys, patch_keys = item_keys(live, schema), item_keys(patch, schema)
        distinct = dict(zip(live_keys + patch_keys, live + patch, strict=True))
        live_keys = kubectl_list_order.after_merging_scalars(live_keys, patch_keys)
        return list_order.arrange(list(distinct.values()), patch_keys, live_keys, schema)

    def _merge_keyed_lists(self, live: list[Json], patch: list[Json], schema: Schema) -> list[Json]:
        if not schema.merge_keys:
            raise PatchError("holds maps, but has no merge key")
        changes, deletions, replaces = _read_list_patch(patch, schema)
        changed_keys = list(changes.values())
        if replaces:
            return list_order.arrange([patch[index] for index in changes], [], changed_keys, schema)

        deleted, keys = set(deletions), item_keys(live, schema)
        items = [item for key, item in zip(keys, live, strict=True) if key not in deleted]
        keys = [key for key in keys if key not in deleted]
        positions, item_schema = list_order.first_positions(keys), directives.schema_of_items(schema)
        for index, key in changes.items():
            position = positions.setdefault(key, len(items))
            if position == len(items):
                items.append(patch[index])  # as it is, nulls and directives included
                continue
            try:
                items[position] = self.merge_maps(items[position], patch[index], item_schema)
            except PatchError as error:
                raise error.under(index) from None
        return list_order.arrange(items, changed_keys, keys, schema)


def _obey_map_directive(patch: JsonObject) -> JsonObject:
    if patch[PATCH] == "replace":
        return {key: value for key, value in patch.items() if key != PATCH}
    if patch[PATCH] == "delete":
        return {}
    raise PatchError("must be `replace` or `delete`", PATCH)


def _read_list_patch(
    patch: list[JsonObject], schema: Schema
) -> tuple[dict[int, Hashable], list[Hashable], bool]:
    """The keys of the items to merge, by index; the keys to delete; and whether to replace the list."""
    changes, deletions, replaces = {}, [], False
    for index, item in enumerate(patch):
        try:
            if PATCH not in item:
                changes[index] = item_key(item, schema)
            elif item[PATCH] == "delete":
                deletions.append(item_key(item, schema))
            elif item[PATCH] == "replace":
                replaces = True
            else:
                raise PatchError("must be `replace` or `delete`", PATCH)
        except PatchError as error:
            raise error.under(index) from None
    return changes, deletions, replaces


def _live_keys_after_merging(live: list[Hashable], patch: list[Json], schema: Schema) -> list[Hashable]:
    if not schema.merge_keys:
        return kubectl_list_order.after_merging_scalars(live, item_keys(patch, schema))
    changes, deletions, replaces = _read_list_patch(patch, schema)
    return kubectl_list_order.after_merging_maps(live, deletions, [] if replaces else list(changes.values()))


def _carry_over(combined: JsonObject, directive: str, value: Json) -> None:
    if not same(combined.setdefault(directive, value), value):
        raise PatchError("the two halves of the patch disagree")
