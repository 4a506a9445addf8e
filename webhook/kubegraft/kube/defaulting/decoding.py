"""What an API server makes of an object before any webhook sees it: empty values go, and defaults come."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import quantities
from kubegraft.kube.defaulting import builtin_admission
from kubegraft.kube.defaulting.defaults import COMPUTED, FIXED
from kubegraft.kube.defaulting.zero_values import is_omitted
from kubegraft.kube.request import Operation
from kubegraft.kube.schemas import TYPES, expected_instead
from kubegraft.patch import PatchError, Schema

_PLAIN: dict[str | None, type] = {"string": str, "integer": int, "int-or-string": int, "boolean": bool}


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


class _Layout(NamedTuple):
    """What is known of a map from its schema alone."""

    #: By field, and then for any other key: the type of a value that stays as it is, unless it is empty.
    plain: dict[str, type | None]
    plain_otherwise: type | None
    defaults: JsonObject
    compute: Callable[[JsonObject], None] | None


def _decoded(value: Json, schema: Schema | None) -> Json:
    if schema is None:
        return value
    if type(value) is dict and schema.type == "object" and (schema.fields or schema.values):
        return _members(value, schema)
    if not schema.custom and not schema.preserves_unknown_fields:  # a custom resource is checked later
        if schema.type == "quantity" and (text := quantities.canonical(value)):
            return text
        if wanted := expected_instead(value, schema):
            needs_quotes = str in TYPES[schema.type][0] and isinstance(value, int | float)
            remedy = "; put it in quotes" if needs_quotes else ""
            raise PatchError(f"the API server takes only {wanted} here{remedy}")
    if isinstance(value, list):
        return [_child(item, schema.items, index) for index, item in enumerate(value)]
    return _members(value, schema) if isinstance(value, dict) and (schema.fields or schema.values) else value


def _members(value: JsonObject, schema: Schema) -> JsonObject:
    plain, plain_otherwise, defaults, compute = _layout(schema)
    members = dict(value)
    for key, member in value.items():
        if not member and _is_dropped(key, member, schema):
            del members[key]
        elif type(member) is not plain.get(key, plain_otherwise):
            members[key] = _child(member, schema.child(key), key)
    for key, default in defaults.items():
        if key not in members:
            members[key] = _child(default, schema.child(key), key)
    if compute:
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
def _layout(schema: Schema) -> _Layout:
    # For a built-in type, OpenAPI also lists Go's zero values. Of those, only `{}` is sent.
    declared = {
        key: field.default
        for key, field in schema.fields.items()
        if field.default or field.default == {} or (schema.custom and field.default is not None)
    }
    return _Layout(
        plain={key: _PLAIN.get(field.type) for key, field in schema.fields.items()},
        plain_otherwise=_PLAIN.get(schema.values.type) if schema.values else None,
        defaults=declared | FIXED.get(schema.short_name, {}),
        compute=COMPUTED.get(schema.short_name),
    )
