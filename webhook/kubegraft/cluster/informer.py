"""A local copy of some objects, kept up to date by a watch."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Generic, TypeVar

from prometheus_client import Gauge

from kubegraft.cluster.client import Client, EventStream, Gone, NotFound
from kubegraft.cluster.loops import Loop
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.stores import key_of

logger = logging.getLogger(__name__)

Kept = TypeVar("Kept")

WATCH_AGE = Gauge(
    "kubegraft_watch_age_seconds", "Time since the API server last confirmed a watch.", ["resource"]
)

# A connection that died silently is noticed only when its watch fails to end on time.
_WATCH_SECONDS = 20
_SHORTEST_WATCH = 0.5
_MISSING_API_POLL = 1.0


class Reflector(Loop, ABC):
    """Lists some objects, and then hands on each change to them."""

    def __init__(
        self, client: Client, path: str, query: dict[str, str], metadata_only: bool, watch_seconds: int
    ) -> None:
        self._stream: EventStream | None = None
        self._client = client
        self._path = path
        self._resource = path.rpartition("/")[2]
        self._query = query
        self._metadata_only = metadata_only
        self._watch_seconds = watch_seconds
        self._version = ""
        self._confirmed_at = monotonic()
        super().__init__(f"watch {self._resource}", self._follow)

    @property
    def is_current(self) -> bool:
        """False while the watch is broken, or its thread lags behind what the API server has sent."""
        stream = self._stream
        return stream is not None and not stream.has_unread()

    @property
    def age(self) -> float:
        return monotonic() - self._confirmed_at

    @abstractmethod
    def _replace(self, items: Iterator[JsonObject]) -> None:
        """What was deleted meanwhile has to go, and nobody may see half a list."""

    @abstractmethod
    def _apply(self, obj: JsonObject, *, is_deleted: bool) -> None: ...

    def _opened(self) -> None:
        """The API server has accepted a watch."""

    def _follow(self) -> float:
        began = monotonic()
        try:
            if not self._version:
                self._replace(self._list())
            self._watch()
        except Gone:
            logger.info("a watch fell too far behind; listing again", extra={"resource": self._resource})
            self._version = ""
        finally:
            self._stream = None
        return max(0, began + _SHORTEST_WATCH - monotonic())

    def _list(self) -> Iterator[JsonObject]:
        for page in self._client.pages(self._path, self._query, metadata_only=self._metadata_only):
            yield from page.get("items") or ()
        self._version, self._confirmed_at = page["metadata"]["resourceVersion"], monotonic()

    def _watch(self) -> None:
        query = self._query | {"resourceVersion": self._version}
        # If this watch breaks, list: etcd may come back from a backup, with versions that it has used before.
        self._version, version = "", self._version
        with self._client.watch(
            self._path, query, seconds=self._watch_seconds, metadata_only=self._metadata_only
        ) as events:
            self._stream = events
            self._opened()
            for event, obj in events:
                if event != "BOOKMARK":
                    self._apply(obj, is_deleted=event == "DELETED")
                version = obj["metadata"]["resourceVersion"]
                self._confirmed_at = monotonic()
        self._version = version
        self._confirmed_at = monotonic()


class Informer(Reflector, Generic[Kept]):
    """Keeps `keep(object)` for each, and calls `on_change` on its own thread when that differs."""

    def __init__(
        self,
        client: Client,
        path: str,
        keep: Callable[[JsonObject], Kept],
        on_change: Callable[[], None] = lambda: None,
        *,
        query: dict[str, str] | None = None,
        metadata_only: bool = False,
    ) -> None:
        super().__init__(client, path, query or {}, metadata_only, _WATCH_SECONDS)
        #: By `namespace/name`, or by name if there is no namespace.
        #: Changed in place by the informer's thread: to loop over it, take a `.copy()`.
        self.objects: dict[str, Kept] = {}
        #: Whether the first list is complete.
        self.synced = False
        self._keep = keep
        self._on_change = on_change

    def start(self) -> None:
        WATCH_AGE.labels(self._resource).set_function(lambda: self.age)
        super().start()

    def _follow(self) -> float:
        try:
            return super()._follow()
        except NotFound:
            self._client.require_ready()
            if self.objects or not self.synced:
                logger.warning("the CRD is not installed; waiting for it", extra={"resource": self._resource})
            self._replace(iter(()))
            self._confirmed_at = monotonic()
            return _MISSING_API_POLL

    def _replace(self, items: Iterator[JsonObject]) -> None:
        objects = {_key_of(item): self._keep(item) for item in items}
        changed = not self.synced or objects != self.objects
        self.objects, self.synced = objects, True
        if changed:
            self._on_change()

    def _apply(self, obj: JsonObject, *, is_deleted: bool) -> None:
        key = _key_of(obj)
        if is_deleted:
            self.objects.pop(key, None)
            self._on_change()
        elif (kept := self._keep(obj)) != self.objects.get(key):
            self.objects[key] = kept
            self._on_change()


def _key_of(obj: JsonObject) -> str:
    return "/".join(filter(None, key_of(obj)))
