"""Events on a stored policy, for its refusals, failures, exemptions and Audit findings."""

import dataclasses
import secrets
import threading
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from time import monotonic
from typing import NamedTuple

from kubegraft.admission import wording
from kubegraft.cluster.client import ApiError, Client, NotFound, resource_path
from kubegraft.cluster.loops import Loop
from kubegraft.cluster.options import Installation
from kubegraft.cluster.stored_policies import StoredPolicies
from kubegraft.core.findings import Finding, Mode, Outcome, StoredFinding
from kubegraft.kube.request import Request
from kubegraft.kube.workload_names import workload_of
from kubegraft.policy.models import API_VERSION

# The only namespace that takes the Events of a cluster-scoped object.
_EVENTS = resource_path("v1", "events", "default")
_COMPONENT = "kubegraft"

_ROUND = 1.0
_WRITES_PER_ROUND = 5
_SERIES_PAUSE = 10.0
_SERIES_LIFETIME = 600.0
# Past this, a policy's findings for all further kinds and namespaces are counted in one Event.
_SERIES_PER_POLICY = 10
_MAX_MESSAGE = 1024


class _SeriesKey(NamedTuple):
    """Findings with one key are counted in one Event, which shows the latest."""

    uid: str
    reason: str
    kind: str = ""
    namespace: str = ""


@dataclasses.dataclass
class _Series:
    event: str
    finding: Finding
    target: str
    count: int = 0
    written_count: int = 0
    written_at: float = -_SERIES_LIFETIME


class EventRecorder:
    def __init__(self, client: Client, installation: Installation, policies: StoredPolicies) -> None:
        self.writing = Loop("write Events", self._write_round)
        self._client = client
        self._installation = installation
        self._policies = policies
        self._series: dict[_SeriesKey, _Series] = {}
        self._series_counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def record(self, request: Request, findings: Iterable[Finding]) -> None:
        """Only counts: the writing is done on a thread of its own."""
        # A finding about one of our own Events would make another, without end.
        is_our_event = (
            request.kind.kind == "Event" and (request.object or {}).get("reportingComponent") == _COMPONENT
        )
        if request.dry_run or is_our_event:
            return
        for finding in findings:
            stored = (self._policies.current or {}).get((finding.source, finding.name))
            if stored and isinstance(finding, StoredFinding) and (reason := _reason(finding)):
                key = _SeriesKey(stored.obj["metadata"]["uid"], reason, request.kind.kind, request.namespace)
                self._count(key, finding, _target(request))

    def _count(self, key: _SeriesKey, finding: Finding, target: str) -> None:
        with self._lock:
            if key not in self._series and self._series_counts[key.uid] >= _SERIES_PER_POLICY:
                key = _SeriesKey(key.uid, key.reason)
            if key not in self._series:
                name = f"{finding.name[:200].rstrip('.-')}.{secrets.token_hex(8)}"
                self._series[key] = _Series(name, finding, target)
                self._series_counts[key.uid] += 1
            series = self._series[key]
            series.finding, series.target = finding, target
            series.count += 1

    def _write_round(self) -> float:
        now = monotonic()
        due = []
        with self._lock:
            for key, series in list(self._series.items()):
                if series.count > series.written_count:
                    if now - series.written_at >= _SERIES_PAUSE:
                        due.append((key, series))
                elif now - series.written_at > _SERIES_LIFETIME:
                    del self._series[key]
                    self._series_counts -= Counter([key.uid])
        for key, series in sorted(due, key=lambda each: each[1].written_at)[:_WRITES_PER_ROUND]:
            count, series.written_at = series.count, now
            try:
                self._write(key, series, count)
            except ApiError:
                series.written_count = count  # asking again would be refused again
                raise
            series.written_count = count
        return _ROUND

    def _write(self, key: _SeriesKey, series: _Series, count: int) -> None:
        finding, now = series.finding, f"{datetime.now(UTC):%FT%TZ}"
        message = f"{series.target}: {wording.sentence(finding)}"[:_MAX_MESSAGE]
        update = {"message": message, "count": count, "lastTimestamp": now}
        if series.written_count:
            try:
                self._client.patch(f"{_EVENTS}/{series.event}", update)
            except NotFound:
                pass  # it has expired
            else:
                return
        policy = {"apiVersion": API_VERSION, "kind": finding.source, "name": finding.name, "uid": key.uid}
        event = {
            "metadata": {"name": series.event},
            "involvedObject": policy,
            "type": "Normal" if finding.outcome in (Outcome.PATCHED, Outcome.EXEMPT) else "Warning",
            "reason": key.reason,
            "firstTimestamp": now,
            "source": {"component": _COMPONENT},
            "reportingComponent": _COMPONENT,
            "reportingInstance": self._installation.pod_name,
        }
        self._client.create(_EVENTS, event | update)


def _reason(finding: Finding) -> str | None:
    if finding.outcome is Outcome.EXEMPT:
        return "Exempt"
    if finding.outcome in (Outcome.FAILED, Outcome.IGNORED):
        return "Failed"
    if finding.mode is Mode.AUDIT:
        return "WouldPatch" if finding.outcome is Outcome.PATCHED else "WouldRefuse"
    return "Refused" if finding.refuses else None


def _target(request: Request) -> str:
    kind = (
        f"{request.resource.resource}/{request.sub_resource}" if request.sub_resource else request.kind.kind
    )
    namespace = "" if request.kind.kind == "Namespace" else request.namespace
    name = request.name
    if workload := workload_of(request):
        owner, _, name = workload.partition("/")
        kind = f"{kind} of {owner}"
    where = "/".join(filter(None, [namespace, name])) if name else f"in {namespace or 'the cluster'}"
    return f"{request.operation} {kind} {where}"
