"""Prometheus metrics. No label takes its value from a request."""

import collections
import functools
import threading
from collections.abc import Collection, Sequence
from operator import attrgetter

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from kubegraft.core.findings import Finding, Mode, Outcome, Source
from kubegraft.policy.registry import KINDS

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_DURATION = Histogram(
    "kubegraft_review_duration_seconds",
    "Time to decide a review.",
    ["path"],
    buckets=(0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10),
)
_REVIEWS = Counter("kubegraft_reviews", "Reviews answered.", ["path", "result"])
RELOADS = Counter("kubegraft_reloads", "Changes to files, taken or not.", ["source", "result"])
RELOAD_FAILING = Gauge("kubegraft_reload_failing", "1 while the last good files stand in.", ["source"])
CERTIFICATE_EXPIRY = Gauge(
    "kubegraft_certificate_expiry_timestamp_seconds", "When the serving certificate expires."
)
POLICIES = Gauge("kubegraft_policies", "Policies in force.", ["kind"])


class _Outcomes(Collector):
    """A `Counter` would take a lock and look a series up for each finding. This does a review's at once."""

    def __init__(self) -> None:
        self.counts: collections.Counter[tuple[Source, str, Mode, Outcome]] = collections.Counter()
        self.lock = threading.Lock()

    def collect(self) -> list[CounterMetricFamily]:
        family = CounterMetricFamily(
            "kubegraft_policy_outcomes",
            "Requests that a policy, guard or mode patched, refused or failed on; "
            "under Warn and Audit, would have.",
            labels=["kind", "policy", "mode", "outcome"],
        )
        with self.lock:
            counts = list(self.counts.items())
        for labels, count in counts:
            family.add_metric(list(map(str, labels)), count)
        return [family]


_OUTCOMES = _Outcomes()
_LABELS_OF = attrgetter("source", "name", "mode", "outcome")
prometheus_client.REGISTRY.register(_OUTCOMES)


def count_review(path: str, result: str, seconds: float, findings: Sequence[Finding] = ()) -> None:
    duration, reviews = _review_series(path, result)
    duration.observe(seconds)
    reviews.inc()
    if findings:
        with _OUTCOMES.lock:
            _OUTCOMES.counts.update(map(_LABELS_OF, findings))


def keep_policies(in_force: Collection[tuple[Source, str]]) -> None:
    """Looks at every series, since a review that outlasts its policy's removal brings one back."""
    with _OUTCOMES.lock:
        for labels in list(_OUTCOMES.counts):
            if labels[0] in KINDS and labels[:2] not in in_force:
                del _OUTCOMES.counts[labels]


# Looking a series up takes longer than counting in it.
@functools.cache
def _review_series(path: str, result: str) -> tuple[Histogram, Counter]:
    return _DURATION.labels(path), _REVIEWS.labels(path, result)
