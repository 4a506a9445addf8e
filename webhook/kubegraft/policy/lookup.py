"""What a policy may need to know beyond the request: namespaces, parents and schemas."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.constraints import NAME_LABEL
from kubegraft.kube.request import GroupVersionKind, Request
from kubegraft.patch import PatchError, Schema, schema_for
from kubegraft.patch.resources import ApiResource, builtin_resources

_NO_CLUSTER = "this server uses no cluster; start it with --kubeconfig or --in-cluster"


class LookupFailed(Exception):
    """The answer could not be had. The text is safe to show."""


class Lookup(Protocol):
    """Any method may raise LookupFailed or wait for a cluster, so ask only when the answer is needed."""

    def namespace(self, name: str) -> JsonObject | None:
        """None if it does not exist. Only `metadata` is promised."""

    def parent(self, request: Request) -> JsonObject | None:
        """The object that a scale, eviction, binding or connection is about."""

    def schema(self, kind: GroupVersionKind) -> Schema | None: ...

    def resources(self, group: str) -> Sequence[ApiResource]: ...


class StaticLookup:
    """Answers from the bundled data and the given Namespaces, CRDs and parents.

    With `assume_namespaces`, a Namespace that was not given exists, and has no labels of its own.
    """

    def __init__(self, objects: Iterable[JsonObject] = (), *, assume_namespaces: bool) -> None:
        self._assume_namespaces = assume_namespaces
        self._objects: dict[tuple[str, str, str, str], JsonObject] = {}
        self._schemas: dict[GroupVersionKind, Schema] = {}
        self._resources: defaultdict[str, list[ApiResource]] = defaultdict(list)
        for resource in builtin_resources():
            self._resources[resource.group].append(resource)
        for obj in objects:
            self._add(obj)

    def namespace(self, name: str) -> JsonObject | None:
        given = self._objects.get(("", "Namespace", "", name))
        if given is None and not self._assume_namespaces:
            raise LookupFailed(f"the namespace cannot be read, as {_NO_CLUSTER}")
        return with_name_label(given or {}, name)

    def parent(self, request: Request) -> JsonObject | None:
        group, plural = request.resource.group, request.resource.resource
        kind = next((each.kind for each in self.resources(group) if each.plural == plural), "")
        for namespace in (request.namespace, ""):
            if parent := self._objects.get((group, kind, namespace, request.name)):
                return parent
        if not self._assume_namespaces:
            raise LookupFailed(f"the {kind or 'parent'} cannot be read, as {_NO_CLUSTER}")
        return None

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        return self._schemas.get(kind) or schema_for(kind.api_version, kind.kind)

    def resources(self, group: str) -> Sequence[ApiResource]:
        return self._resources.get(group, ())

    def _add(self, obj: JsonObject) -> None:
        group, kind = str(obj.get("apiVersion")).rpartition("/")[0], str(obj.get("kind"))
        namespace, name = (str(dig(obj, "metadata", key) or "") for key in ("namespace", "name"))
        self._objects[group, kind, "" if kind == "Namespace" else namespace, name] = obj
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


def with_name_label(namespace: JsonObject, name: str) -> JsonObject:
    """The Namespace as an API server stores it."""
    metadata = namespace.get("metadata") or {}
    labels = (metadata.get("labels") or {}) | {NAME_LABEL: name}
    return namespace | {"metadata": metadata | {"name": name, "labels": labels}}
