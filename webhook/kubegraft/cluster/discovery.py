"""The resources and schemas that the cluster serves. Each is read on first use, and then kept fresh."""

import contextlib
import math
import re
import threading
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import NamedTuple

from kubegraft.cluster import openapi
from kubegraft.cluster.client import ApiError, Client, ClusterError, Unreachable
from kubegraft.core import deadline
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import GroupVersionKind
from kubegraft.patch import Schema, schema_for
from kubegraft.patch.resources import ApiResource

_READ_TIME = 5.0
# Seconds to remember that a kind has no schema. The API server delays a new CRD's first objects for longer.
_TRUST_ABSENCE = 1.0
# 503 is the answer for an aggregated API whose own server is down.
_ABSENT = (404, 503)
# Reviews can name any kind, so past this many an absence is not remembered.
_MAX_KINDS = 2000
_GROUP_NAME = re.compile(r"([a-z0-9][a-z0-9.-]{0,252})?")


class _Known(NamedTuple):
    schema: Schema | None
    excerpt: JsonObject | None = None
    url: str | None = None  # holds a hash of the document
    valid_until: float = math.inf


class Discovery:
    """Safe across threads. Raises ClusterError when an answer is neither known nor to be had."""

    def __init__(self, client: Client) -> None:
        #: Goes up whenever an answer that was given earlier has changed, or one that failed can be had.
        self.revision = 0
        self._client = client
        self._resources: dict[str, Sequence[ApiResource]] = {}
        self._schemas: dict[GroupVersionKind, _Known] = {}
        self._definitions: JsonObject = {}
        self._index: dict[str, str] = {}
        self._groups_to_recheck: set[str] = set()
        self._has_failed = False
        self._reading_schema = threading.Lock()

    def resources(self, group: str) -> Sequence[ApiResource]:
        if group in self._resources:
            return self._resources[group]
        if not _GROUP_NAME.fullmatch(group):
            return []
        try:
            resources = self._discover(group)
        except ClusterError:
            self._has_failed = True
            raise
        if resources or len(self._resources) < _MAX_KINDS:
            self._resources[group] = resources
            self._groups_to_recheck.add(group)
        return resources

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        if known := self._known(kind):
            return known.schema
        try:
            with self._one_at_a_time():
                known = self._known(kind) or self._read_schema(kind, self._read_index())
                return self._remember(kind, known).schema
        except ClusterError:
            if bundled := schema_for(kind.api_version, kind.kind):
                return self._remember(kind, _Known(bundled)).schema  # until `refresh` gets through
            self._has_failed = True
            raise

    def recheck(self, group: str) -> None:
        """Has `refresh` read the group again. A CRD that goes and soon comes back leaves no other sign."""
        self._groups_to_recheck.add(group)

    def refresh(self) -> None:
        """Reads again what has changed. Until it succeeds, the old answers stand."""
        if not (self._resources or self._schemas or self._has_failed):
            return
        index = self._read_index()
        if self._has_failed:
            self._has_failed = False
            self.revision += 1
        changed_groups = {_group_of(path) for path, _ in index.items() ^ self._index.items()}
        for group in (changed_groups | self._groups_to_recheck) & self._resources.copy().keys():
            if (resources := self._discover(group)) != self._resources[group]:
                self._resources[group] = resources
                self.revision += 1
            self._groups_to_recheck.discard(group)
        # Discovery and OpenAPI are not updated together, so each change gets a second look.
        self._groups_to_recheck |= changed_groups & self._resources.copy().keys()
        self._index = index
        for kind, known in self._schemas.copy().items():
            if known.url != index.get(_path_of(kind)):
                self._remember(kind, self._read_schema(kind, index))

    def _known(self, kind: GroupVersionKind) -> _Known | None:
        known = self._schemas.get(kind)
        return known if known and known.valid_until > monotonic() else None

    def _remember(self, kind: GroupVersionKind, known: _Known) -> _Known:
        before = self._schemas.get(kind)
        if before and before.excerpt and before.excerpt == known.excerpt:
            known = known._replace(schema=before.schema)
        if before or known.excerpt or len(self._schemas) < _MAX_KINDS:
            self._schemas[kind] = known
        if before and before.schema is not known.schema:
            self.revision += 1
        return known

    @contextlib.contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        """A burst of reviews for a new kind must not download its document once each."""
        if not self._reading_schema.acquire(timeout=_seconds()):
            raise Unreachable("the API server is slow to send its OpenAPI")
        try:
            yield
        finally:
            self._reading_schema.release()

    def _read_index(self) -> dict[str, str]:
        paths = self._client.get("/openapi/v3", timeout=_seconds())["paths"]
        return {path: entry["serverRelativeURL"] for path, entry in paths.items()}

    def _read_schema(self, kind: GroupVersionKind, index: dict[str, str]) -> _Known:
        url = index.get(_path_of(kind))
        found = None
        with self._unless_absent():
            if url:  # the hash is left out, since an old one is answered with a redirect
                data = self._client.get_bytes(f"/openapi/v3/{_path_of(kind)}", timeout=_seconds())
                found = openapi.excerpt(data, kind)
        if not found:
            self._client.require_ready(_seconds())
            bundled = schema_for(kind.api_version, kind.kind)  # exec options and the like are in no document
            return _Known(bundled, None, url, math.inf if bundled else monotonic() + _TRUST_ABSENCE)
        document, name = found
        self._share(document["components"]["schemas"])
        return _Known(Schema.from_openapi(document, name), document, url)

    def _share(self, definitions: JsonObject) -> None:
        """Every workload has the same PodSpec: keep it once."""
        for name, definition in definitions.items():
            if self._definitions.get(name) != definition:
                self._definitions[name] = definition
            definitions[name] = self._definitions[name]

    def _discover(self, group: str) -> list[ApiResource]:
        paths = [] if group else ["/api/v1"]
        if group:
            with self._unless_absent():
                versions = self._client.get(f"/apis/{group}", timeout=_seconds())["versions"]
                paths = [f"/apis/{version['groupVersion']}" for version in versions]
        resource_lists = []
        for path in paths:
            with self._unless_absent():
                resource_lists.append(self._client.get(path, timeout=_seconds()))
        return ApiResource.from_discovery(resource_lists)

    @contextlib.contextmanager
    def _unless_absent(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.code not in _ABSENT:
                raise
            self._client.require_ready(_seconds())


def _seconds() -> float:
    return deadline.seconds_to_wait(_READ_TIME)


def _path_of(kind: GroupVersionKind) -> str:
    return f"apis/{kind.api_version}" if kind.group else f"api/{kind.version}"


def _group_of(path: str) -> str:
    return path.split("/")[1] if path.startswith("apis/") else ""
