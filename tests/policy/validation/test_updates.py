"""An update that adds no violation passes, and there is no other way to add one."""

import pytest

from kubegraft.kube.identities import GARBAGE_COLLECTOR
from kubegraft.policy.lookup import StaticLookup
from kubegraft.simulation.requests import for_subresource
from tests.harness import reviews
from tests.harness.objects import deployment
from tests.policy.validation.judging import broken, decided, refusal, rules
from tests.policy.writing import LOOKUP, load, pod, resource, widget

OURS = "{each: containers, require: {image: {$matches: ours/.*}}}"
TEAM = "require: {metadata: {labels: {team: {$exists: true}}}}"


@pytest.mark.parametrize(
    ("pattern", "before", "after", "passes"),
    [
        ("a", "b", "b", True),
        ("a", "b", "c", False),
        ("a", "a", "b", False),
        ("a", "null", "b", False),
        ("{a: 1, b: 1}", "{a: 2, b: 2}", "{a: 1, b: 2}", True),
        ("{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 1, b: 2}", False),
        ("{$max: 2Gi}", "8Gi", "4Gi", True),
        ("{$max: 2Gi}", "8Gi", "8192Mi", True),
        ("{$max: 2Gi}", "8Gi", "16Gi", False),
        ("{$min: 5, $max: 6}", "1", "7", False),
        ("{$not: {$min: 5}}", "9", "7", True),
        ("{$not: {$min: 5}}", "7", "9", False),
        ("{$count: {$max: 1}}", "[a, b, c]", "[d, e]", True),
        ("{$count: {$max: 1}}", "[a, b]", "[a, b, c]", False),
        ("{$every: a}", "[b, c]", "[a, c, b]", True),
        ("{$every: a}", "[b]", "[b, b]", False),
        ("{$every: {v: 1}}", "[{name: a}, {name: b, v: 1}]", "[{name: b, v: 1}, {name: a}]", True),
        ("{$every: {v: 1}}", "[{name: a}, {name: b, v: 1}]", "[{name: a, v: 1}, {name: b}]", False),
        ("[a]", "[b]", "[c]", True),
        ("{$not: [{$in: [a, b]}]}", "[a]", "[a, c]", True),
        ("{$not: [{$in: [a, b]}]}", "[a]", "[a, b]", False),
        ("{$exists: false}", "[a, b]", "[b]", True),
        ("{$exists: false}", "{path: a}", "{path: b}", False),
        ("{$anyOf: [{a: 1}, {b: 1}]}", "{a: 2}", "{a: 2, c: 1}", True),
        ("{$anyOf: [{a: 1}, {b: 1}]}", "{a: 2}", "{a: 3}", False),
        ("{$entries: {$every: {key: a}}}", "{b: 1}", "{a: 1, b: 2}", True),
        ("{$entries: {$every: {key: a}}}", "{b: 1}", "{c: 1}", False),
        ("{$from: oldObject.spec.x}", "a", "a", True),
        ("{$from: oldObject.spec.x}", "a", "b", False),
    ],
)
def test_what_adds_a_violation(pattern, before, after, passes):
    said = broken(widget(f"x: {after}"), f"require: {{spec: {{x: {pattern}}}}}", old=widget(f"x: {before}"))
    assert bool(said) != passes


@pytest.mark.parametrize(
    "rule",
    [
        "{each: object.spec.wanted, at: object.spec.known, require: [{$from: item}]}",
        "{each: object.spec.wanted, at: 'object.spec.byName[item]', require: {$exists: true}}",
        "{where: [{path: 'object.spec.wanted[*]', operator: NotIn, values: [a]}], forbid: {}}",
    ],
)
def test_an_offending_value_counts_though_it_is_not_the_subject(rule):
    def wanting(*names):
        return widget({"wanted": [*names], "known": ["a"], "byName": {"a": 1}})

    assert not broken(wanting("a", "b"), rule, old=wanting("b", "c"))
    assert broken(wanting("c"), rule, old=wanting("b"))


def test_so_does_one_that_is_compared_with_something_elsewhere():
    rule = "{at: request.userInfo.username, require: {$from: object.spec.owner}}"
    assert not broken(widget("{owner: a, x: 1}"), rule, old=widget("owner: a"))
    assert broken(widget("owner: b"), rule, old=widget("owner: a"))


def test_only_what_is_added_is_reported():
    new = pod("containers: [{name: new, image: nginx}, {name: web, image: 'nginx:1.27'}]")
    assert broken(new, OURS, TEAM, old=pod()) == "rules[0]: container new: image must match ours/.*"


def test_an_old_error_lets_only_an_update_pass_that_leaves_it_alone():
    policy = rules("require: {spec: {x: {$max: {$from: object.spec.most}}}}", kinds=["example.com/Widget"])
    old = widget("{most: many, x: 1}")
    assert decided(reviews.request(widget("{most: many, x: 1, z: 1}"), old=old), policy).allowed
    assert not decided(reviews.request(widget("{most: many, x: 2}"), old=old), policy).allowed


@pytest.mark.parametrize("subresource", ["", "status"])
@pytest.mark.parametrize(
    "scope",
    [
        {"match": "objectSelector: {matchLabels: {a: b}}"},
        {"match": "where: [{path: object.metadata.labels.a, operator: In, values: [b]}]"},
        {"exclude": "[{objectSelector: {matchLabels: {a: c}}}]"},
        {"exclude": "[{where: [{path: object.metadata.labels.a, operator: In, values: [c]}]}]"},
    ],
)
def test_an_object_that_comes_under_the_policy_is_judged_in_full(scope, subresource):
    inside, outside, policy = pod(labels={"a": "b"}), pod(labels={"a": "c"}), rules(OURS, **scope)
    assert refusal(inside, policy, old=outside, subresource=subresource)
    assert not refusal(inside, policy, old=inside, subresource=subresource)
    assert not refusal(outside, policy, old=inside, subresource=subresource)
    assert ("", "Pod", "status", "UPDATE") in load(policy)[0].extra_requests


@pytest.mark.parametrize(
    ("kind", "rule", "subresources"),
    [
        ("Pod", OURS, "ephemeralcontainers"),
        ("Pod", "{each: containers, require: {resources: {limits: {cpu: 1}}}}", "ephemeralcontainers resize"),
        ("Pod", TEAM, "binding status"),
        ("Pod", "forbid: {spec: {nodeName: {$exists: true}}}", ""),
        ("Pod", "require: {metadata: {name: {$matches: a.*}}}", ""),
        ("Deployment", "require: {spec: {replicas: {$max: 5}}}", "scale"),
        ("Deployment", OURS, ""),
    ],
)
def test_only_subresources_that_can_offend_are_asked_for(kind, rule, subresources):
    asked = {each[2] for each in load(rules(rule, kinds=[kind]))[0].extra_requests}
    assert sorted(asked - {""}) == subresources.split()


def through(subresource, parent, body, *policies, user="dev", is_readable=True):
    request = for_subresource(reviews.request(parent, user=user), subresource, body)
    lookup = StaticLookup([parent], assume_namespaces=True) if is_readable else LOOKUP
    return decided(request, *policies, lookup=lookup)


@pytest.mark.parametrize(
    ("before", "after", "passes"), [(3, 5, True), (3, 6, False), (3, 0, False), (9, 7, True)]
)
def test_a_scale_is_judged_without_reading_its_parent(before, after, passes):
    policy = rules("require: {spec: {replicas: {$min: 1, $max: 5}}}", kinds=["Deployment"])
    body = {"spec": {"replicas": after or None}}
    decision = through("scale", deployment(spec={"replicas": before}), body, policy, is_readable=False)
    assert decision.allowed == passes
    assert passes or decision.message.startswith('ValidationPolicy "p" refuses Deployment "web":\n')


def test_a_scale_reads_its_parent_for_a_selector():
    most = "require: {spec: {replicas: {$max: 5}}}"
    policy = rules(most, TEAM, kinds=["Deployment"], match="objectSelector: {matchLabels: {a: b}}")
    body = {"spec": {"replicas": 6}}
    assert through("scale", deployment(), body, policy).allowed
    said = through("scale", deployment(labels={"a": "b"}), body, policy).message
    assert said.endswith(":\n  rules[0]: spec.replicas must be set, and at most 5")
    assert not through("scale", deployment(), body, policy, is_readable=False).allowed


def test_a_binding_may_schedule_but_not_annotate():
    policy = rules("forbid: {$anyOf: [{spec: {nodeName: a}}, {metadata: {annotations: {a: b}}}]}")
    assert through("binding", pod(), {"target": {"name": "a"}}, policy, is_readable=False).allowed
    assert (
        "annotations.a"
        in through("binding", pod(), {"metadata": {"annotations": {"a": "b"}}}, policy).message
    )


def test_a_deletion_is_judged_only_if_the_policy_asks_and_then_an_eviction_too():
    assert not refusal(pod(), rules(TEAM), operation="DELETE")
    policy = rules(TEAM, match="operations: [DELETE]")
    assert refusal(pod(), policy, operation="DELETE")
    assert not through("eviction", pod(), {}, policy).allowed
    assert through("eviction", pod(labels={"team": "a"}), {}, policy).allowed


def test_a_deletion_can_finish():
    going = {"deletionTimestamp": "2027-01-01T00:00:00Z"}
    held = "require: {metadata: {finalizers: [a]}}"
    old = resource("v1", "Secret", finalizers=["a"], **going)
    assert not broken(resource("v1", "Secret", **going), held, old=old)
    assert broken(resource("v1", "Secret"), held, old=resource("v1", "Secret", finalizers=["a"]))
    owned = "require: {metadata: {ownerReferences: {$exists: true}}}"
    assert not broken(pod(), owned, old=pod(ownerReferences=[{"name": "a"}]), user=GARBAGE_COLLECTOR)


def test_a_policy_on_a_subresource_judges_what_that_carries():
    policy = rules("forbid: {command: [sh]}", match="subresources: [exec]")
    assert (
        'Pod "web":\n  rules[0]: command must not include sh'
        in through("exec", pod(), {"command": ["sh"]}, policy).message
    )
    assert through("exec", pod(), {"command": ["ls"]}, policy).allowed
    assert not refusal(deployment(), policy)


def test_names_may_match_the_prefix_of_a_generated_name():
    generated = pod(name="debug-abcde", generateName="debug-")
    assert refusal(generated, rules(TEAM, match="names: [debug-]"))
    assert not refusal(generated, rules(TEAM, exclude="[{names: [debug-]}]"))


def test_a_rule_sees_the_name_that_would_be_generated():
    assert not broken(pod(name=None, generateName="web-"), "require: {metadata: {name: {$matches: web-.+}}}")
