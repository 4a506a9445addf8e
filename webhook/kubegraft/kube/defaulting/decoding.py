"""What an API server makes of an object before any webhook sees it: empty values go, and defaults come."""

import functools

from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import quantities
from kubegraft.kube.defaulting import builtin_admission
from kubegraft.kube.defaulting.defaults import COMPUTED, FIXED
from kubegraft.kube.defaulting.zero_values import is_omitted
from kubegraft.kube.request import Operation
from kubegraft.kube.schemas import TYPES, expected_instead
from kubegraft.patch import PatchError, Schema


class Undecodable(InputError):
    """The API server would refuse the object before any webhook saw it."""

    def __init__(self, error: PatchError) -> None:
        super().__init__(Problem(error.reason, field=error.field))
        self.path = error.path


def as_received(obj: JsonObject, schema: Schema | None, operation: Operation) -> JsonObject:
    """Decoded and, if it is new, with what the built-in admission plugins add. Raises Undecodable."""
    result = decoded(obj, schema)
    if schema and operation == "CREATE":
        builtin_admission.admit(result)
    return result


def decoded(obj: JsonObject, schema: Schema | None) -> JsonObject:
    """A copy, except for the parts that have no schema."""
    try:
        result: JsonObject = _decoded(obj, schema)
    except PatchError as error:
        raise Undecodable(error) from None
    return result


def _decoded(value: Json, schema: Schema | None) -> Json:
    if schema is None:
        return value
    if not schema.custom and not schema.preserves_unknown_fields:  # a custom resource is checked later
        if schema.type == "quantity" and (text := quantities.canonical(value)):
            return text
        if wanted := expected_instead(value, schema):
            needs_quotes = str in TYPES[schema.type][0] and isinstance(value, int | float)
            remedy = "; put it in quotes" if needs_quotes else ""
            raise PatchError(f"the API server takes only {wanted} here{remedy}")
    if isinstance(value, list):
        return [_child(item, schema.items, index) for index, item in enumerate(value)]
    if not isinstance(value, dict) or not (schema.fields or schema.values):
        return value
    members = {key: member for key, member in value.items() if member or not _is_dropped(key, member, schema)}
    members |= {key: default for key, default in _defaults(schema).items() if key not in members}
    members = {key: _child(member, schema.child(key), key) for key, member in members.items()}
    if compute := COMPUTED.get(schema.short_name):
        compute(members)
    return members


def _child(value: Json, schema: Schema | None, key: str | int) -> Json:
    try:
        return _decoded(value, schema)
    except PatchError as error:
        raise error.under(key) from None


def _is_dropped(key: str, value: Json, parent: Schema) -> bool:
    schema = parent.child(key)
    if schema is None:
        return False
    if value is None:
        return not schema.nullable
    if parent.custom or key not in parent.fields or key in parent.required:
        return False
    return is_omitted(value, parent.short_name, key, schema)


@functools.lru_cache(maxsize=4096)
def _defaults(schema: Schema) -> JsonObject:
    # For a built-in type, OpenAPI also lists Go's zero values. Of those, only `{}` is sent.
    declared = {
        key: field.default
        for key, field in schema.fields.items()
        if field.default or field.default == {} or (schema.custom and field.default is not None)
    }
    return declared | FIXED.get(schema.short_name, {})
