import pytest

from kubegraft.simulation.requests import deletion
from tests.harness.objects import pod
from tests.harness.reviews import request
from tests.policy.access.samples import (
    DATABASES,
    DEPLOYMENT,
    LATEST,
    NAMESPACE,
    NO_CLUSTER,
    POD,
    TIER,
    WIDGET,
    bind,
    edited,
    images,
    legacy,
    outcome,
    policy_set,
    renamed,
    scale,
    through,
    update,
)

RELABEL = "metadata: {labels: {tier: web}}"
DEBUG = "spec: {ephemeralContainers: [{name: debug, image: 'busybox:latest'}]}"
RESIZE = "spec: {containers: [{name: web, resources: {limits: {cpu: '2'}}}]}"
REPORT = "status: {phase: Running}"
REPLICAS = "fields: [object.spec.replicas]"
ABOVE_FIVE = "where: [{path: object.spec.replicas, operator: Gt, values: [5]}]"
KUBELET = {"user": "system:node:a", "groups": ["system:nodes"]}


@pytest.mark.parametrize(
    ("match", "rest", "attempt", "expected"),
    [
        ("kinds: [Pod]", TIER, update(POD, RELABEL, "status"), "refused"),
        ("kinds: ['*']", TIER, update(POD, RELABEL, "status", **KUBELET), "refused"),
        ("kinds: [Pod]", TIER, update(POD, REPORT, "status"), "passes"),
        ("kinds: [Pod], operations: [CREATE]", TIER, update(POD, RELABEL, "status"), "passes"),
        ("kinds: [Namespace]", TIER, update(NAMESPACE, RELABEL, "finalize"), "refused"),
        ("kinds: [Pod]", "fields: ['containers[*].resources']", update(POD, RESIZE, "resize"), "refused"),
        ("kinds: [Pod]", "fields: ['containers[*].image']", update(POD, RESIZE, "resize"), "passes"),
        ("kinds: [Pod]", "fields: [containers]", update(POD, DEBUG, "ephemeralcontainers"), "refused"),
        (f"kinds: [Pod], {LATEST}", "", update(POD, DEBUG, "ephemeralcontainers"), "refused"),
        (f"kinds: [Pod], {LATEST}", "", update(images("a:latest"), REPORT, "status"), "passes"),
        ("kinds: [Deployment]", REPLICAS, scale(DEPLOYMENT, 0), "refused"),
        ("kinds: [Deployment]", REPLICAS, scale(DEPLOYMENT, 2), "passes"),
        ("kinds: [StatefulSet]", REPLICAS, scale(DEPLOYMENT, 3), "passes"),
        ("kinds: [Deployment]", "fields: [object.spec]", scale(DEPLOYMENT, 3), "refused"),
        ("kinds: [Deployment], subresources: [scale]", REPLICAS, scale(DEPLOYMENT, 3), "refused"),
        (f"kinds: [Deployment], {DATABASES}", REPLICAS, scale(DEPLOYMENT, 3), "refused"),
        ("kinds: [Deployment]", f"{REPLICAS}, exclude: [{{{DATABASES}}}]", scale(DEPLOYMENT, 3), "passes"),
        (
            "kinds: [Deployment]",
            f"{REPLICAS}, exclude: [{{subresources: [scale]}}]",
            scale(DEPLOYMENT, 3),
            "passes",
        ),
        (f"kinds: [Deployment], {ABOVE_FIVE}", "", scale(DEPLOYMENT, 6), "refused"),
        (f"kinds: [Deployment], {ABOVE_FIVE}", "", scale(DEPLOYMENT, 5), "passes"),
        ("kinds: [acme.test/Widget]", "fields: [object.spec.size]", scale(WIDGET, 3), "refused"),
        ("kinds: [acme.test/Widget]", "fields: [object.spec.colour]", scale(WIDGET, 3), "passes"),
        ("kinds: [Pod]", "fields: [object.spec.nodeName]", bind(), "refused"),
        ("kinds: [Pod]", "fields: [object.spec.nodeName]", legacy(bind()), "refused"),
        (
            "kinds: [Pod]",
            "fields: [object.metadata.annotations.a]",
            legacy(bind(annotations={"a": ""})),
            "refused",
        ),
        ("kinds: [Pod]", TIER, bind(labels={"tier": "web"}), "refused"),
        ("kinds: [Pod]", TIER, bind(labels={"tier": "db", "zone": "a"}), "passes"),
        ("kinds: [Pod], subresources: [binding]", "", legacy(bind()), "refused"),
        ("kinds: ['*']", "", legacy(bind()), "refused"),
        (f"kinds: [Pod], operations: [DELETE], {DATABASES}", "", through(POD, "eviction"), "refused"),
        (
            "kinds: [Pod], operations: [DELETE]",
            "exclude: [{operations: [CREATE]}]",
            through(POD, "eviction"),
            "refused",
        ),
        ("kinds: [Pod], operations: [DELETE]", TIER, through(POD, "eviction"), "refused"),
        ("kinds: [Pod]", "", through(POD, "eviction"), "passes"),
        ("kinds: [Pod]", "", through(POD, "exec"), "passes"),
    ],
)
def test_no_subresource_gets_around_a_policy(match, rest, attempt, expected):
    assert outcome(f"match: {{{match}}}, {rest}", attempt) == expected


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [
        (scale(DEPLOYMENT, 3), "refused"),
        (update(POD, DEBUG, "ephemeralcontainers"), "refused"),
        (update(POD, RELABEL, "status"), "refused"),
        (bind(), "refused"),
        (update(POD, REPORT, "status"), "passes"),
        (
            update(
                DEPLOYMENT, "metadata: {annotations: {a: b}}", "status", user="system:kube-controller-manager"
            ),
            "passes",
        ),
        (bind(user="system:kube-scheduler"), "passes"),
    ],
)
def test_a_freeze_stops_edits_but_not_reporting_or_scheduling(attempt, expected):
    assert outcome("match: {kinds: [Pod, Deployment], operations: [UPDATE]}", attempt) == expected


@pytest.mark.parametrize(
    ("subresources", "path", "value", "attempt"),
    [
        ("[exec]", "object.command", "sh", through(POD, "exec", {"command": ["sh"]})),
        ("[exec]", "object.metadata.labels.tier", "db", through(POD, "exec")),
        ("[attach]", "containers[*].name", "web", through(POD, "attach")),
        ("[binding]", "object.target.name", "node-1", bind()),
        ("[eviction]", "request.operation", "CREATE", through(POD, "eviction")),
        ("null, operations: [DELETE]", "request.operation", "DELETE", through(POD, "eviction")),
        ("null, operations: [DELETE]", "oldObject.metadata.labels.tier", "db", through(POD, "eviction")),
        (
            "null, operations: [DELETE]",
            "request.options.gracePeriodSeconds",
            0,
            through(POD, "eviction", {"deleteOptions": {"gracePeriodSeconds": 0}}),
        ),
    ],
)
def test_a_condition_sees_the_parent_and_the_requests_own_fields(subresources, path, value, attempt):
    def spec(operator):
        where = f"{{path: '{path}', operator: {operator}, values: [{value}]}}"
        return f"match: {{kinds: [Pod], subresources: {subresources}, where: [{where}]}}"

    assert (outcome(spec("In"), attempt), outcome(spec("NotIn"), attempt)) == ("refused", "passes")


@pytest.mark.parametrize(
    ("spec", "attempt", "expected"),
    [
        (f"match: {{kinds: [Deployment]}}, {REPLICAS}", scale(DEPLOYMENT, 3), "refused"),
        (f"match: {{kinds: [Deployment], {DATABASES}}}, {REPLICAS}", scale(DEPLOYMENT, 3), "failed"),
        (f"match: {{kinds: [Deployment], {DATABASES}}}, {REPLICAS}", scale(DEPLOYMENT, 2), "passes"),
        (f"match: {{kinds: [Pod], subresources: [exec], {DATABASES}}}", through(POD, "exec"), "failed"),
        (
            f"match: {{kinds: [Pod], subresources: [exec]}}, exclude: [{{{DATABASES}}}]",
            through(POD, "exec"),
            "failed",
        ),
        (
            f"match: {{kinds: [Pod], subresources: [exec], {DATABASES}}}, exclude: [{{users: [dev]}}]",
            through(POD, "exec"),
            "passes",
        ),
        (f"match: {{kinds: [Pod]}}, {TIER}", bind(), "passes"),
        ("match: {kinds: [Pod], namespaceSelector: {matchLabels: {env: prod}}}", request(POD), "failed"),
        ("match: {kinds: [acme.test/Widget]}, fields: [object.spec.size]", scale(WIDGET, 3), "failed"),
        ("match: {kinds: [acme.test/Widget], subresources: [scale]}", scale(WIDGET, 3), "failed"),
        ("match: {kinds: [other.test/Widget], subresources: [scale]}", scale(WIDGET, 3), "passes"),
    ],
)
def test_what_cannot_be_looked_up_refuses_only_where_the_answer_needs_it(spec, attempt, expected):
    assert outcome(spec, attempt, NO_CLUSTER) == expected


ANNOTATE = "fields: [object.metadata.annotations]"
RELABEL_AND_ANNOTATE = "metadata: {labels: {tier: web, env: dev}, annotations: {a: b}}"


@pytest.mark.parametrize(
    ("spec", "old"),
    [
        (f"match: {{kinds: [Pod], {DATABASES}}}", POD),
        ("match: {kinds: [Pod], objectSelector: {matchLabels: {tier: web}}}", POD),
        ("match: {kinds: [Pod]}, exclude: [{objectSelector: {matchLabels: {tier: web}}}]", POD),
        ("match: {kinds: [Namespace], namespaceSelector: {matchLabels: {env: prod}}}", NAMESPACE),
        ("match: {kinds: [Namespace]}, exclude: [{namespaceSelector: {matchLabels: {env: dev}}}]", NAMESPACE),
    ],
)
def test_relabelling_in_the_same_update_is_no_way_out(spec, old):
    assert outcome(f"{spec}, {ANNOTATE}", update(old, RELABEL_AND_ANNOTATE)) == "refused"


def test_a_label_may_take_a_violation_out_from_under_a_policy_but_not_bring_it_in():
    spec = f"match: {{kinds: [Pod], {DATABASES}, {LATEST}}}"
    inside = images("a:latest")
    outside = edited(inside, RELABEL)
    assert outcome(spec, request(outside, old=inside)) == "passes"
    assert outcome(spec, request(inside, old=outside, subresource="status")) == "refused"


GENERATED = pod("web-x7k2p", generateName="web-")


@pytest.mark.parametrize(
    ("match", "attempt", "expected"),
    [
        ("names: [web], operations: [DELETE]", renamed(deletion(request(POD)), ""), "refused"),
        ("names: [web], subresources: [proxy]", renamed(through(POD, "proxy"), "web:80"), "refused"),
        (f"{DATABASES}, subresources: [proxy]", renamed(through(POD, "proxy"), "https:web:"), "refused"),
        ("names: [web-]", request(GENERATED), "refused"),
        ("names: [web-x7k2p]", request(GENERATED), "refused"),
        ("names: [web-]", request(pod("db", generateName="web-")), "passes"),
    ],
)
def test_a_name_is_recognised_however_it_arrives(match, attempt, expected):
    assert outcome(f"match: {{kinds: [Pod], {match}}}", attempt) == expected


def test_a_field_is_protected_in_every_version_of_its_kind():
    assert outcome(f"match: {{kinds: [acme.test/v2/Widget]}}, {TIER}", request(WIDGET)) == "refused"
    assert outcome("match: {kinds: [acme.test/v2/Widget]}", request(WIDGET)) == "passes"


def test_a_kubelet_may_finish_a_deletion_but_not_begin_one():
    spec = "match: {kinds: [Pod], operations: [DELETE]}"
    terminating = pod(deletionTimestamp="2026-01-01T00:00:00Z")
    assert outcome(spec, request(terminating, operation="DELETE", **KUBELET)) == "passes"
    assert outcome(spec, request(POD, operation="DELETE", **KUBELET)) == "refused"
    assert outcome(spec, request(terminating, operation="DELETE")) == "refused"


@pytest.mark.parametrize(
    ("spec", "subresource_rules"),
    [
        (f"match: {{kinds: [Pod, Deployment], {LATEST}}}", {"Pod/ephemeralcontainers"}),
        (f"match: {{kinds: [Deployment, DaemonSet]}}, {REPLICAS}", {"Deployment/scale"}),
        (f"match: {{kinds: [Namespace, Secret]}}, {TIER}", {"Namespace/status", "Namespace/finalize"}),
        ("match: {kinds: [Pod]}, fields: [object.spec.nodeName]", {"Pod/binding", "Binding/"}),
        ("match: {kinds: ['*'], operations: [DELETE]}", {"Pod/eviction"}),
        ("match: {kinds: [acme.test/Widget]}, fields: [object.spec.size]", {"Widget/scale"}),
        ("match: {kinds: [Pod], subresources: ['*']}", {"Binding/"}),
        ("match: {kinds: [Pod], subresources: [exec]}", set()),
    ],
)
def test_a_policy_asks_only_for_the_subresources_that_reach_what_it_watches(spec, subresource_rules):
    (policy,) = policy_set(spec).policies
    assert {f"{rule.kind}/{rule.subresource}" for rule in policy.extra_requests} == subresource_rules
