"""Constraints on Deployments, DaemonSets, Jobs and the other owners of Pods."""

import re
from collections.abc import Iterator

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints.terms import (
    FIXED,
    Conflict,
    Side,
    absent,
    at_most,
    equal,
    filled,
    lacking,
    longest,
    maps,
    never,
    no_such_container,
    other_than,
    present,
    rule,
    select,
    some_of,
    where,
)

_LABELS = ("template", "metadata", "labels")
_ZERO = (0, "0%")
_FAILURE_RULES = "podFailurePolicy.rules"
_NOT_INDEXED = other_than("completionMode", "Indexed", instead="Indexed")
_MOST_INDEXES = 100_000
_LONGEST_HOSTNAME = 63


def _is_met(requirement: JsonObject, label: Json) -> bool:
    operator, values = requirement.get("operator"), requirement.get("values")
    holds = (
        label is not None
        if operator in ("Exists", "DoesNotExist")
        else type(values) is list and label in values
    )
    return holds == (operator in ("In", "Exists"))


@rule("DaemonSetSpec DeploymentSpec JobSpec ReplicaSetSpec StatefulSetSpec", "selector", _LABELS)
def _the_selector_matches_the_template(spec: JsonObject) -> Iterator[Conflict]:
    """The selector follows the label, but is never left empty, unless Kubernetes makes one for a Job."""
    wanted, requirements = select(spec, "selector.matchLabels.*"), maps(spec, "selector.matchExpressions.*")
    unmet = [(path, path[-1], value) for path, value in wanted if dig(spec, *_LABELS, str(path[-1])) != value]
    broken = [
        (path, it) for path, it in requirements if not _is_met(it, dig(spec, *_LABELS, str(it.get("key"))))
    ]
    dropped = FIXED if len(unmet) + len(broken) == len(wanted) + len(requirements) else None
    for path, key, value in unmet:
        label = dig(spec, *_LABELS, str(key))
        yield Side(path, dropped if label is None else label), Side((*_LABELS, key), value)
    for path, requirement in broken:
        key = str(requirement.get("key"))
        label = dig(spec, *_LABELS, key)
        followed = {"key": key, "operator": "In", "values": [label]}
        instead = None if spec.get("manualSelector") is False else dropped if label is None else followed
        yield Side(path, instead), Side((*_LABELS, key), FIXED)


@rule("ReplicationControllerSpec", "selector", _LABELS)
def _the_plain_selector_matches_the_template(spec: JsonObject) -> Iterator[Conflict]:
    for path, value in select(spec, "selector.*"):
        if (label := dig(spec, *_LABELS, str(path[-1]))) != value:
            is_last = label is None and not dig(spec, *_LABELS)
            yield Side(path, FIXED if is_last else label), Side((*_LABELS, path[-1]), value)


@rule("JobSpec", "completions", "successPolicy")
def _success_is_counted_in_indexes_that_exist(spec: JsonObject) -> Iterator[Conflict]:
    for path, text in select(spec, "successPolicy.rules.*.succeededIndexes"):
        last = max(map(int, re.findall(r"\d{1,10}", str(text))), default=0)
        if type(spec.get("completions")) is int and last >= spec["completions"]:
            is_only = len(select(spec, "successPolicy.rules.*")) == 1
            yield Side(("completions",), last + 1), Side(path[:1] if is_only else path[:-1])


@rule("JobSpec", "completionMode|completions")
def _an_indexed_job_needs_completions(spec: JsonObject) -> Iterator[Conflict]:
    if spec.get("completionMode") == "Indexed" and spec.get("completions") is None:
        yield Side(("completions",), spec.get("parallelism", 1)), Side(("completionMode",), "NonIndexed")


@rule("Job", "spec.completionMode|completions")
def _an_indexed_jobs_name_makes_a_hostname(job: JsonObject) -> Iterator[Conflict]:
    name, completions = str(dig(job, "metadata", "name") or ""), dig(job, "spec", "completions")
    is_indexed = (
        dig(job, "spec", "completionMode") == "Indexed" and type(completions) is int and completions > 0
    )
    if is_indexed and ("." in name or len(f"{name}-{completions - 1}") > _LONGEST_HOSTNAME):
        yield tuple(
            Side(path, FIXED)
            for path in [("metadata", "name"), ("spec", "completionMode"), ("spec", "completions")]
        )


@rule("JobSpec", _FAILURE_RULES)
def _a_failure_rule_names_a_container(spec: JsonObject) -> Iterator[Conflict]:
    names = [name for _, name in select(spec, "template.spec.containers|initContainers.*.name")]
    for path, name in select(spec, f"{_FAILURE_RULES}.*.onExitCodes.containerName"):
        if name not in names:
            yield Side(path[:3]), *no_such_container(spec, "template", "spec")


@rule("JobSpec", _FAILURE_RULES, "backoffLimitPerIndex")
def _fail_index_needs_a_limit_per_index(spec: JsonObject) -> Iterator[Conflict]:
    for path, action in select(spec, f"{_FAILURE_RULES}.*.action"):
        if action == "FailIndex" and spec.get("backoffLimitPerIndex") is None:
            yield Side(path[:-1]), Side(("backoffLimitPerIndex",), FIXED)


@rule("PodFailurePolicyOnExitCodesRequirement", "values")
def _exit_codes_are_in_order(requirement: JsonObject) -> Iterator[Conflict]:
    codes = [code for _, code in select(requirement, "values.*") if type(code) is int]
    if codes != sorted(codes):
        yield (Side(("values",), sorted(codes)),)


def _asks_for_own_labels(selector: Json) -> bool:
    """A stored Job has the selector that Kubernetes made for it."""
    operators = [operator for _, operator in select(selector, "matchExpressions.*.operator")]
    asks = dig(selector, "matchLabels") or "In" in operators or "Exists" in operators
    return bool(asks) and "controller-uid" not in str(selector)


@rule("SuccessPolicyRule", "succeededCount|succeededIndexes", needs="succeededCount succeededIndexes")
def _success_is_counted_in_the_listed_indexes(policy: JsonObject) -> Iterator[Conflict]:
    ranges = re.findall(r"(\d{1,10})(?:-(\d{1,10}))?", str(policy["succeededIndexes"]))
    listed = sum(int(last or first) - int(first) + 1 for first, last in ranges)
    if ranges and type(count := policy["succeededCount"]) is int and count > listed:
        yield Side(("succeededCount",), listed), Side(("succeededIndexes",))


CONSTRAINTS = [
    _success_is_counted_in_the_listed_indexes,
    never(
        "JobSpec",
        "many indexes run and fail in small numbers",
        where("parallelism|maxFailedIndexes", lambda count: type(count) is int and count > 10_000, 10_000),
        where("completions", lambda count: type(count) is int and count > _MOST_INDEXES, FIXED),
        present("backoffLimitPerIndex"),
    ),
    _exit_codes_are_in_order,
    never(
        "PodFailurePolicyOnExitCodesRequirement",
        "0 is no failure",
        equal("values.*", 0),
        equal("operator", "In", instead=FIXED),
    ),
    _the_selector_matches_the_template,
    _the_plain_selector_matches_the_template,
    _success_is_counted_in_indexes_that_exist,
    _an_indexed_job_needs_completions,
    _an_indexed_jobs_name_makes_a_hostname,
    _a_failure_rule_names_a_container._replace(
        watched=(present(_FAILURE_RULES), absent("template.spec.containers|initContainers.*.name"))
    ),
    some_of("PodFailurePolicyRule", "onExitCodes onPodConditions"),
    _fail_index_needs_a_limit_per_index,
    at_most("DeploymentSpec", "minReadySeconds", "progressDeadlineSeconds", gap=1),
    never(
        "DeploymentSpec",
        "readiness fits the default deadline",
        absent("progressDeadlineSeconds"),
        where("minReadySeconds", lambda seconds: type(seconds) is int and seconds >= 600, 599),
    ),
    at_most("HorizontalPodAutoscalerSpec", "minReplicas", "maxReplicas"),
    never(
        "RollingUpdateDeployment",
        "a rollout needs room",
        equal("maxSurge", *_ZERO, instead=1),
        equal("maxUnavailable", *_ZERO, instead=1),
    ),
    never(
        "DaemonSetUpdateStrategy",
        "a DaemonSet's rollout needs room",
        equal("rollingUpdate.maxUnavailable", *_ZERO, instead=1),
        equal("rollingUpdate.maxSurge", *_ZERO, None, instead=1),
        other_than("type", "OnDelete", instead=FIXED),
    ),
    never(
        "DaemonSetUpdateStrategy",
        "a DaemonSet surges or makes room",
        other_than("rollingUpdate.maxSurge", *_ZERO, None, instead=0),
        other_than("rollingUpdate.maxUnavailable", *_ZERO, instead=0),
        other_than("type", "OnDelete", instead=FIXED),
    ),
    never(
        "JobSpec",
        "only for an Indexed Job",
        present("backoffLimitPerIndex|maxFailedIndexes|successPolicy"),
        _NOT_INDEXED,
    ),
    never(
        "JobSpec",
        "failed indexes need a limit per index",
        present("maxFailedIndexes"),
        absent("backoffLimitPerIndex"),
    ),
    at_most("JobSpec", "maxFailedIndexes", "completions"),
    at_most("JobSpec", "successPolicy.rules.*.succeededCount", "completions"),
    never(
        "JobSpec",
        "an Indexed Job's parallelism",
        where("parallelism", lambda count: type(count) is int and count > _MOST_INDEXES, _MOST_INDEXES),
        equal("completionMode", "Indexed", instead=FIXED),
    ),
    never(
        "JobSpec",
        "many indexes need a limit on failures",
        where("completions", lambda count: type(count) is int and count > _MOST_INDEXES, FIXED),
        present("backoffLimitPerIndex", FIXED),
        absent("maxFailedIndexes", 10_000),
    ),
    never(
        "JobSpec",
        "a failure policy needs Pods that do not restart",
        present("podFailurePolicy"),
        equal("template.spec.restartPolicy", "OnFailure", instead="Never"),
    ),
    never(
        "JobSpec",
        "a failure policy waits for Pods to fail",
        present("podFailurePolicy"),
        equal("podReplacementPolicy", "TerminatingOrFailed", instead="Failed"),
    ),
    longest("PodFailurePolicy SuccessPolicy", "rules", 20),
    never("PodFailurePolicyRule", "one cause of failure", present("onExitCodes"), filled("onPodConditions")),
    never("JobSpec", "a manual selector must be given", filled("manualSelector"), absent("selector")),
    never(
        "JobSpec",
        "only a manual selector is the owner's",
        lacking("manualSelector", True),
        where("selector", _asks_for_own_labels),
    ),
]
