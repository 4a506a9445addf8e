"""Answers the policies' questions about Namespaces, parents and schemas from a live cluster."""

from collections.abc import Sequence
from time import monotonic

from kubegraft.cluster.client import ApiError, Client, ClusterError, NotFound, resource_path
from kubegraft.cluster.discovery import Discovery
from kubegraft.cluster.informer import Informer
from kubegraft.core import deadline
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import GroupVersionKind, Request
from kubegraft.patch import Schema
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.lookup import LookupFailed

_NAMESPACES = "/api/v1/namespaces"
_READ_TIME = 5.0
# While the watch lags, cached Namespaces are read again; but a stalled API server must not slow us much.
_RECHECK_TIME = 0.5
_RECHECK_PAUSE = 1.0


class ClusterLookup:
    """For a short job: what it has read once, it takes to stay true."""

    def __init__(self, client: Client) -> None:
        self.discovery = Discovery(client)
        self._client = client
        self._namespaces: dict[str, JsonObject | None] = {}

    def namespace(self, name: str) -> JsonObject | None:
        if name not in self._namespaces:
            self._namespaces[name] = self._read_namespace(name, _READ_TIME)
        return self._namespaces[name]

    def parent(self, request: Request) -> JsonObject | None:
        group, version, plural = request.resource.group, request.resource.version, request.resource.resource
        namespace = "" if (group, plural) == ("", "namespaces") else request.namespace
        if not request.name:
            return None
        path = resource_path(f"{group}/{version}" if group else version, plural, namespace, request.name)
        try:
            return self._client.get(path, timeout=deadline.seconds_to_wait(_READ_TIME))
        except NotFound:
            return None
        except ClusterError as error:
            raise _failure(f"{plural}.{group}".rstrip("."), error) from error

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        try:
            return self.discovery.schema(kind)
        except ClusterError as error:
            raise _failure(f"the schema of {kind.kind}", error) from error

    def resources(self, group: str) -> Sequence[ApiResource]:
        try:
            return self.discovery.resources(group)
        except ClusterError as error:
            raise _failure(f"the resources of {group or 'the core group'}", error) from error

    def _read_namespace(self, name: str, seconds: float) -> JsonObject | None:
        path, timeout = resource_path("v1", "namespaces", name=name), deadline.seconds_to_wait(seconds)
        try:
            return _readable_part(self._client.get(path, metadata_only=True, timeout=timeout))
        except NotFound:
            return None
        except ClusterError as error:
            raise _failure(f"namespace {name}", error) from error


class WatchingLookup(ClusterLookup):
    """For the server. The caller starts and stops `namespaces`."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.namespaces = Informer(client, _NAMESPACES, _readable_part, metadata_only=True)
        self._next_recheck = 0.0

    def namespace(self, name: str) -> JsonObject | None:
        is_current = self.namespaces.is_current  # first, since the watch may catch up meanwhile
        cached = self.namespaces.objects.get(name)
        if cached is None:
            # It may be a moment old. Only the watch adds to the cache, since only it will see the deletion.
            return self._read_namespace(name, _READ_TIME)
        if is_current or monotonic() < self._next_recheck:
            return cached
        try:
            return self._read_namespace(name, _RECHECK_TIME)
        except LookupFailed:
            self._next_recheck = monotonic() + _RECHECK_PAUSE
            return cached


def _readable_part(namespace: JsonObject) -> JsonObject:
    """Without the two fields that only repeat the others, and make up most of the size."""
    metadata = namespace["metadata"]
    metadata.pop("managedFields", None)
    metadata.get("annotations", {}).pop(LAST_APPLIED, None)
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def _failure(what: str, error: ClusterError) -> LookupFailed:
    if not isinstance(error, ApiError):
        return LookupFailed(f"cannot read {what}: the API server did not answer")
    if error.code == 403:
        return LookupFailed(
            f"may not read {what}: allow kubegraft to `get` it, as in the chart's rbac.extraRules"
        )
    return LookupFailed(f"cannot read {what}: the API server answered {error.code}")
