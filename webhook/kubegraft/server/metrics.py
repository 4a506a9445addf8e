"""Prometheus metrics. No label takes its value from a request."""

import functools
from collections.abc import Collection, Sequence

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram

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
_OUTCOMES = Counter(
    "kubegraft_policy_outcomes",
    "Requests that a policy, guard or mode patched, refused or failed on; under Warn and Audit, would have.",
    ["kind", "policy", "mode", "outcome"],
)
RELOADS = Counter("kubegraft_reloads", "Changes to files, taken or not.", ["source", "result"])
RELOAD_FAILING = Gauge("kubegraft_reload_failing", "1 while the last good files stand in.", ["source"])
CERTIFICATE_EXPIRY = Gauge(
    "kubegraft_certificate_expiry_timestamp_seconds", "When the serving certificate expires."
)
POLICIES = Gauge("kubegraft_policies", "Policies in force.", ["kind"])


def count_review(path: str, result: str, seconds: float, findings: Sequence[Finding] = ()) -> None:
    duration, reviews = _review_series(path, result)
    duration.observe(seconds)
    reviews.inc()
    for finding in findings:
        _outcome_series(finding.source, finding.name, finding.mode, finding.outcome).inc()


def keep_policies(in_force: Collection[tuple[Source, str]]) -> None:
    """Looks at every series, since a review that outlasts its policy's removal brings one back."""
    for family in _OUTCOMES.collect():
        for sample in family.samples:
            source, name = Source(sample.labels["kind"]), sample.labels["policy"]
            if source in KINDS and (source, name) not in in_force:
                _OUTCOMES.remove(*sample.labels.values())
    _outcome_series.cache_clear()


# Looking a series up takes longer than counting in it.
@functools.cache
def _review_series(path: str, result: str) -> tuple[Histogram, Counter]:
    return _DURATION.labels(path), _REVIEWS.labels(path, result)


@functools.cache
def _outcome_series(source: Source, name: str, mode: Mode, outcome: Outcome) -> Counter:
    return _OUTCOMES.labels(source, name, mode, outcome)
