"""What a policy may need to know beyond the request: other objects, and schemas."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence

from kubegraft.core.errors import InputError
from kubegraft.core.fieldpaths import spell_field
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.constraints import NAME_LABEL
from kubegraft.kube.defaulting.decoding import decoded
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Request
from kubegraft.patch import PatchError, Schema, schema_for
from kubegraft.patch.objects import without_nulls
from kubegraft.patch.resources import ApiResource, builtin_resources
from kubegraft.policy.stores import Query, Store

_NO_CLUSTER = "this server uses no cluster; start it with --kubeconfig or --in-cluster"


class LookupFailed(Exception):
    """The answer could not be had. The text is safe to show."""


class Lookup(ABC):
    """Any method may raise LookupFailed or wait for a cluster, so ask only when the answer is needed."""

    @abstractmethod
    def namespace(self, name: str) -> JsonObject | None:
        """None if it does not exist. Only `metadata` is promised."""

    @abstractmethod
    def get(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        """One whole object, as it is now. None if it does not exist."""

    @abstractmethod
    def items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        """All of a kind that has few objects, as they are now. A policy's `lookups` use `store`."""

    def watched_items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        """The same as of a moment ago, which spares a server the call."""
        return self.items(resource, namespace)

    def every(self, resource: GroupVersionResource) -> Iterable[JsonObject]:
        """All of a custom kind, in all namespaces. They may be too many to hold at once."""
        return self.items(resource, "")

    def parent(self, request: Request) -> JsonObject | None:
        """The object that a scale, eviction, binding or connection is about."""
        is_namespace = (request.resource.group, request.resource.resource) == ("", "namespaces")
        return self.get(request.resource, "" if is_namespace else request.namespace, request.name)

    @abstractmethod
    def store(self, query: Query) -> Store:
        """The objects for one of a policy's `lookups`, and perhaps more. A server never waits for a list."""

    def found_nothing(self, declared: object, sought: str) -> None:  # noqa: B027 (only a preview cares)
        """Hears that one of a policy's `lookups` was absent or empty."""

    @abstractmethod
    def schema(self, kind: GroupVersionKind) -> Schema | None: ...

    @abstractmethod
    def resources(self, group: str) -> Sequence[ApiResource]: ...


class Overlay(Lookup):
    """Has some objects that are not stored yet, and asks `base` for the rest."""

    def __init__(self, base: Lookup) -> None:
        self._base = base
        #: By group, resource and namespace, and then by name.
        self.admitted: defaultdict[tuple[str, str, str], dict[str, JsonObject]] = defaultdict(dict)

    def admit(self, request: Request, obj: JsonObject) -> None:
        self.admitted[request.resource.group, request.resource.resource, request.namespace][request.name] = (
            obj
        )

    def namespace(self, name: str) -> JsonObject | None:
        return self._base.namespace(name)

    def get(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        admitted = self.admitted[resource.group, resource.resource, namespace].get(name)
        return admitted or self._base.get(resource, namespace, name)

    def items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        found = {each["metadata"]["name"]: each for each in self._base.items(resource, namespace)}
        found |= self.admitted[resource.group, resource.resource, namespace]
        return list(found.values())

    def store(self, query: Query) -> Store:
        return self._base.store(query)

    def found_nothing(self, declared: object, sought: str) -> None:
        self._base.found_nothing(declared, sought)

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        return self._base.schema(kind)

    def resources(self, group: str) -> Sequence[ApiResource]:
        return self._base.resources(group)


class StaticLookup(Lookup):
    """Answers from the bundled data and the given objects. Those that name no namespace are in `namespace`.

    With `assume_namespaces`, a Namespace that was not given exists, and has no labels of its own.
    """

    def __init__(
        self, objects: Iterable[JsonObject] = (), *, assume_namespaces: bool, namespace: str = "default"
    ) -> None:
        self._namespace = namespace
        self._stores: dict[Query, Store] = {}
        self._assume_namespaces = assume_namespaces
        #: By group and kind, and then by namespace and name.
        self._objects: dict[tuple[str, str], dict[tuple[str, str], JsonObject]] = {}
        self._schemas: dict[GroupVersionKind, Schema] = {}
        self._resources: defaultdict[str, list[ApiResource]] = defaultdict(list)
        for resource in builtin_resources():
            self._resources[resource.group].append(resource)
        for obj in objects:
            self._add(obj)

    def namespace(self, name: str) -> JsonObject | None:
        given = self._objects.get(("", "Namespace"), {}).get(("", name))
        if given is None and not self._assume_namespaces:
            raise LookupFailed(f"the namespace cannot be read, as {_NO_CLUSTER}")
        return with_name_label(given or {}, name)

    def get(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        kind = self._kind_of(resource)
        for place in (namespace, ""):
            if obj := self._objects.get((resource.group, kind), {}).get((place, name)):
                return obj
        if not self._assume_namespaces:
            raise LookupFailed(f"the {kind or 'parent'} cannot be read, as {_NO_CLUSTER}")
        return None

    def items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        given = self._objects.get((resource.group, self._kind_of(resource)), {})
        return [
            obj
            for (place, name), obj in given.items()
            if name and namespace in ("", place or self._namespace)
        ]

    def every(self, resource: GroupVersionResource) -> Iterable[JsonObject]:
        if not self._assume_namespaces:
            raise LookupFailed(f"cannot list them, as {_NO_CLUSTER}")
        return super().every(resource)

    def store(self, query: Query) -> Store:
        if query not in self._stores:
            self._stores[query] = self._fill(query)
        return self._stores[query]

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        return self._schemas.get(kind) or schema_for(kind.api_version, kind.kind)

    def resources(self, group: str) -> Sequence[ApiResource]:
        return self._resources.get(group, ())

    def _kind_of(self, resource: GroupVersionResource) -> str:
        for each in self.resources(resource.group):
            if each.plural == resource.resource:
                return each.kind
        return ""

    def _fill(self, query: Query) -> Store:
        scope = query.scope
        given = self._objects.get((scope.group, scope.kind), {})
        resource = scope.resource_among(self.resources(scope.group))
        # Without its CRD, only the objects can tell whether a kind is namespaced.
        namespaced = (
            resource.namespaced if resource else not given or any(namespace for namespace, _ in given)
        )
        store = Store(query, namespaced=namespaced)
        for (namespace, name), obj in given.items():
            if name:
                store.add(as_stored(obj, (namespace or self._namespace) if namespaced else "", self))
        return store

    def _add(self, obj: JsonObject) -> None:
        group, kind = str(obj.get("apiVersion")).rpartition("/")[0], str(obj.get("kind"))
        namespace, name = (str(dig(obj, "metadata", key) or "") for key in ("namespace", "name"))
        self._objects.setdefault((group, kind), {})["" if kind == "Namespace" else namespace, name] = obj
        if (group, kind) == ("apiextensions.k8s.io", "CustomResourceDefinition"):
            try:
                self._define(obj)
            except PatchError as error:
                raise InputError(f"CustomResourceDefinition {name}: {error}") from None

    def _define(self, crd: JsonObject) -> None:
        for resource in ApiResource.from_crd(crd):
            self._resources[resource.group].append(resource)
            kind = GroupVersionKind(group=resource.group, version=resource.version, kind=resource.kind)
            self._schemas[kind] = Schema.from_crd(crd, resource.version)


def as_stored(obj: JsonObject, namespace: str, lookup: Lookup) -> JsonObject:
    """A manifest with its namespace, and with the defaults that a look-up in a cluster would find."""
    kind = GroupVersionKind.parse(str(obj.get("apiVersion")), obj["kind"])
    metadata = obj["metadata"] | {"namespace": namespace or None}
    try:
        stored = decoded(obj | {"metadata": without_nulls(metadata)}, lookup.schema(kind))
    except Undecodable as error:
        raise LookupFailed(f"a given {kind.kind} is not valid at {spell_field(error.path)}") from None
    return (
        with_name_label(stored, metadata["name"]) if (kind.group, kind.kind) == ("", "Namespace") else stored
    )


def with_name_label(namespace: JsonObject, name: str) -> JsonObject:
    """The Namespace as an API server stores it."""
    metadata = namespace.get("metadata") or {}
    labels = (metadata.get("labels") or {}) | {NAME_LABEL: name}
    return namespace | {"metadata": metadata | {"name": name, "labels": labels}}
