"""The recent decisions of this replica, for `GET /api/v1/decisions`."""

import heapq
import itertools
import threading
import time
from collections import deque
from datetime import UTC, datetime, timedelta

import msgspec

from kubegraft.admission.decision import Decision
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Request

_MAX_BYTES = 1 << 20


def describe(request: Request) -> JsonObject:
    """What a request was about, with nothing from inside its objects."""
    return {
        "uid": request.uid,
        "user": request.user_info.username,
        "operation": request.operation,
        "kind": request.kind.kind,
        "subresource": request.sub_resource,
        "namespace": request.namespace,
        "objectName": request.name,
        "dryRun": request.dry_run,
    }


class _Buffer:
    def __init__(self) -> None:
        self.records: deque[tuple[float, bytes]] = deque()
        self._bytes = 0

    def add(self, made_at: float, record: bytes) -> None:
        self.records.append((made_at, record))
        self._bytes += len(record)
        while self._bytes > _MAX_BYTES:
            self._bytes -= len(self.records.popleft()[1])


class Decisions:
    def __init__(self, lifetime: timedelta) -> None:
        self._lifetime = lifetime.total_seconds()
        # Two buffers, so that a flood of routine decisions pushes out no refusal.
        self._routine, self._notable = _Buffer(), _Buffer()
        self._lock = threading.Lock()

    def add(self, path: str, request: Request, decision: Decision, *, notable: bool) -> None:
        now = time.time()
        record = {
            "time": datetime.fromtimestamp(now, UTC),
            "path": path,
            **describe(request),
            "allowed": decision.allowed,
            "code": decision.code,
            "findings": decision.findings,
        }
        with self._lock:
            (self._notable if notable else self._routine).add(now, msgspec.json.encode(record))

    def newest(self, limit: int | None) -> list[msgspec.Raw]:
        oldest = time.time() - self._lifetime
        with self._lock:
            merged = heapq.merge(
                reversed(self._routine.records), reversed(self._notable.records), reverse=True
            )
            return [
                msgspec.Raw(record) for made_at, record in itertools.islice(merged, limit) if made_at > oldest
            ]
