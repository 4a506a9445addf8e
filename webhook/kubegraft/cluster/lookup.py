"""Answers the policies' questions about other objects and schemas from a live cluster."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic

from kubegraft.cluster.client import ApiError, Client, ClusterError, NotFound, resource_path
from kubegraft.cluster.discovery import Discovery
from kubegraft.cluster.informer import Informer
from kubegraft.cluster.watches import Listing, Watches
from kubegraft.core import deadline
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource
from kubegraft.patch import Schema
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.stores import Query, Store, lean_metadata

_NAMESPACES = "/api/v1/namespaces"
_READ_TIME = 5.0
# While the informer lags, cached Namespaces are read again; but a stalled API server must not slow us much.
_RECHECK_TIME = 0.5
_RECHECK_PAUSE = 1.0


class ClusterLookup(Lookup):
    """For a short job: what it has read once, it takes to stay true."""

    def __init__(self, client: Client) -> None:
        self.discovery = Discovery(client)
        self._client = client
        self._namespaces: dict[str, JsonObject | None] = {}
        self._stores: dict[Query, Store] = {}
        self._items: dict[tuple[GroupVersionResource, str], Sequence[JsonObject]] = {}

    def namespace(self, name: str) -> JsonObject | None:
        if name not in self._namespaces:
            self._namespaces[name] = self._read_namespace(name, _READ_TIME)
        return self._namespaces[name]

    def get(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        return self._read(resource, namespace, name) if name else None

    def items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        if (resource, namespace) not in self._items:
            self._items[resource, namespace] = self._list(resource, namespace)
        return self._items[resource, namespace]

    def every(self, resource: GroupVersionResource) -> Iterator[JsonObject]:
        deadline.leave_event_loop()
        with _reading(f"{resource.resource}.{resource.group}", "list"):
            yield from self._client.items(_path(resource))

    def store(self, query: Query) -> Store:
        if query not in self._stores:
            with _reading(f"the objects of kind {query.scope.kind}"):
                self._stores[query] = Listing(query, self.discovery).read(self._client)
        return self._stores[query]

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        with _reading(f"the schema of {kind.kind}"):
            return self.discovery.schema(kind)

    def resources(self, group: str) -> Sequence[ApiResource]:
        with _reading(f"the resources of {group or 'the core group'}"):
            return self.discovery.resources(group)

    def _list(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        return dig(self._read(resource, namespace, ""), "items") or ()

    def _read(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        with _reading(f"{resource.resource}.{resource.group}".rstrip(".")), suppress(NotFound):
            path = _path(resource, namespace, name)
            return self._client.get(path, timeout=deadline.seconds_to_wait(_READ_TIME))
        return None

    def _read_namespace(self, name: str, seconds: float) -> JsonObject | None:
        path, timeout = resource_path("v1", "namespaces", name=name), deadline.seconds_to_wait(seconds)
        with _reading(f"namespace {name}"), suppress(NotFound):
            return _readable_part(self._client.get(path, metadata_only=True, timeout=timeout))
        return None


class InformerLookup(ClusterLookup):
    """For the server. The caller starts and stops `namespaces`."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.namespaces = Informer(client, _NAMESPACES, _readable_part, metadata_only=True)
        self.watches = Watches(client, self.discovery)
        self._next_recheck = 0.0
        self._watched: dict[GroupVersionResource, _ByNamespace] = {}

    def stop(self) -> None:
        self.watches.stop()
        for each in list(self._watched.values()):
            each.informer.stop()

    def store(self, query: Query) -> Store:
        return self.watches.store(query)

    def items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        return self._list(resource, namespace)

    def watched_items(self, resource: GroupVersionResource, namespace: str) -> Sequence[JsonObject]:
        if (watched := self._watched.get(resource)) is None:
            new = _ByNamespace(self._client, _path(resource))
            if (watched := self._watched.setdefault(resource, new)) is new:
                new.informer.start()
        if not watched.informer.is_current:
            return self.items(resource, namespace)
        return watched.grouped().get(namespace, ())

    def namespace(self, name: str) -> JsonObject | None:
        is_current = self.namespaces.is_current  # first, since the informer may catch up meanwhile
        cached = self.namespaces.objects.get(name)
        if cached is None:
            # It may have just been made. The answer is not cached: only the informer would see it deleted.
            return self._read_namespace(name, _READ_TIME)
        if is_current or monotonic() < self._next_recheck:
            return cached
        try:
            return self._read_namespace(name, _RECHECK_TIME)
        except LookupFailed:
            self._next_recheck = monotonic() + _RECHECK_PAUSE
            return cached


class _ByNamespace:
    def __init__(self, client: Client, path: str) -> None:
        self.informer = Informer(client, path, _without_history, self._forget)
        self._forget()

    def _forget(self) -> None:
        """With a new cache, no slow reader can leave the old objects in it."""
        self.grouped = functools.cache(self._group)

    def _group(self) -> dict[str, list[JsonObject]]:
        items: dict[str, list[JsonObject]] = {}
        for _, obj in sorted(self.informer.objects.copy().items()):
            items.setdefault(obj["metadata"].get("namespace", ""), []).append(obj)
        return items


def _path(resource: GroupVersionResource, namespace: str = "", name: str = "") -> str:
    api_version = f"{resource.group}/{resource.version}".lstrip("/")
    return resource_path(api_version, resource.resource, namespace, name)


def _without_history(obj: JsonObject) -> JsonObject:
    return obj | {"metadata": lean_metadata(obj["metadata"])}


def _readable_part(namespace: JsonObject) -> JsonObject:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": lean_metadata(namespace["metadata"])}


@contextmanager
def _reading(what: str, verb: str = "get") -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        code = error.code if isinstance(error, ApiError) else None
        if code == 403:
            remedy = f"allow kubegraft to `{verb}` it, as in the chart's rbac.extraRules"
            raise LookupFailed(f"may not read {what}: {remedy}") from error
        answer = f"answered {code}" if code else "did not answer"
        raise LookupFailed(f"cannot read {what}: the API server {answer}") from error
