import pytest

from kubegraft.core.errors import InputError
from kubegraft.core.findings import Mode, Outcome
from kubegraft.policy.lookup import StaticLookup
from tests.harness.reviews import request
from tests.policy.access.samples import (
    DATABASES,
    LATEST,
    POD,
    TIER,
    WIDGET,
    findings,
    images,
    outcome,
    policy_set,
    through,
)


@pytest.mark.parametrize(
    ("spec", "attempt", "message"),
    [
        ("match: {kinds: [Pod]}", request(POD), 'user "dev" may not create this Pod'),
        (
            "match: {kinds: [Pod], subresources: [exec]}",
            through(POD, "exec"),
            'user "dev" may not use exec on this Pod',
        ),
        (
            f"match: {{kinds: [Pod]}}, {TIER}, message: Ask us.",
            request(POD),
            'Ask us. (user "dev" may not set object.metadata.labels.tier)',
        ),
        (
            f"match: {{kinds: [Pod], {LATEST}}}",
            request(images("a:latest", "s3cret:latest"), old=images("a:latest")),
            'user "dev" may not do this, because of object.spec.containers[1].image',
        ),
    ],
)
def test_a_refusal_says_who_and_where_and_quotes_no_value(spec, attempt, message):
    (finding,) = findings(f"mode: Warn, {spec}", attempt)
    assert (finding.mode, finding.outcome, finding.message) == (Mode.WARN, Outcome.REFUSED, message)


@pytest.mark.parametrize(
    ("user", "group", "expected"),
    [
        ("system:serviceaccount:ci:deployer", "x", "passes"),
        ("ann", "ops", "passes"),
        ("ops", "system:serviceaccount:ci:deployer", "refused"),
        ("root", "system:masters", "refused"),
        ("system:kube-controller-manager", "x", "refused"),
    ],
)
def test_only_allow_exempts_an_identity(user, group, expected):
    spec = "match: {kinds: [Pod]}, allow: {users: ['system:serviceaccount:ci:*'], groups: [ops]}"
    assert outcome(spec, request(POD, user=user, groups=[group])) == expected


def lists(**spec):
    return WIDGET | {"spec": spec}


A, B, BARE = {"name": "a", "x": 1}, {"name": "b", "x": 2}, {"name": "c"}


@pytest.mark.parametrize(
    ("field", "before", "after", "expected"),
    [
        ("n", {"n": 1}, {"n": 1, "other": 2}, "passes"),
        ("n", {}, {"n": None}, "passes"),
        ("n", {}, {"n": 0}, "refused"),
        ("n", {"n": 1}, {"n": True}, "refused"),
        ("n.deep", {"n": {"deep": ""}}, {}, "refused"),
        ("n.deep", {"n": {"deep": 1}}, {"n": [1]}, "refused"),
        ("n[*].x", {"n": [A, B]}, {"n": [BARE, B, A | {"y": 1}]}, "passes"),
        ("n[*].x", {"n": [A, B]}, {"n": [A | {"x": 2}, B | {"x": 1}]}, "refused"),
        ("n[*].x", {"n": [A, B]}, {"n": [B]}, "refused"),
        ("n[*].x", {"n": [A]}, {"n": [A | {"name": "b"}]}, "refused"),
        ("n[*].x", {"n": [{"x": 1}, {"x": 2}]}, {"n": [{"y": 1}, {"x": 2}, {"x": 1}]}, "passes"),
        ("n[*].x", {"n": [{"x": 1}]}, {"n": [{"x": 1, "y": 1}]}, "passes"),
        ("n[*].x", {"n": [{"x": 1}]}, {"n": [{"x": 1}, {"x": 1}]}, "refused"),
        ("n[*].x", {"n": [{"k": 1, "x": 1}, {"k": 2}]}, {"n": [{"k": 1}, {"k": 2, "x": 1}]}, "refused"),
        ("n[*]", {"n": ["a", "b"]}, {"n": ["b", "a"]}, "refused"),
        ("n[*]", {"n": {"a": 1}}, {"n": {"b": 1}}, "refused"),
        ("n[0]", {"n": [1]}, {"n": [1, 2]}, "passes"),
        ("n[1]", {"n": [1]}, {"n": [1, 2]}, "refused"),
    ],
)
def test_a_field_may_not_be_set_changed_or_removed(field, before, after, expected):
    spec = f"match: {{kinds: [acme.test/Widget]}}, fields: ['object.spec.{field}']"
    assert outcome(spec, request(lists(**after), old=lists(**before))) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["a:latest"], ["a:latest", "b:1"], "passes"),
        (["a:latest", "b:1"], ["b:2", "a:latest"], "passes"),
        (["a:latest", "b:latest"], ["a:1", "b:latest"], "passes"),
        (["a:1"], ["a:latest"], "refused"),
        (["a:latest"], ["b:latest"], "refused"),
        (["a:latest"], ["a:latest", "a:latest"], "refused"),
    ],
)
def test_an_update_may_keep_a_violation_but_add_none(before, after, expected):
    assert (
        outcome(f"match: {{kinds: [Pod], {LATEST}}}", request(images(*after), old=images(*before)))
        == expected
    )


@pytest.mark.parametrize(
    ("operator", "before", "after", "expected"),
    [
        ("In, values: [x, z]", ["x"], ["a", "x"], "passes"),
        ("In, values: [x, z]", ["x"], ["x", "z"], "refused"),
        ("NotIn, values: [x]", ["a"], ["a", "b"], "passes"),
        ("NotIn, values: [x]", None, ["a"], "passes"),
        ("NotIn, values: [x]", ["a", "x"], ["a"], "refused"),
        ("Exists", ["a", "b"], ["a"], "passes"),
        ("Exists", ["a"], ["a", "b"], "refused"),
        ("DoesNotExist", None, None, "passes"),
        ("DoesNotExist", 1, None, "refused"),
        ("Gt, values: [10]", 20, 30, "refused"),
    ],
)
def test_each_operator_has_its_own_violating_values(operator, before, after, expected):
    spec = f"match: {{kinds: [acme.test/Widget], where: [{{path: object.spec.n, operator: {operator}}}]}}"
    assert outcome(spec, request(lists(n=after, edit=1), old=lists(n=before))) == expected


@pytest.mark.parametrize(
    ("after", "expected"), [([B, BARE], "passes"), ([BARE | {"x": 1}, {"name": "b"}], "refused")]
)
def test_an_absence_may_not_move_to_another_item(after, expected):
    spec = "match: {kinds: [acme.test/Widget], where: [{path: 'object.spec.n[*].x', operator: DoesNotExist}]}"
    assert outcome(spec, request(lists(n=after), old=lists(n=[BARE, B]))) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("match: {kinds: [Pod]}, fields: [spec.nodeName]", "did you mean `object.spec.nodeName`?"),
        ("match: {kinds: [Pod]}, fields: [request.name]", "a field starts at `object` or `containers`"),
        ("match: {kinds: [Pod]}, fields: [object.spec.nodeNam]", "did you mean `nodeName`?"),
        ("match: {kinds: [Pod], where: [{path: object.spec.hostNetwrk, operator: Exists}]}", "hostNetwork"),
        ("match: {kinds: [Pod]}, fields: []", "spec.fields"),
        ("match: {kinds: [Pod]}, allow: {group: [ops]}", "did you mean `groups`?"),
        (f"match: {{kinds: [Pod], subresources: [exec]}}, {TIER}", "exec changes no field"),
    ],
)
def test_a_mistake_is_refused_at_load(spec, message):
    with pytest.raises(InputError, match=r"policy\.yaml:4") as raised:
        policy_set(spec)
    assert message in str(raised.value)


@pytest.mark.parametrize(("mode", "refuses"), [("Enforce", True), ("Warn", False)])
def test_an_unforeseen_error_fails_the_policy_in_its_own_mode(mode, refuses):
    class BrokenLookup(StaticLookup):
        def parent(self, request):
            raise RuntimeError("s3cret")

    spec = f"mode: {mode}, match: {{kinds: [Pod], subresources: [exec], {DATABASES}}}"
    (finding,) = findings(spec, through(POD, "exec"), BrokenLookup(assume_namespaces=True))
    assert (finding.outcome, finding.refuses) == (Outcome.FAILED, refuses)
    assert "s3cret" not in finding.message
