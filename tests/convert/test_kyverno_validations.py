"""What an imported `validate` rule looks like, and the requests that Kyverno cannot be shown offline."""

import pytest

from tests.convert.judge import Imported
from tests.convert.sources import cluster_policy, conversion, imported, kyverno, reason, rule
from tests.harness.objects import deployment
from tests.policy.writing import pod, resource, value

ENFORCE = {"validationFailureAction": "Enforce"}
TEAM = "validate: {pattern: {metadata: {labels: {team: '?*'}}}}"
NO_AUTOGEN = {"annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}


def deny(key, operator, wanted):
    return {"validate": {"deny": {"conditions": [{"key": key, "operator": operator, "value": wanted}]}}}


def exception(rules, match, **spec):
    entry = {"policyName": "p", "ruleNames": rules}
    spec = {"exceptions": [entry], "match": {"any": [{"resources": value(match)}]}, **spec}
    return resource("kyverno.io/v2", "PolicyException", {"spec": spec}, name="legacy", namespace="ops")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (
            """validate: {pattern: {spec: {
                 containers: &each [{securityContext: {readOnlyRootFilesystem: true}}],
                 =(initContainers): *each, =(ephemeralContainers): *each}}}""",
            "{each: containers, require: {securityContext: {readOnlyRootFilesystem: true}}}",
        ),
        (
            "validate: {pattern: {spec: {=(volumes): [{X(hostPath): 'null'}]}}}",
            "{each: object.spec.volumes, forbid: {hostPath: {$exists: true}}}",
        ),
        (
            "validate: {pattern: {spec: {containers: [{(image): '*:latest', imagePullPolicy: Always}]}}}",
            """{each: object.spec.containers, require: {imagePullPolicy: Always},
                where: [{path: item.image, operator: Matches, values: ['.*:latest']}]}""",
        ),
        (
            deny("{{ request.object.metadata.labels.team || '' }}", "AnyNotIn", ["a", "b"]),
            "require: {metadata: {labels: {team: {$in: [a, b]}}}}",
        ),
        (
            deny("{{ request.object.spec.containers[] | length(@) }}", "GreaterThan", "4"),
            "require: {spec: {containers: {$count: {$max: 4}}}}",
        ),
    ],
)
def test_a_rule_reads_as_a_person_would_write_it(written, expected):
    [policy] = imported(kyverno(written, **ENFORCE))
    assert policy["spec"] == {"match": {"kinds": ["Pod"]}, "rules": [{"name": "r"} | value(expected)]}


def test_a_message_names_fields_in_place_of_their_values():
    written = value(TEAM) | value("context: [{name: wiki, variable: {value: go/teams}}]")
    written["validate"]["message"] = "{{ request.object.metadata.name || '' }} needs a team.\nSee {{wiki}}."
    [policy] = imported(kyverno(written))
    assert policy["spec"]["rules"][0]["message"] == "<metadata.name> needs a team. See go/teams."


@pytest.mark.parametrize(
    ("spec", "own", "mode"),
    [
        ({}, {}, "Audit"),
        ({"emitWarning": True}, {}, "Warn"),
        ({"validationFailureAction": "enforce"}, {}, None),
        ({}, {"failureAction": "Enforce"}, None),
        (ENFORCE, {"failureAction": "Audit"}, "Audit"),
    ],
)
def test_the_action_becomes_the_mode(spec, own, mode):
    [policy] = imported(kyverno({"validate": value(TEAM)["validate"] | own}, **spec))
    assert policy["spec"].get("mode") == mode


def test_the_first_override_for_a_namespace_counts():
    overrides = value("[{action: Audit, namespaces: [prod-old]}, {action: Enforce, namespaces: ['prod-*']}]")
    ours = Imported(kyverno({"validate": value(TEAM)["validate"] | {"failureActionOverrides": overrides}}))
    pods = [pod(namespace=name) for name in ("prod-old", "prod-new", "dev")]
    assert [ours.simulated(each).decision.allowed for each in pods] == [True, False, True]
    assert all(map(ours.refuses, pods))


def test_a_namespaced_policy_stays_in_its_namespace():
    ours = Imported(kyverno(TEAM, kind="Policy", metadata={"namespace": "shop"}))
    assert [ours.refuses(pod(namespace=name)) for name in ("shop", "other")] == [True, False]


@pytest.mark.parametrize(
    ("source", "is_judged"),
    [
        (kyverno(TEAM), True),
        (kyverno(TEAM, metadata=NO_AUTOGEN), False),
        (kyverno(value(TEAM) | value("exclude: {resources: {names: [a]}}")), False),
        (kyverno(TEAM, ["Pod", "Service"]), False),
    ],
)
def test_workloads_are_judged_where_kyverno_repeats_the_rule(source, is_judged):
    assert Imported(source).refuses(deployment()) == is_judged


def test_a_rule_on_a_change_compares_with_the_old_object():
    sides = (f"{{{{ request.{side}.metadata.labels.team || '' }}}}" for side in ("object", "oldObject"))
    on_update = {"preconditions": [{"key": "{{request.operation}}", "operator": "Equals", "value": "UPDATE"}]}
    ours = Imported(kyverno(deny(next(sides), "NotEquals", next(sides)) | on_update))
    old = pod(labels={"team": "a"})
    new = [pod(labels=labels) for labels in ({"team": "a", "more": "b"}, {"team": "b"}, {})]
    assert [ours.refuses(each, old=old, operation="UPDATE") for each in new] == [False, True, True]
    assert not ours.refuses(old)


def test_a_deletion_is_refused_only_by_a_rule_that_means_it():
    labelled, plain = pod(labels={"keep": "a"}), pod()
    is_kept = deny("{{ request.oldObject.metadata.labels.keep || '' }}", "Equals", "a")
    on_delete = {"preconditions": [{"key": "{{request.operation}}", "operator": "Equals", "value": "DELETE"}]}
    ours = Imported(kyverno(is_kept | on_delete))
    assert [ours.refuses(each, operation="DELETE") for each in (labelled, plain)] == [True, False]
    assert not ours.refuses(labelled)
    ours = Imported(kyverno(deny("{{ request.object.metadata.labels.keep || '' }}", "Equals", "a")))
    assert (ours.refuses(labelled), ours.refuses(labelled, operation="DELETE")) == (True, False)


def test_a_condition_on_the_user():
    ours = Imported(kyverno(deny("ops", "AnyNotIn", "{{ request.userInfo.groups }}"), ["Service"]))
    service = resource("v1", "Service")
    assert [ours.refuses(service, groups=[name]) for name in ("ops", "dev")] == [False, True]


def test_the_namespace_needs_no_look_up():
    call = {"urlPath": "/api/v1/namespaces/{{request.namespace}}", "jmesPath": "metadata.labels.tier || ''"}
    source = kyverno(deny("{{tier}}", "NotEquals", "open") | {"context": [{"name": "tier", "apiCall": call}]})
    ours = Imported(source, cluster=[resource("v1", "Namespace", name="lab", labels={"tier": "open"})])
    assert "lookups" not in ours.text
    assert [ours.refuses(pod(namespace=name)) for name in ("lab", "shop")] == [False, True]


def test_an_exception_names_the_rules_that_it_is_for():
    source = cluster_policy(rule(TEAM, name="a"), rule(TEAM, name="b"))
    _, exemption = imported(source, exception(["a", "autogen-a"], "{kinds: [Pod], namespaces: [old]}"))
    assert exemption["spec"] == {
        "policies": [{"kind": "ValidationPolicy", "name": "p", "rules": ["a"]}],
        "match": {"kinds": ["Pod"], "namespaces": ["old"]},
        "reason": "Was Kyverno's PolicyException ops/legacy",
    }


def test_a_mutation_with_an_exception_gets_a_policy_of_its_own():
    rules = (
        rule({"mutate": {"patchStrategicMerge": {"metadata": {"labels": {n: "x"}}}}}, name=n) for n in "ab"
    )
    ours = Imported(cluster_policy(*rules), exception(["a"], "namespaces: [old]"))
    labels = [ours.simulated(pod(namespace=name)).admitted["metadata"]["labels"] for name in ("old", "new")]
    assert labels == [{"b": "x"}, {"a": "x", "b": "x"}]


def test_a_rule_whose_exception_is_left_out_is_left_out_too():
    source = cluster_policy(rule(TEAM, name="a"), rule(TEAM, name="b"))
    by_image = exception(
        ["a"], "kinds: [Pod]", podSecurity=[{"controlName": "Capabilities", "images": ["a*"]}]
    )
    [kept], problems = conversion(source, by_image)
    assert [each["name"] for each in kept.policy["spec"]["rules"]] == ["b"]
    assert [each.field for each in problems] == ["ClusterPolicy p, rule a", "PolicyException ops/legacy"]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("validate: {cel: {expressions: [{expression: 'true'}]}}", "`validate.cel`"),
        ("validate: {deny: {}, allowExistingViolations: false}", "allowExistingViolations"),
        ("validate: {deny: {}, pattern: {a: b}}", "exactly one"),
        ("validate: {pattern: {spec: {hostPid: false}}}", "did you mean `hostPID`"),
        ("validate: {pattern: {spec: {nodeSelector: {'a*': b}}}}", "wildcard in the key"),
        (deny("{{request.operation}}", "Equals", "UPDATE"), "AccessPolicy"),
        (deny("{{request.userInfo.username}}", "Equals", "ann"), "workloads"),
        (deny("{{request.object.spec.volumes[?hostPath] | length(@)}}", "GreaterThan", 1), "pass a filter"),
        (
            deny("{{a}}", "Equals", "b")
            | value("context: [{name: a, apiCall: {urlPath: /api/v1/namespaces/a/secrets/b}}]"),
            "Secret",
        ),
    ],
)
def test_a_rule_is_left_out(written, words):
    assert words in reason(kyverno(written))
