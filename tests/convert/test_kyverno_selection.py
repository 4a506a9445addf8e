"""Which requests an imported rule applies to."""

import pytest

from tests.convert.sources import after, cluster_policy, imported, kyverno, rule
from tests.harness.objects import crd
from tests.policy.writing import pod, resource, value

MARK = value("mutate: {patchStrategicMerge: {metadata: {annotations: {marked: here}}}}")
NO_AUTOGEN = {"annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}


def applies(source, obj, **request):
    return "marked" in after(obj, source, **request)["metadata"].get("annotations", {})


def condition(key, operator, wanted):
    def spelt(side):
        return side.replace("SPEC", "request.object.spec") if isinstance(side, str) else side

    return {"key": spelt(key), "operator": operator, "value": spelt(wanted)}


def tolerating(*keys):
    return {"tolerations": [{"key": key} if key else {"operator": "Exists"} for key in keys]}


def running(*images):
    return {"containers": [{"name": f"c{number}", "image": image} for number, image in enumerate(images)]}


A, B, EMPTY, ABSENT = "hostname: a", "hostname: b", "hostname: ''", "{}"


@pytest.mark.parametrize(
    ("key", "operator", "wanted", "holds", "fails"),
    [
        ("{{SPEC.hostname}}", "Equals", "a", [A], [B, ABSENT]),
        ("{{SPEC.hostname}}", "NotEquals", "a", [B], [A, ABSENT]),
        ("{{SPEC.hostname || ''}}", "NotEquals", "a", [B, ABSENT], [A]),
        ('{{SPEC.hostname || ""}}', "Equals", "a", [A], [B, ABSENT]),
        ("{{SPEC.hostname || ''}}", "Equals", "", [EMPTY, ABSENT], [A]),
        ("{{SPEC.hostname || ''}}", "Equals", "?*", [A], [EMPTY, ABSENT]),
        ("{{SPEC.hostname || 'a'}}", "Equals", "a", [A, EMPTY, ABSENT], [B]),
        ("{{SPEC.hostname || SPEC.nodeName || ''}}", "Equals", "a", [A, "nodeName: a"], [B, ABSENT]),
        ("a", "Equals", "{{SPEC.hostname}}", [A], [B]),
        ("{{SPEC.hostname || ''}}", "AnyIn", ["a", "c*"], [A, "hostname: cd"], [B, ABSENT]),
        ("{{SPEC.hostname || ''}}", "AllNotIn", ["a", "c*"], [B, ABSENT], [A, "hostname: cd"]),
        ("{{SPEC.hostUsers || `false`}}", "Equals", False, ["hostUsers: false", ABSENT], ["hostUsers: true"]),
        (
            "{{SPEC.affinity || ''}}",
            "NotEquals",
            "",
            ["affinity: {podAffinity: {}}"],
            ["affinity: {}", ABSENT],
        ),
        ("{{SPEC.priority || `0`}}", "GreaterThan", 5, ["priority: 6"], ["priority: 5", ABSENT]),
        ("{{SPEC.priority || `0`}}", "LessThanOrEquals", 5, ["priority: 5", ABSENT], ["priority: 6"]),
        (5, "GreaterThan", "{{SPEC.priority}}", ["priority: 4"], ["priority: 5", ABSENT]),
        ("{{SPEC.overhead.cpu}}", "Equals", "0.5", ["overhead: {cpu: 500m}"], ["overhead: {cpu: 1}", ABSENT]),
        ("{{length(SPEC.containers)}}", "Equals", 2, [running("a", "b")], [running("a"), running(*"abc")]),
        ("{{SPEC.tolerations[] || `[]` | length(@)}}", "LessThan", 1, [ABSENT], [tolerating("a")]),
        (
            "{{SPEC.volumes[?hostPath] | length(@)}}",
            "GreaterThan",
            0,
            ["volumes: [{hostPath: {path: /}}]"],
            [A],
        ),
        (
            "a",
            "AnyNotIn",
            "{{SPEC.tolerations[].key || `[]`}}",
            [tolerating("b", None), ABSENT],
            [tolerating("b", "a")],
        ),
        (["a", "b"], "AllIn", "{{SPEC.tolerations[].key}}", [tolerating("b", "a")], [tolerating("a")]),
        ("{{SPEC.containers[].image}}", "AnyIn", ["a"], [running("b", "a")], [running("b")]),
        ("{{SPEC.containers[].image}}", "AllIn", ["a", "b"], [running("b", "a")], [running("a", "c")]),
        ("{{SPEC.containers[].image}}", "AnyNotIn", ["a"], [running("a", "b")], [running("a")]),
        ("{{SPEC.containers[*].image}}", "AllNotIn", ["a"], [running("b")], [running("b", "a")]),
        ("q.io", "AnyIn", "{{images.containers.*.registry}}", [running("a", "q.io/a")], [running("q.iox/a")]),
        ("{{contains(SPEC.hostname, 'a')}}", "Equals", True, ["hostname: bab"], [B]),
        ("{{starts_with(SPEC.hostname, 'a')}}", "Equals", False, ["hostname: ba"], ["hostname: ab"]),
        ("{{regex_match('^a|c$', SPEC.hostname)}}", "Equals", True, ["hostname: bc"], ["hostname: bacb"]),
        ("{{SPEC.hostname == 'a' && !(SPEC.nodeName)}}", "Equals", True, [A], [f"{{{A}, nodeName: x}}", B]),
    ],
)
def test_a_precondition(key, operator, wanted, holds, fails):
    source = kyverno(MARK | {"preconditions": {"all": [condition(key, operator, wanted)]}})
    assert [spec for spec in holds + fails if applies(source, pod(spec))] == holds


def test_any_of_two_conditions_on_lists_takes_two_policies():
    lists = ("{{images.initContainers.*.registry || `[]`}}", "{{images.containers.*.registry}}")
    source = kyverno(MARK | {"preconditions": {"any": [condition("q.io", "AnyIn", each) for each in lists]}})
    specs = ["initContainers: [{name: i, image: q.io/a}]", running("q.io/a"), running("a")]
    assert [applies(source, pod(spec)) for spec in specs] == [True, True, False]
    assert [policy["metadata"]["name"] for policy in imported(source)] == ["p-r", "p-r-2"]


def test_any_of_two_plain_conditions_takes_one():
    either = [condition(f"{{{{SPEC.{field} || ''}}}}", "Equals", "a") for field in ("hostname", "nodeName")]
    source = kyverno(MARK | {"preconditions": {"any": either}})
    assert [applies(source, pod(spec)) for spec in (A, "nodeName: a", B)] == [True, True, False]
    assert len(imported(source)) == 1


@pytest.mark.parametrize(
    ("operator", "wanted", "operations"),
    [
        ("Equals", "CREATE", ["CREATE"]),
        ("NotEquals", "DELETE", None),
        ("AnyIn", ["UPDATE", "DELETE"], ["UPDATE"]),
    ],
)
def test_a_condition_on_the_operation_becomes_operations(operator, wanted, operations):
    written = condition("{{request.operation || 'BACKGROUND'}}", operator, wanted)
    [policy] = imported(kyverno(MARK | {"preconditions": [written]}))
    assert policy["spec"]["match"] == {"kinds": ["Pod"]} | ({"operations": operations} if operations else {})


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("Pod", "Pod"),
        ("v1/Pod", "Pod"),
        ("*/Pod", "Pod"),
        ("apps/v1/Deployment", "Deployment"),
        ("apps/*/Deployment", "Deployment"),
        ("autoscaling/v2/HorizontalPodAutoscaler", "autoscaling/v2/HorizontalPodAutoscaler"),
        ("example.com/v1/Widget", "example.com/v1/Widget"),
        ("example.com/*/Widget", "example.com/Widget"),
        ("Gadget", "cli.test/Gadget"),
        ("*", "*"),
    ],
)
def test_the_spellings_of_a_kind(written, kind):
    [policy] = imported(kyverno(MARK, [written]), crds=[crd("cli.test", "Gadget", {})])
    assert policy["spec"]["match"]["kinds"] == [kind]


@pytest.mark.parametrize(
    ("selection", "holds", "fails"),
    [
        ("match: {resources: {kinds: [Pod], name: 'w*'}}", [{}], [{"name": "db"}]),
        ("match: {resources: {kinds: [Pod], names: ['d?']}}", [{"name": "db"}], [{"name": "dbs"}]),
        (
            "match: {resources: {kinds: [Pod], annotations: {a/b: 'c*'}}}",
            [{"annotations": {"a/b": "cd"}}],
            [{"annotations": {"a/b": "d"}}, {}],
        ),
        (
            "match: {resources: {kinds: [Pod], selector: {matchLabels: {a: b, c: '?*'}}}}",
            [{"labels": {"a": "b", "c": "d"}}],
            [{"labels": {"a": "b"}}, {"labels": {"c": "d"}}],
        ),
        (
            "match: {any: [{resources: {kinds: [Pod], names: [db]}},"
            " {resources: {kinds: [Pod], namespaces: [a]}}]}",
            [{"name": "db"}, {"namespace": "a"}],
            [{}],
        ),
        (
            "match: {all: [{resources: {kinds: [Pod], names: ['a*']}}, {resources: {names: ['*z']}}]}",
            [{"name": "az"}],
            [{"name": "a"}, {"name": "z"}],
        ),
        (
            "exclude: {any: [{resources: {names: [db]}}, {resources: {namespaces: [a]}}]}",
            [{}],
            [{"name": "db"}, {"namespace": "a"}],
        ),
        (
            "exclude: {all: [{resources: {names: [db]}}, {resources: {namespaces: [a]}}]}",
            [{"name": "db"}, {"namespace": "a"}],
            [{"name": "db", "namespace": "a"}],
        ),
        ("exclude: {resources: {}}", [{}], []),
    ],
)
def test_match_and_exclude(selection, holds, fails):
    source = kyverno(MARK | value(selection))
    assert [metadata for metadata in holds + fails if applies(source, pod(**metadata))] == holds


def test_any_subject_will_do():
    subjects = value("[{kind: Group, name: ops}, {kind: ServiceAccount, name: ci, namespace: tools}]")
    match = {"resources": {"kinds": ["Pod"]}, "subjects": subjects}
    source = kyverno(MARK | {"match": match}, metadata=NO_AUTOGEN)
    assert applies(source, pod(), groups=["ops"])
    assert applies(source, pod(), user="system:serviceaccount:tools:ci")
    assert not applies(source, pod(), user="ci")


def test_a_namespaced_policy_stays_in_its_namespace():
    source = kyverno(MARK, kind="Policy", metadata={"namespace": "shop"})
    assert [applies(source, pod(namespace=name)) for name in ("shop", "other")] == [True, False]


def test_a_rule_on_pods_leaves_templates_alone():
    assert not applies(kyverno(MARK), resource("apps/v1", "Deployment"))


def test_rules_keep_their_order_and_their_failure_policy():
    def labelling(text, name, kinds):
        return rule(f"mutate: {{patchStrategicMerge: {{metadata: {{labels: {{a: {text}}}}}}}}}", kinds, name)

    rules = labelling("first", "z", ["Pod"]), labelling("last", "a", ["Pod", "Service"])
    source = cluster_policy(*rules, failurePolicy="Ignore")
    assert after(pod(), source)["metadata"]["labels"] == {"a": "last"}
    assert [policy["spec"]["failurePolicy"] for policy in imported(source)] == ["Ignore", "Ignore"]
