"""No admitted write leads from an object that could be created to one that could not."""

import itertools

import pytest

from kubegraft.policy.access.review import AccessEvaluator
from kubegraft.policy.lookup import StaticLookup
from tests.harness.objects import manifest
from tests.harness.reviews import request
from tests.policy.access.samples import (
    DEPLOYMENT,
    NAMESPACE,
    POD,
    bind,
    edited,
    outcome,
    policy_set,
    scale,
    update,
)

LABEL, NOTE = "metadata: {labels: {a: x}}", "metadata: {annotations: {b: x}}"
OFFENCE = "metadata: {annotations: {bad: x}}"
CONTENT = "{path: object.metadata.annotations.bad, operator: Exists}"
SELECTORS = [
    "objectSelector: {matchLabels: {a: x}}",
    "objectSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}",
]
CONDITIONS = [
    "{path: object.metadata.labels.a, operator: In, values: [x]}",
    "{path: object.metadata.annotations.b, operator: DoesNotExist}",
]
# For each kind: an object, a change to its spec, and the scopes that only it has.
KINDS = {
    "Pod": (POD, "spec: {nodeName: node-1}", [], ["{path: object.spec.nodeName, operator: Exists}"]),
    "Pod/resize": (
        edited(POD, "spec: {containers: [{name: app, resources: {limits: {cpu: '1'}}}]}"),
        "spec: {containers: [{name: app, resources: {limits: {cpu: '2'}}}]}",
        [],
        [
            "{path: 'containers[*].resources.limits.cpu', operator: In, values: ['2']}",
            "{path: 'object.spec.containers[0].resources.limits.cpu', operator: In, values: ['1']}",
        ],
    ),
    "Pod/ephemeralcontainers": (
        POD,
        "spec: {ephemeralContainers: [{name: debug, image: shell}]}",
        [],
        [
            "{path: 'containers[*].image', operator: In, values: [shell]}",
            "{path: object.spec.ephemeralContainers, operator: DoesNotExist}",
        ],
    ),
    "CertificateSigningRequest": (
        manifest("certificates.k8s.io/v1", "CertificateSigningRequest", "web"),
        "spec: {signerName: acme.test/web}",
        [],
        [],
    ),
    "Deployment": (
        DEPLOYMENT,
        "spec: {replicas: 3}",
        [],
        ["{path: object.spec.replicas, operator: In, values: ['2']}"],
    ),
    "Namespace": (
        NAMESPACE,
        "spec: {finalizers: [kubernetes]}",
        ["namespaceSelector: {matchLabels: {a: x}}"],
        ["{path: namespace.metadata.labels.a, operator: Exists}"],
    ),
}


def specs(kind):
    *_, selectors, conditions = KINDS[kind]
    kind = kind.partition("/")[0]
    scopes = [([each], []) for each in SELECTORS + selectors]
    scopes += [([], [each]) for each in CONDITIONS + conditions]

    def criteria(selector, where):
        return ", ".join(selector + [f"where: [{', '.join(where)}]"] * bool(where))

    for (selector, where), content in itertools.product(scopes, ([CONTENT], [])):
        fields = "" if content else ", fields: [object.metadata.annotations.bad]"
        yield f"match: {{kinds: [{kind}], {criteria(selector, where + content)}}}{fields}"
        exclude = f"exclude: [{{{criteria(selector, where)}}}]"
        yield f"match: {{kinds: [{kind}], {criteria([], content)}}}, {exclude}{fields}"


def writes(kind, old, new):
    """Every request that turns one into the other."""
    yield request(new, old=old)
    if old.get("spec") == new.get("spec"):
        own = {"Namespace": ["finalize"], "CertificateSigningRequest": ["approval"]}
        for name in ("status", *own.get(kind, ())):
            yield request(new, old=old, subresource=name)
    elif old["metadata"] == new["metadata"] and "/" in kind:
        yield request(new, old=old, subresource=kind.partition("/")[2])
    elif old["metadata"] == new["metadata"] and kind == "Deployment":
        yield scale(old, new["spec"]["replicas"])
    elif old["metadata"] == new["metadata"] and "nodeName" in new.get("spec", ()):
        yield bind()


@pytest.mark.parametrize("kind", KINDS)
def test_no_write_reaches_an_object_that_could_not_have_been_created(kind):
    base, change, *_ = KINDS[kind]
    states = [base]
    for patch in (LABEL, NOTE, OFFENCE, change):
        states += [edited(each, patch) for each in states]
    steps = [
        (before, after, attempt, StaticLookup([old], assume_namespaces=True))
        for (before, old), (after, new) in itertools.permutations(enumerate(states), 2)
        if (before ^ after).bit_count() <= 2
        for attempt in writes(kind, old, new)
    ]
    for spec in specs(kind):
        evaluate = AccessEvaluator(policy_set(spec))
        refused = [bool(evaluate(request(each), steps[0][3]).findings) for each in states]
        assert any(refused), spec
        for before, after, attempt, lookup in steps:
            if refused[after] and not refused[before]:
                outcomes = [each.outcome for each in evaluate(attempt, lookup).findings]
                assert outcomes == ["refused"], (spec, attempt)


@pytest.mark.parametrize(
    ("match", "old", "expected"),
    [
        ("", edited(POD, OFFENCE), "refused"),
        ("", POD, "passes"),
        ("", edited(edited(POD, OFFENCE), LABEL), "passes"),
        ("operations: [UPDATE]", edited(POD, OFFENCE), "passes"),
    ],
)
def test_coming_under_a_policy_sets_its_fields_as_creating_does(match, old, expected):
    spec = f"match: {{kinds: [Pod], {SELECTORS[0]}, {match}}}, fields: [object.metadata.annotations.bad]"
    assert outcome(spec, update(old, "metadata: {labels: {a: x, other: x}}")) == expected


def test_a_status_report_is_not_refused_for_bringing_a_pod_under_a_policy():
    running = "where: [{path: object.status.phase, operator: In, values: [Running]}]"
    spec = f"match: {{kinds: [Pod], {running}}}, fields: ['containers[*].image']"
    report = update(POD, "status: {phase: Running}", "status", user="system:node:a", groups=["system:nodes"])
    assert outcome(spec, report) == "passes"
