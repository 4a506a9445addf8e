"""What an API server makes of an object before any webhook sees it: empty values go, and defaults come."""

import functools

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import quantities
from kubegraft.kube.defaulting import builtin_admission
from kubegraft.kube.defaulting.defaults import COMPUTED, FIXED
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.defaulting.zero_values import is_omitted
from kubegraft.kube.request import Operation
from kubegraft.kube.schemas import TYPES, expected_instead
from kubegraft.patch import PatchError, Schema

_PLAIN: dict[str | None, type] = {"string": str, "integer": int, "int-or-string": int, "boolean": bool}
_SCALARS = frozenset(_PLAIN.values())


def as_received(obj: JsonObject, schema: Schema | None, operation: Operation) -> JsonObject:
    """Decoded and, if it is new, with what the built-in admission plugins add. Raises Undecodable."""
    result = decoded(obj, schema)
    if schema and operation == "CREATE":
        builtin_admission.admit(result)
    return result


def decoded(obj: JsonObject, schema: Schema | None) -> JsonObject:
    """A copy, except for the parts that have no schema."""
    try:
        result: JsonObject = obj if schema is None else _decoder(schema).decoded(obj)
    except PatchError as error:
        raise Undecodable(error) from None
    return result


class _Decoder:
    """For the values of one schema. It holds what is known of them from that alone."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        #: The type of a value that stays as it is.
        self.plain: object = _PLAIN.get(schema.type)
        self._has_members = bool(schema.fields or schema.values)
        self._is_map, self._is_list = self._has_members and schema.type == "object", schema.type == "array"
        # A custom resource is checked later.
        self._is_checked = not schema.custom and not schema.preserves_unknown_fields
        # For a built-in type, OpenAPI also lists Go's zero values. Of those, only `{}` is sent.
        declared = {
            key: field.default
            for key, field in schema.fields.items()
            if field.default or field.default == {} or (schema.custom and field.default is not None)
        }
        self._defaults = list((declared | FIXED.get(schema.short_name, {})).items())
        self._compute = COMPUTED.get(schema.short_name)
        # Those for its parts are made on first use, as a schema may hold itself.
        self._fields: dict[str, _Decoder] = {}
        self._others: _Decoder | None = None
        self._item: _Decoder | None = None

    def decoded(self, value: Json) -> Json:
        is_list = isinstance(value, list)
        if self._is_checked and not (
            (self._is_map and isinstance(value, dict)) or (is_list and self._is_list)
        ):
            schema = self._schema
            if schema.type == "quantity" and (text := quantities.canonical(value)):
                return text
            if wanted := expected_instead(value, schema):
                needs_quotes = str in TYPES[schema.type][0] and isinstance(value, int | float)
                remedy = "; put it in quotes" if needs_quotes else ""
                raise PatchError(f"the API server takes only {wanted} here{remedy}")
        if is_list:
            return self._items(value)
        return self._members(value) if self._has_members and isinstance(value, dict) else value

    def _items(self, items: list[Json]) -> list[Json]:
        if self._item is None and self._schema.items is not None:
            self._item = _decoder(self._schema.items)
        return [_child(item, self._item, index) for index, item in enumerate(items)]

    def _members(self, value: JsonObject) -> JsonObject:
        members, fields = value.copy(), self._fields
        for key, member in value.items():
            decoder = fields[key] if key in fields else self._under(key)
            if not member and _is_dropped(key, member, self._schema):
                del members[key]
            elif decoder is not None and type(member) is not decoder.plain:
                try:  # with no call in between, since most of an object is maps in maps
                    is_map = decoder._is_map and type(member) is dict
                    members[key] = decoder._members(member) if is_map else decoder.decoded(member)
                except PatchError as error:
                    raise error.under(key) from None
        for key, default in self._defaults:
            if key not in members:
                members[key] = (
                    default if type(default) in _SCALARS else _child(default, self._under(key), key)
                )
        if self._compute is not None:
            self._compute(members)
        return members

    def _under(self, key: str) -> "_Decoder | None":
        if (field := self._schema.fields.get(key)) is not None:
            return self._fields.setdefault(key, _decoder(field))
        if self._others is None and self._schema.values is not None:
            self._others = _decoder(self._schema.values)
        return self._others


@functools.lru_cache(maxsize=4096)
def _decoder(schema: Schema) -> _Decoder:
    return _Decoder(schema)


def _child(value: Json, decoder: _Decoder | None, key: str | int) -> Json:
    if decoder is None or type(value) is decoder.plain:
        return value
    try:
        return decoder.decoded(value)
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
