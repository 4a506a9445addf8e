"""Cuts one kind's schema out of an API server's OpenAPI document, which can run to megabytes."""

from collections.abc import Iterator

import msgspec

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.request import GroupVersionKind


# Only what these declare is decoded.
class _RequestBody(msgspec.Struct):
    content: dict[str, msgspec.Raw] = {}


class _Operation(msgspec.Struct, rename="camel"):
    request_body: _RequestBody = msgspec.field(default_factory=_RequestBody)


class _Path(msgspec.Struct):
    patch: _Operation = msgspec.field(default_factory=_Operation)


class _Components(msgspec.Struct):
    schemas: dict[str, msgspec.Raw] = {}


class _Document(msgspec.Struct):
    paths: dict[str, _Path] = {}
    components: _Components = msgspec.field(default_factory=_Components)


class _Definition(msgspec.Struct):
    kinds: list[GroupVersionKind] = msgspec.field(name="x-kubernetes-group-version-kind", default=[])


def excerpt(data: bytes, kind: GroupVersionKind) -> tuple[JsonObject, str] | None:
    """A document with just the definitions that `kind` needs, and the name of its own."""
    document = msgspec.json.decode(data, type=_Document)
    schemas = document.components.schemas
    owners = (
        name for name, raw in schemas.items() if kind in msgspec.json.decode(raw, type=_Definition).kinds
    )
    root = next(owners, None)
    if root is None:
        return None
    needed: JsonObject = {}
    waiting = [root]
    while waiting:
        name = waiting.pop()
        if name not in needed and name in schemas:
            needed[name] = msgspec.json.decode(schemas[name])
            waiting += _strip(needed[name])
    # The patch types that are accepted tell a custom resource from a built-in one.
    accepted: JsonObject = {
        media_type: {} for path in document.paths.values() for media_type in path.patch.request_body.content
    }
    paths = {"": {"patch": {"requestBody": {"content": accepted}}}}
    return {"paths": paths, "components": {"schemas": needed}}, root


def _strip(node: Json) -> Iterator[str]:
    """Removes the descriptions from a schema, and yields the names that it refers to."""
    if not isinstance(node, dict):
        return
    node.pop("description", None)
    if "$ref" in node:
        yield node["$ref"].rpartition("/")[2]
    children = [*node.get("properties", {}).values(), *node.get("allOf", ())]
    for child in (*children, node.get("items"), node.get("additionalProperties")):
        yield from _strip(child)
