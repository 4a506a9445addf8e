"""What is known about a field: its type, its members, and how a patch merges into it."""

import functools
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal, TypeAlias

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.patch import bundle
from kubegraft.patch.errors import PatchError

SchemaType: TypeAlias = Literal[
    "object", "array", "string", "integer", "number", "boolean", "quantity", "int-or-string"
]

_CONTAINERS = ("object", "array")
_OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_QUANTITY = "io.k8s.apimachinery.pkg.api.resource.Quantity"
# A CRD has no quantity type. Its generators write int-or-string, with a pattern that lists these suffixes.
_QUANTITY_SUFFIXES = "[KMGTPE]i"


class Schema:
    """One node of an OpenAPI v3 schema, with its references followed. Read-only, and safe across threads.

    Children are resolved on first use and kept. Get one from `schema_for`, `from_crd` or `from_openapi`.
    """

    def __init__(self, node: JsonObject, definitions: "_Definitions") -> None:
        self._definitions = definitions
        name, self._node = definitions.resolve(node)
        #: The definition's name, such as `io.k8s.api.core.v1.Container`. Empty for an inline schema.
        self.name: str = name
        #: Its last part, such as `Container`.
        self.short_name: str = name.rpartition(".")[2]
        #: Whether this is part of a custom resource, which an API server never merges strategically.
        self.custom: bool = definitions.custom
        self.format: str | None = self._get("format", str)
        self.default: Json = self._node.get("default")
        self.nullable: bool = bool(self._get("nullable", bool))
        self.required: tuple[str, ...] = self._names("required")
        self.enum: tuple[Json, ...] = tuple(self._get("enum", list) or ())
        self.list_type: str | None = self._get("x-kubernetes-list-type", str)
        self.list_map_keys: tuple[str, ...] = self._names("x-kubernetes-list-map-keys")
        #: Any of `merge`, `replace` and `retainKeys`.
        self.patch_strategy: tuple[str, ...] = ()
        #: The fields by which a strategic merge pairs up this list's items.
        self.merge_keys: tuple[str, ...] = ()
        if strategy := self._get("x-kubernetes-patch-strategy", str):
            self.patch_strategy = tuple(strategy.split(","))
            merge_key = self._get("x-kubernetes-patch-merge-key", str)
            self.merge_keys = (merge_key,) if merge_key else ()
        elif self.custom and self.list_type == "map":
            self.patch_strategy, self.merge_keys = ("merge",), self.list_map_keys
        elif self.custom and self.list_type == "set" and dig(self._node, "items", "type") not in _CONTAINERS:
            self.patch_strategy = ("merge",)

    @classmethod
    def from_openapi(cls, document: JsonObject, name: str) -> "Schema":
        """`components.schemas[name]` of a document such as an API server's /openapi/v3/apis/apps/v1."""
        schemas = dig(document, "components", "schemas")
        if not isinstance(schemas, dict):
            raise PatchError("is missing; give an OpenAPI v3 document", "components", "schemas")
        if not isinstance(name, str) or name not in schemas:
            raise PatchError("the document has no such schema", "components", "schemas", str(name))
        return _Definitions(schemas.get, custom=_refuses_strategic_patches(document)).named(name)

    @classmethod
    def from_crd(cls, crd: JsonObject, version: str) -> "Schema":
        """One version of a CustomResourceDefinition. Its `map` and `set` lists become merge lists."""
        versions = dig(crd, "spec", "versions")
        if not isinstance(versions, list):
            raise PatchError("is missing; give a v1 CustomResourceDefinition", "spec", "versions")
        for index, entry in enumerate(versions):
            if dig(entry, "name") == version:
                root = dig(entry, "schema", "openAPIV3Schema")
                if not isinstance(root, dict):
                    raise PatchError("is missing", "spec", "versions", index, "schema", "openAPIV3Schema")
                definitions = _Definitions(lambda _: None, custom=True)
                return definitions.schema(root | {"x-kubernetes-embedded-resource": True})
        raise PatchError(f"the CustomResourceDefinition has no version {version!r}", "spec", "versions")

    @cached_property
    def type(self) -> SchemaType | None:
        """None if any JSON value will do."""
        if self.name == _QUANTITY:
            return "quantity"
        if self.format == "int-or-string" or self._node.get("x-kubernetes-int-or-string"):
            return "quantity" if _QUANTITY_SUFFIXES in (self._get("pattern", str) or "") else "int-or-string"
        declared: SchemaType | None = self._get("type", str)
        return declared

    @cached_property
    def fields(self) -> Mapping[str, "Schema"]:
        """The declared fields of an object."""
        properties = self._get("properties", dict) or {}
        fields = {name: self._definitions.schema(node) for name, node in properties.items()}
        if self._node.get("x-kubernetes-embedded-resource"):
            text = Schema({"type": "string"}, self._definitions)
            fields |= {"apiVersion": text, "kind": text, "metadata": _BUILT_IN.named(_OBJECT_META)}
        return fields

    @cached_property
    def items(self) -> "Schema | None":
        """The items of a list."""
        node = self._get("items", dict)
        return None if node is None else self._definitions.schema(node)

    @cached_property
    def values(self) -> "Schema | None":
        """The values of a map whose keys are free, such as `labels`."""
        node = self._get("additionalProperties", dict)
        return None if node is None else self._definitions.schema(node)

    def child(self, key: str) -> "Schema | None":
        """What is under `key`, be it a declared field or a map's value."""
        return self.fields.get(key) or self.values

    @cached_property
    def preserves_unknown_fields(self) -> bool:
        """Whether the API server keeps a key for which `child` gives None."""
        node = self._node
        if node.get("x-kubernetes-preserve-unknown-fields") or node.get("additionalProperties") is True:
            return True
        # Built-in types that hold raw JSON declare nothing at all.
        return not self.custom and self.type in ("object", None) and not self.fields and not self.values

    @cached_property
    def validation_rules(self) -> tuple[str, ...]:
        """The CEL expressions of `x-kubernetes-validations`."""
        rules = (dig(entry, "rule") for entry in self._get("x-kubernetes-validations", list) or ())
        return tuple(rule for rule in rules if isinstance(rule, str))

    def __repr__(self) -> str:
        return f"<Schema {self.name or self.type or 'any'}>"

    def _get(self, keyword: str, expected: Callable[..., object]) -> Json:
        """A keyword of the wrong type says nothing: validating a CRD is the API server's job."""
        value = self._node.get(keyword)
        return value if value.__class__ is expected else None

    def _names(self, keyword: str) -> tuple[str, ...]:
        return tuple(name for name in self._get(keyword, list) or () if isinstance(name, str))


class _Definitions:
    """The named schemas of one document. Each node gets one Schema, so recursive types stay finite."""

    def __init__(self, find: Callable[[str], Json], *, custom: bool) -> None:
        self.custom = custom
        self._find = functools.cache(find)
        self._schemas: dict[int, tuple[Json, Schema]] = {}

    def named(self, name: str) -> Schema:
        return Schema({"$ref": name}, self)

    def schema(self, node: Json) -> Schema:
        if id(node) not in self._schemas:
            # The node is kept too, so that its id is never used again.
            self._schemas[id(node)] = node, Schema(node if isinstance(node, dict) else {}, self)
        return self._schemas[id(node)][1]

    def resolve(self, node: JsonObject) -> tuple[str, JsonObject]:
        """The name of what `node` refers to, and that definition overlaid with the node's own keywords."""
        match node:
            case {"$ref": str(reference)} | {"allOf": [{"$ref": str(reference)}, *_]}:
                name = reference.rpartition("/")[2]
                definition = self._find(name)
                if not isinstance(definition, dict):
                    raise PatchError("is referred to, but not defined", "components", "schemas", name)
                return name, definition | node
        return "", node


_BUILT_IN = _Definitions(functools.partial(bundle.lookup, "definitions"), custom=False)

#: Stands for a part of a custom resource that its CRD leaves open.
UNDECLARED = _Definitions(lambda _: None, custom=True).schema({})


def schema_for(api_version: str, kind: str) -> Schema | None:
    """The schema of a built-in kind, such as `schema_for("apps/v1", "Deployment")`."""
    return _schema_of_kind(f"{api_version} {kind}")


@functools.lru_cache(maxsize=1024)
def _schema_of_kind(key: str) -> Schema | None:
    name = bundle.lookup("kinds", key)
    return None if name is None else _BUILT_IN.named(name)


def _refuses_strategic_patches(document: JsonObject) -> bool:
    """As kubectl tells a custom resource: by the content types that its PATCH operation takes."""
    paths = document.get("paths")
    operations = paths.values() if isinstance(paths, dict) else ()
    contents = [dig(operation, "patch", "requestBody", "content") for operation in operations]
    accepted = {media_type for content in contents if isinstance(content, dict) for media_type in content}
    return bool(accepted) and "application/strategic-merge-patch+json" not in accepted
