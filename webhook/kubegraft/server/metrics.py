"""Prometheus metrics. No label takes its value from a request."""

import threading
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Final

import prometheus_client
from prometheus_client import Counter, Gauge
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from kubegraft.core.findings import Finding, Mode, Outcome, Source
from kubegraft.policy.registry import KINDS

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

RELOADS = Counter("kubegraft_reloads", "Changes to files, taken or not.", ["source", "result"])
RELOAD_FAILING = Gauge("kubegraft_reload_failing", "1 while the last good files stand in.", ["source"])
CERTIFICATE_EXPIRY = Gauge(
    "kubegraft_certificate_expiry_timestamp_seconds", "When the serving certificate expires."
)
POLICIES = Gauge("kubegraft_policies", "Policies in force.", ["kind"])


_BUCKETS: Final = [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, float("inf")]


class _Path:
    def __init__(self) -> None:
        self.by_bucket = [0] * len(_BUCKETS)
        self.seconds = 0.0
        self.by_result: dict[str, int] = {}


class _Reviews:
    """The library's metrics take a lock and look a series up for each count. These do a review's at once."""

    def __init__(self) -> None:
        self.paths: dict[str, _Path] = {}
        self.outcomes: dict[tuple[Source, str, Mode, Outcome], int] = {}
        self.lock = threading.Lock()

    def collect(self) -> list[Metric]:
        durations = HistogramMetricFamily(
            "kubegraft_review_duration_seconds", "Time to decide a review.", labels=["path"]
        )
        reviews = CounterMetricFamily("kubegraft_reviews", "Reviews answered.", labels=["path", "result"])
        outcomes = CounterMetricFamily(
            "kubegraft_policy_outcomes",
            "Requests that a policy, guard or mode patched, refused or failed on; "
            "under Warn and Audit, would have.",
            labels=["kind", "policy", "mode", "outcome"],
        )
        with self.lock:
            for name, path in self.paths.items():
                buckets = zip(map(floatToGoString, _BUCKETS), accumulate(path.by_bucket), strict=True)
                durations.add_metric([name], list(buckets), path.seconds)
                for result, count in path.by_result.items():
                    reviews.add_metric([name, result], count)
            counts = list(self.outcomes.items())
        for labels, count in counts:
            outcomes.add_metric(list(map(str, labels)), count)
        return [durations, reviews, outcomes]


_REVIEWS: Final = _Reviews()
prometheus_client.REGISTRY.register(_REVIEWS)


def count_review(path: str, result: str, seconds: float, findings: Sequence[Finding] = ()) -> None:
    outcomes = _REVIEWS.outcomes
    with _REVIEWS.lock:
        if (counts := _REVIEWS.paths.get(path)) is None:
            counts = _REVIEWS.paths[path] = _Path()
        counts.by_bucket[bisect_left(_BUCKETS, seconds)] += 1
        counts.seconds += seconds
        counts.by_result[result] = counts.by_result.get(result, 0) + 1
        for finding in findings:
            labels = finding.source, finding.name, finding.mode, finding.outcome
            outcomes[labels] = outcomes.get(labels, 0) + 1


def keep_policies(in_force: Collection[tuple[Source, str]]) -> None:
    """Looks at every series, since a review that outlasts its policy's removal brings one back."""
    with _REVIEWS.lock:
        for labels in list(_REVIEWS.outcomes):
            if labels[0] in KINDS and labels[:2] not in in_force:
                del _REVIEWS.outcomes[labels]
