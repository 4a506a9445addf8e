"""The watches behind policies' `lookups`.

Look-ups with one scope share a watch, which keeps the fields that any of them reads. When those change, a
new watch lists the objects while the old one goes on serving. A watch that the API server refuses has no
objects to give, and says why. One that cannot reach the API server keeps serving what it has.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from time import monotonic, sleep

from kubegraft.cluster.client import ApiError, Client, ClusterError, Unreachable, resource_path
from kubegraft.cluster.discovery import Discovery
from kubegraft.cluster.informer import WATCH_AGE, Reflector
from kubegraft.cluster.loops import Loop
from kubegraft.core import deadline
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.stores import Query, Scope, Store

logger = logging.getLogger(__name__)

# Permission is checked only when a watch begins, so this is how soon its loss is noticed.
_WATCH_SECONDS = 5
_POLL = 1.0
# For this long an error is taken to be passing.
_PATIENCE = 30.0
# For this long a review may still need a policy that has gone.
_GRACE = 10.0
# How long a review waits for events that have arrived to be read, such as that of the write just before it.
_CATCH_UP = 0.05


class Listing:
    """How to ask the API server for a query's objects. Raises LookupFailed if it has no such kind."""

    def __init__(self, query: Query, discovery: Discovery) -> None:
        self.query, scope = query, query.scope
        if not (resource := scope.resource_among(discovery.resources(scope.group))):
            raise LookupFailed(_no_such_kind(scope))
        self.resource = resource
        self._namespace = scope.namespace if resource.namespaced else ""
        self.path = resource_path(resource.api_version, resource.plural, self._namespace)
        self.parameters = {"labelSelector": scope.label_selector} if scope.label_selector else {}
        if scope.name:
            escaped = scope.name.translate({ord(each): f"\\{each}" for each in "\\,="})
            self.parameters["fieldSelector"] = f"metadata.name={escaped}"
        self.metadata_only = all(field[:1] == ("metadata",) for field in query.fields | query.indexes)

    @property
    def rbac_rule(self) -> str:
        name = f', resourceNames: ["{self.query.scope.name}"]' if self.query.scope.name else ""
        group, plural = self.resource.group, self.resource.plural
        rule = f'{{apiGroups: ["{group}"], resources: [{plural}]{name}, verbs: [list, watch]}}'
        return f"{rule} in namespace {self._namespace}" if self._namespace else f"{rule} cluster-wide"

    def read(self, client: Client) -> Store:
        """Once, for a command."""
        pages = client.pages(self.path, self.parameters, metadata_only=self.metadata_only)
        store = self.empty_store()
        try:
            store.replace(self.typed(item) for page in pages for item in page.get("items") or ())
        except ApiError as error:
            if error.code == 403:
                raise LookupFailed(
                    f"you may not list {self.resource.plural}, which a look-up needs"
                ) from None
            raise
        return store

    def empty_store(self) -> Store:
        return Store(self.query, namespaced=self.resource.namespaced)

    def typed(self, item: JsonObject) -> JsonObject:
        return item | {"apiVersion": self.resource.api_version, "kind": self.resource.kind}


class _Watch(Reflector):
    def __init__(self, client: Client, listing: Listing, on_change: Callable[[], None]) -> None:
        super().__init__(client, listing.path, listing.parameters, listing.metadata_only, _WATCH_SECONDS)
        self.listing = listing
        #: None until the objects are listed and watched, and again once there is a `failure`.
        self.store: Store | None = None
        self.failure = ""
        self.wanted_at = monotonic()
        self._listed = listing.empty_store()
        self._on_change = on_change
        self._troubled_since: float | None = None

    def stop(self, wait: float = 0) -> None:
        super().stop(wait)
        self.store, self._listed = None, self.listing.empty_store()  # the thread may linger

    def catch_up(self) -> None:
        until = monotonic() + _CATCH_UP
        while (stream := self._stream) and stream.has_unread() and monotonic() < until:
            sleep(max(deadline.seconds_to_wait(0.001), 0))

    def _follow(self) -> float:
        try:
            return super()._follow()
        except ClusterError as error:
            if failure := self._failure_for(error):
                self._listed = self.listing.empty_store()
                self._settle(None, failure)
            raise

    def _failure_for(self, error: ClusterError) -> str:
        code = error.code if isinstance(error, ApiError) else None
        if code in (403, 404):
            self._client.require_ready()  # an API server that is starting gives both
            if code == 404:
                return _no_such_kind(self.listing.query.scope)
            rule = self.listing.rbac_rule
            return f"kubegraft needs the RBAC rule {rule}, as in the chart's rbac.extraRules"
        if isinstance(error, Unreachable) and self.store is not None:
            self._troubled_since = None
            return ""
        self._troubled_since = self._troubled_since or monotonic()
        if monotonic() - self._troubled_since < _PATIENCE:
            return ""
        answer = f"answers {code}" if code else "does not answer"
        return f"the API server {answer} when asked for {self.listing.resource.plural}"

    def _replace(self, items: Iterator[JsonObject]) -> None:
        self._listed.replace(map(self.listing.typed, items))

    def _opened(self) -> None:
        self._troubled_since = None
        self._settle(self._listed, "")

    def _apply(self, obj: JsonObject, *, is_deleted: bool) -> None:
        (self._listed.remove if is_deleted else self._listed.add)(self.listing.typed(obj))

    def _settle(self, store: Store | None, failure: str) -> None:
        is_news = failure != self.failure or (store is None) != (self.store is None)
        self.failure, self.store = failure, store
        if is_news:
            if failure:
                logger.warning("a look-up cannot be served", extra={"reason": failure})
            self._on_change()


class Watches:
    """`on_change` runs on a background thread when a query comes to be served, or fails."""

    def __init__(self, client: Client, discovery: Discovery) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.loop = Loop("keep look-ups", self._reconcile)
        self._client = client
        self._discovery = discovery
        self._needs: dict[str, list[Query]] = {}
        self._watches: dict[Scope, list[_Watch]] = {}  # the newest first; replaced whole
        self._absent: dict[Scope, str] = {}

    def need(self, who: str, queries: Iterable[Query]) -> None:
        """In place of what was needed under that name before."""
        if (queries := list(queries)) != self._needs.get(who, []):
            self._needs[who] = queries
            self.loop.wake()

    def stop(self) -> None:
        self.loop.stop(wait=1)
        for watches in self._watches.values():
            for watch in watches:
                watch.stop()

    def store(self, query: Query) -> Store:
        if watch := self._serving(query):
            watch.catch_up()
            if (store := watch.store) is not None:
                return store
        raise LookupFailed(self.failure(query) or "its objects are still being listed")

    def serves(self, query: Query) -> bool:
        return self._serving(query) is not None

    def failure(self, query: Query) -> str:
        """Empty if it is served, or may be soon."""
        if self.serves(query):
            return ""
        failures = (each.failure for each in self._watches.get(query.scope, ()))
        return self._absent.get(query.scope) or next(filter(None, failures), "")

    @property
    def are_settled(self) -> bool:
        """Whether every query is served, or has failed."""
        return all(self.serves(each) or self.failure(each) for each in self._needed())

    def _needed(self) -> list[Query]:
        return [query for queries in self._needs.copy().values() for query in queries]

    def _serving(self, query: Query) -> _Watch | None:
        for watch in self._watches.get(query.scope, ()):
            if watch.store is not None and watch.listing.query.covers(query):
                return watch
        return None

    def _reconcile(self) -> float:
        wanted: dict[Scope, Query] = {}
        for query in self._needed():
            wanted[query.scope] = query.union(wanted.get(query.scope, query))
        watches, absent = {}, {}
        for scope in {*wanted, *self._watches}:
            kept = running = self._watches.get(scope, [])
            try:
                kept = self._watches_for(wanted.get(scope), running)
            except LookupFailed as failure:
                kept, absent[scope] = [], str(failure)
                self._discovery.recheck(scope.group)
            except ClusterError:
                if not running:
                    absent[scope] = f"the API server does not say which kinds {scope.group or 'it'} has"
            if kept:
                watches[scope] = kept
        before, is_news = self._watches, absent != self._absent or watches != self._watches
        for reason in set(absent.values()).difference(self._absent.values()):
            logger.warning("a look-up cannot be served", extra={"reason": reason})
        self._watches, self._absent = watches, absent
        for scope, running in before.items():
            for watch in set(running).difference(watches.get(scope, ())):
                watch.stop()
        if is_news:
            self.on_change()
        return _POLL

    def _watches_for(self, query: Query | None, running: list[_Watch]) -> list[_Watch]:
        now = monotonic()
        others = [each for each in running if each.store is not None]
        if query is None:
            return [each for each in others if now < each.wanted_at + _GRACE]
        listing = Listing(query, self._discovery)
        same = (each for each in running if (each.listing.query, each.listing.path) == (query, listing.path))
        if not (watch := next(same, None)):
            watch = _Watch(self._client, listing, self.on_change)
            watch.start()
            WATCH_AGE.labels("lookups").set_function(self._age)
        watch.wanted_at = now
        others = [each for each in others if each is not watch]
        if watch.store is None:
            return [watch, *others]
        # Once it serves, an older one is left only the reviews of a policy that has just gone.
        lingering = (each for each in others if now < each.wanted_at + _GRACE)
        return [watch, *(each for each in lingering if not query.covers(each.listing.query))]

    def _age(self) -> float:
        return max((watch.age for watches in self._watches.values() for watch in watches), default=0)


def _no_such_kind(scope: Scope) -> str:
    kind = "/".join(filter(None, (scope.group, scope.version, scope.kind)))
    return f"the cluster has no kind {kind}; install its CRD"
