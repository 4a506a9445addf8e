"""A local copy of some objects, kept up to date by a watch."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

from prometheus_client import Gauge

from kubegraft.cluster.client import Client, EventStream, Gone, NotFound
from kubegraft.cluster.loops import Loop
from kubegraft.core.jsonvalues import JsonObject

logger = logging.getLogger(__name__)

Kept = TypeVar("Kept")

WATCH_AGE = Gauge(
    "kubegraft_watch_age_seconds", "Time since the API server last confirmed a watch.", ["resource"]
)

# A connection that died silently is noticed only when its watch fails to end on time.
_WATCH_SECONDS = 20
_SHORTEST_WATCH = 0.5
_MISSING_API_POLL = 1.0


class Informer(Loop, Generic[Kept]):
    """Keeps `keep(object)` by name, and calls `on_change` on its own thread when that differs."""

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
        #: Changed in place by the informer's thread: to loop over it, take a `.copy()`.
        self.objects: dict[str, Kept] = {}
        #: Whether the first list is complete.
        self.synced = False
        self._stream: EventStream | None = None
        self._client = client
        self._path = path
        self._resource = path.rpartition("/")[2]
        self._keep = keep
        self._on_change = on_change
        self._query = query or {}
        self._metadata_only = metadata_only
        self._version = ""
        self._confirmed_at = monotonic()
        super().__init__(f"watch {self._resource}", self._follow)

    @property
    def is_current(self) -> bool:
        """False while the watch is broken, or its thread lags behind what the API server has sent."""
        stream = self._stream
        return stream is not None and not stream.has_unread()

    def start(self) -> None:
        WATCH_AGE.labels(self._resource).set_function(lambda: monotonic() - self._confirmed_at)
        super().start()

    def _follow(self) -> float:
        began = monotonic()
        try:
            if not self._version:
                self._list()
            self._watch()
        except NotFound:
            self._client.require_ready()
            if self.objects or not self.synced:
                logger.warning("the CRD is not installed; waiting for it", extra={"resource": self._resource})
            self._replace({}, version="")
            return _MISSING_API_POLL
        except Gone:
            logger.info("a watch fell too far behind; listing again", extra={"resource": self._resource})
            self._version = ""
        finally:
            self._stream = None
        return max(0, began + _SHORTEST_WATCH - monotonic())

    def _list(self) -> None:
        objects: dict[str, Kept] = {}
        for page in self._client.pages(self._path, self._query, metadata_only=self._metadata_only):
            objects |= {item["metadata"]["name"]: self._keep(item) for item in page.get("items") or ()}
        self._replace(objects, page["metadata"]["resourceVersion"])

    def _replace(self, objects: dict[str, Kept], version: str) -> None:
        """All at once, so that what was deleted meanwhile goes, and nobody sees half a list."""
        changed = not self.synced or objects != self.objects
        self.objects, self._version, self.synced = objects, version, True
        self._confirmed_at = monotonic()
        if changed:
            self._on_change()

    def _watch(self) -> None:
        query = self._query | {"resourceVersion": self._version}
        # If this watch breaks, list: etcd may come back from a backup, with versions that it has used before.
        self._version, version = "", self._version
        with self._client.watch(
            self._path, query, seconds=_WATCH_SECONDS, metadata_only=self._metadata_only
        ) as events:
            self._stream = events
            for event, obj in events:
                self._apply(event, obj)
                version = obj["metadata"]["resourceVersion"]
                self._confirmed_at = monotonic()
        self._version = version
        self._confirmed_at = monotonic()

    def _apply(self, event: str, obj: JsonObject) -> None:
        name = obj["metadata"].get("name", "")
        if event == "DELETED":
            self.objects.pop(name, None)
            self._on_change()
        elif event != "BOOKMARK" and (kept := self._keep(obj)) != self.objects.get(name):
            self.objects[name] = kept
            self._on_change()
