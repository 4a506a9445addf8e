"""What a rule tests and the object does not hold: a size, a map's entries, or all that a path finds."""

import functools

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.schemas import ANYTHING
from kubegraft.patch import Schema
from kubegraft.policy.slots import Slot


def _schema(type_name: str) -> Schema:
    return Schema.from_openapi({"components": {"schemas": {"": {"type": type_name}}}}, "")


SIZE = Slot(_schema("integer"))


def size_of(value: Json) -> int | None:
    if type(value) is list:
        return len(value) - value.count(None)  # None is what a path with `[*]` did not find
    return len(value) if type(value) is dict else 0 if value is None else None


def entries_of(value: Json) -> list[JsonObject] | None:
    if type(value) is not dict:
        return [] if value is None else None
    return [{"key": key, "value": member} for key, member in value.items()]


@functools.lru_cache(maxsize=1024)
def entries_slot(slot: Slot) -> Slot:
    """For the list of `{key, value}` that stands for a map in this slot."""
    entry = _schema("object")
    entry.fields = {"key": _schema("string"), "value": slot.schema.values or ANYTHING}
    return list_of(Slot(entry))


@functools.lru_cache(maxsize=1024)
def list_of(item: Slot) -> Slot:
    listed = _schema("array")
    listed.items = item.schema
    return item._replace(schema=listed)


def can_have(slot: Slot, key: str) -> bool:
    return slot.schema.child(key) is not None or slot.schema.preserves_unknown_fields
