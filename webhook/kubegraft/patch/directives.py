"""Directives such as `$patch` in a strategic merge patch, and the schema by which a field merges."""

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch.errors import PatchError
from kubegraft.patch.schema import UNDECLARED, Schema

PATCH = "$patch"
RETAIN_KEYS = "$retainKeys"
SET_ELEMENT_ORDER = "$setElementOrder"
DELETE_FROM_PRIMITIVE_LIST = "$deleteFromPrimitiveList"


def among(patch: JsonObject, directive: str) -> list[tuple[str, str]]:
    """Each key of that directive, with the field that it is about: `("$setElementOrder/env", "env")`."""
    found = []
    for key in patch:
        if key.startswith(directive):
            prefix, slash, field = key.partition("/")
            if prefix != directive or not slash:
                raise PatchError(f"must be written {directive}/FIELD", key)
            found.append((key, field))
    return found


def is_directive(item: Json) -> bool:
    return isinstance(item, dict) and PATCH in item


def is_deletion(item: Json) -> bool:
    return isinstance(item, dict) and item.get(PATCH) == "delete"


def without_directives(value: Json) -> Json:
    """Drops every map within `value` that holds `$patch`, as there is nothing for it to act on."""
    if isinstance(value, dict):
        return {key: without_directives(member) for key, member in value.items() if not is_directive(member)}
    if isinstance(value, list):
        return [without_directives(item) for item in value if not is_directive(item)]
    return value


def schema_of_map(parent: Schema, key: str) -> Schema:
    """The schema by which two maps under `key` merge."""
    if parent.custom:
        return parent.child(key) or UNDECLARED
    if field := parent.fields.get(key):
        return field
    # kubectl looks the key up among a Go struct's fields, where case does not count.
    for name, field in parent.fields.items():
        if name.lower() == key.lower():
            return field
    raise PatchError("the schema has no such field, so kubectl cannot merge into it; use a merge patch")


def schema_of_list(parent: Schema, key: str) -> Schema:
    """The schema by which two lists under `key` merge."""
    field = schema_of_map(parent, key)
    # kubectl also lets a Go pointer pass for a list. Structs that are not pointers have a default.
    if field.type == "array" or field.custom or (field.fields and field.default is None):
        return field
    raise PatchError("is not a list in the schema")


def schema_of_items(list_schema: Schema) -> Schema:
    return list_schema.items or UNDECLARED
