"""The recent decisions of this replica, for `kubegraft decisions` and `GET /api/v1/decisions`."""

import heapq
import itertools
import threading
import time
from collections import deque
from datetime import UTC, datetime, timedelta

import msgspec

from kubegraft.admission.decision import Decision
from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Request
from kubegraft.kube.workload_names import workload_of

_MAX_BYTES = 1 << 20
# A longer record is cut down, or one request could push out all the others.
_MAX_RECORD = 8 << 10
_MAX_NAME = 253
_MAX_MESSAGE = 1024
_MAX_CHANGES = 5


def describe(request: Request) -> JsonObject:
    """What a request was about, with nothing but names from inside its objects."""
    about = {
        "uid": request.uid,
        "user": request.user_info.username,
        "operation": request.operation,
        "kind": request.kind.kind,
        "subresource": request.sub_resource,
        "namespace": request.namespace,
        "objectName": request.name,
        "dryRun": request.dry_run,
    }
    if workload := workload_of(request):
        about["workload"] = workload
    return about


def _shortened(record: JsonObject, findings: list[Finding]) -> bytes:
    """Keeps as many findings as fit, those that refuse first."""
    short = {key: _cut(value, _MAX_NAME) if type(value) is str else value for key, value in record.items()}
    kept: list[Finding] = []
    short |= {"findings": kept, "truncated": True}
    room = _MAX_RECORD - len(msgspec.json.encode(short))
    for finding in sorted(findings, key=lambda each: (not each.refuses, each.is_applied)):
        changes = tuple(each for each in finding.changes[:_MAX_CHANGES] if len(each.path) <= _MAX_NAME)
        message, subject = _cut(finding.message, _MAX_MESSAGE), _cut(finding.subject, _MAX_NAME)
        brief = msgspec.structs.replace(finding, message=message, subject=subject, changes=changes)
        room -= len(msgspec.json.encode(brief)) + 1
        if room < 0 and kept:
            break
        kept.append(brief)
    return msgspec.json.encode(short)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


class _Buffer:
    def __init__(self) -> None:
        self.records: deque[tuple[float, bytes]] = deque()
        self.complete_since = time.time()
        self._bytes = 0

    def add(self, made_at: float, record: bytes) -> None:
        self.records.append((made_at, record))
        self._bytes += len(record)
        while self._bytes > _MAX_BYTES:
            self.complete_since, dropped = self.records.popleft()
            self._bytes -= len(dropped)


class Decisions:
    def __init__(self, lifetime: timedelta) -> None:
        self._lifetime = lifetime.total_seconds()
        # Two buffers, so that a flood of routine decisions pushes out no refusal.
        self._routine, self._notable = _Buffer(), _Buffer()
        self._lock = threading.Lock()

    def add(self, about: JsonObject, decision: Decision, *, notable: bool) -> None:
        now = time.time()
        record = {
            "time": datetime.fromtimestamp(now, UTC),
            **about,
            "allowed": decision.allowed,
            "code": decision.code,
            "findings": msgspec.Raw(decision.encoded_findings()),
        }
        if len(encoded := msgspec.json.encode(record)) > _MAX_RECORD:
            encoded = _shortened(record, decision.findings)
        with self._lock:
            (self._notable if notable else self._routine).add(now, encoded)

    def complete_since(self) -> dict[str, datetime]:
        """From when on no decision is missing, and from when on no refusal."""
        oldest = time.time() - self._lifetime
        refusals = max(self._notable.complete_since, oldest)
        times = {"all": max(self._routine.complete_since, refusals), "refusals": refusals}
        return {key: datetime.fromtimestamp(each, UTC) for key, each in times.items()}

    def newest(self, limit: int | None) -> list[msgspec.Raw]:
        oldest = time.time() - self._lifetime
        with self._lock:
            merged = heapq.merge(
                reversed(self._routine.records), reversed(self._notable.records), reverse=True
            )
            return [
                msgspec.Raw(record) for made_at, record in itertools.islice(merged, limit) if made_at > oldest
            ]
