"""Checks and helpers that several kinds of patch share."""

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch.errors import PatchError
from kubegraft.patch.schema import Schema, schema_for

_TYPE_NAMES: tuple[tuple[type, str], ...] = (
    (str, "a string"),
    (dict, "a map"),
    (list, "a list"),
    (bool, "a boolean"),
    (int, "an integer"),
    (float, "a decimal number"),
    (type(None), "null"),
)


def type_name(value: Json) -> str:
    """The JSON type in words, such as "a map". Subclasses get the name of their base type."""
    for python_type, name in _TYPE_NAMES:
        if isinstance(value, python_type):
            return name
    return f"a {type(value).__name__}"


def require_maps(**arguments: Json) -> None:
    for name, value in arguments.items():
        if not isinstance(value, dict):
            raise PatchError(f"the {name} must be a map, not {type_name(value)}")


def schema_of(obj: JsonObject, schema: Schema | None) -> Schema | None:
    """The given schema, or else that of the object's kind if it is built in."""
    if schema is None:
        return schema_for(str(obj.get("apiVersion")), str(obj.get("kind")))
    if not isinstance(schema, Schema):
        raise PatchError("the schema must come from schema_for, Schema.from_crd or Schema.from_openapi")
    return schema


def is_kubernetes_object(value: Json) -> bool:
    return isinstance(value, dict) and "apiVersion" in value and _has_kind(value)


def require_still_an_object(before: Json, after: Json) -> None:
    """kubectl reads its result back, so a patch cannot take a Kubernetes object's identity away."""
    if not is_kubernetes_object(before):
        return
    if not isinstance(after, dict):
        raise PatchError(f"the patch would turn the object into {type_name(after)}")
    if not _has_kind(after):
        raise PatchError("the patch would leave the object without a kind", "kind")
    if isinstance(api_version := after.get("apiVersion"), str) and api_version.count("/") > 1:
        raise PatchError("must be VERSION or GROUP/VERSION", "apiVersion")


def _has_kind(obj: JsonObject) -> bool:
    return isinstance(obj.get("kind"), str) and obj["kind"] != ""


def without_nulls(value: Json) -> Json:
    """Drops the null members of maps at every depth. A null in a list stays."""
    if isinstance(value, dict):
        return {key: without_nulls(member) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


def metadata_of(obj: JsonObject) -> JsonObject:
    metadata = obj.get("metadata")
    if not isinstance(metadata, dict | None):
        raise PatchError(f"must be a map, not {type_name(metadata)}", "metadata")
    return metadata or {}
