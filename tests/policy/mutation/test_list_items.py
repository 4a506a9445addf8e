"""An item that a policy adds takes effect, whatever the list held before."""

import pytest

from tests.policy.writing import after, pod, resource, value, widget, with_container

DOWN = "key: down, operator: Exists, effect: NoExecute"
TOLERATIONS = {
    "a narrower one does not cover it": (
        "[{key: a, operator: Exists}]",
        "[{operator: Exists}]",
        "[{key: a, operator: Exists}, {operator: Exists}]",
    ),
    "nor one for a single effect": (
        "[{key: a, effect: NoSchedule}]",
        "[{key: a}]",
        "[{key: a, effect: NoSchedule}, {key: a}]",
    ),
    "Equal is the default": ("[{key: a, value: b}]", "[{key: a, operator: Equal, value: b}]", None),
    "the time is replaced": (
        f"[{{{DOWN}, tolerationSeconds: 300}}, {{key: a}}]",
        f"[{{{DOWN}, tolerationSeconds: 900}}]",
        f"[{{{DOWN}, tolerationSeconds: 900}}, {{key: a}}]",
    ),
    "no time is for ever": (f"[{{{DOWN}, tolerationSeconds: 300}}]", f"[{{{DOWN}}}]", f"[{{{DOWN}}}]"),
    "it goes before one that would be found first": (
        "[{key: a}, {operator: Exists}]",
        f"[{{{DOWN}, tolerationSeconds: 9}}]",
        f"[{{key: a}}, {{{DOWN}, tolerationSeconds: 9}}, {{operator: Exists}}]",
    ),
    "the fragment's own order holds": (
        f"[{{{DOWN}, tolerationSeconds: 300}}]",
        f"[{{{DOWN}, tolerationSeconds: 9}}, {{operator: Exists}}]",
        f"[{{{DOWN}, tolerationSeconds: 9}}, {{operator: Exists}}]",
    ),
}


@pytest.mark.parametrize(("live", "wanted", "expected"), TOLERATIONS.values(), ids=TOLERATIONS)
def test_tolerations(live, wanted, expected):
    result = after(pod(f"tolerations: {live}"), f"ensure: {{spec: {{tolerations: {wanted}}}}}")
    assert result == pod(f"tolerations: {expected or live}")


def test_a_json_step_adds_a_wider_toleration():
    step = "json: [{op: add, path: /spec/tolerations/-, value: {operator: Exists}}]"
    result = after(pod("tolerations: [{key: a, operator: Exists}]"), step)
    assert result == pod("tolerations: [{key: a, operator: Exists}, {operator: Exists}]")


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("{from: [{podSelector: {}}], ports: [{port: 80}]}", "{from: [{podSelector: {}}]}"),
        ("{from: [{podSelector: {matchLabels: {a: b}}}]}", "{from: [{podSelector: {}}]}"),
        ("{ports: [{port: 80, protocol: UDP}]}", "{ports: [{protocol: UDP}]}"),
    ],
)
def test_a_narrower_rule_does_not_stand_for_a_wider(narrow, wide):
    before = resource("networking.k8s.io/v1", "NetworkPolicy", f"spec: {{ingress: [{narrow}]}}")
    result = after(before, f"ensure: {{spec: {{ingress: [{wide}]}}}}")
    assert result["spec"]["ingress"] == [value(narrow), value(wide)]


def env(text):
    return [dict(zip(("name", "value"), each.split("="), strict=True)) for each in text.split()]


@pytest.mark.parametrize(
    ("verb", "live", "wanted", "expected"),
    [
        ("ensure", "URL=old Z=z", "IP=1 URL=$(IP)", "IP=1 URL=$(IP) Z=z"),
        ("ensure", "URL=old A=a B=$(A)", "URL=$(B)", "A=a B=$(A) URL=$(B)"),
        ("default", "Z=z URL=$(IP)", "IP=1", "Z=z IP=1 URL=$(IP)"),
        ("default", "URL=$(IP) IP=2", "IP=1", "URL=$(IP) IP=2"),
        ("ensure", "URL=$$(IP)", "IP=1", "URL=$$(IP) IP=1"),
        ("ensure", "A=$(B) B=b", "C=$(C)", "A=$(B) B=b C=$(C)"),
        ("ensure", "A=$(B)", "B=$(A)", "A=$(B) B=$(A)"),
        ("ensure", "Z=z", "URL=$(IP) IP=1", "Z=z IP=1 URL=$(IP)"),
    ],
)
def test_a_variable_stands_before_what_uses_it(verb, live, wanted, expected):
    result = after(with_container({"env": env(live)}), {"each": "containers", verb: {"env": env(wanted)}})
    assert result == with_container({"env": env(expected)})


def test_so_it_does_when_one_variable_is_edited():
    where = "[{path: item.name, operator: In, values: [A]}]"
    step = f"{{each: 'containers[*].env', where: {where}, ensure: {{value: $(B)}}}}"
    assert after(with_container({"env": env("A=a B=b")}), step) == with_container({"env": env("B=b A=$(B)")})


@pytest.mark.parametrize(
    ("verb", "wanted", "expected"),
    [
        ("ensure", "name: ca", "name: ca"),
        ("ensure", "name: own, readOnly: true", "name: own, subPath: a, readOnly: true"),
        ("default", "name: ca, readOnly: true", "name: own, subPath: a"),
    ],
)
def test_mounts_of_two_volumes_are_not_mixed(verb, wanted, expected):
    def mounting(fields):
        obj = with_container(f"volumeMounts: [{{mountPath: /ca, {fields}}}]")
        obj["spec"]["volumes"] = [{"name": name, "emptyDir": {}} for name in ("own", "ca")]
        return obj

    step = f"{{each: containers, {verb}: {{volumeMounts: [{{mountPath: /ca, {wanted}}}]}}}}"
    assert after(mounting("name: own, subPath: a"), step) == mounting(expected)


@pytest.mark.parametrize(
    "step",
    [
        "ensure: {spec: {template: {spec: {containers: [{name: logs, image: a/logs}]}}}}",
        "json: [{op: add, path: /spec/template/spec/containers/-, value: {name: logs, image: a/logs}}]",
    ],
)
def test_a_sidecar_settles_beside_a_container_with_no_name(step):
    before = widget("template: {spec: {containers: [{image: a/app}]}}")
    result = after(before, step, "images: [{from: docker.io, to: m.test}]")
    expected = "[{image: m.test/a/app}, {name: logs, image: m.test/a/logs}]"
    assert result == widget(f"template: {{spec: {{containers: {expected}}}}}")


def node_terms(text):
    """`|` stands between terms, and each requirement is `key:Operator:value,value`."""

    def requirement(key, operator, values=""):
        return {"key": key, "operator": operator} | ({"values": values.split(",")} if values else {})

    terms = [[requirement(*each.split(":")) for each in term.split()] for term in text.split("|")]
    required = {"nodeSelectorTerms": [{"matchExpressions": each} if each else {} for each in terms]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}}


@pytest.mark.parametrize(
    ("live", "wanted", "expected"),
    [
        ("a:Exists | b:Exists", "c:Exists", "a:Exists c:Exists | b:Exists c:Exists"),
        ("a:Exists", "b:Exists | c:Exists", "a:Exists b:Exists | a:Exists c:Exists"),
        ("a:Exists b:Exists", "b:Exists | c:Exists", "a:Exists b:Exists"),
        ("a:In:1,2", "a:In:2,3", "a:In:1,2 a:In:2,3"),
        ("a:In:1 | a:In:2", "a:In:2", "a:In:2"),
        ("a:In:1 b:Exists", "a:In:2", "b:Exists a:In:2"),
        ("a:In:1", "a:NotIn:1", "a:NotIn:1"),
        ("a:Exists", "a:DoesNotExist", "a:DoesNotExist"),
        ("a:Lt:4", "a:Gt:3", "a:Gt:3"),
        ("a:In:2,8", "a:Gt:3", "a:In:2,8 a:Gt:3"),
        ("| a:Exists", "b:Exists", "a:Exists b:Exists"),
        ("", "b:Exists", "b:Exists"),
    ],
)
def test_node_terms_narrow_where_a_pod_runs(live, wanted, expected):
    assert after(pod(node_terms(live)), {"ensure": {"spec": node_terms(wanted)}}) == pod(node_terms(expected))
