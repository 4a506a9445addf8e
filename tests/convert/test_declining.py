"""What cannot be converted exactly is left out, with the reason."""

import copy
import random

import pytest

from kubegraft.convert.steps import leaves
from tests.convert.sources import cluster_policy, conversion, kyverno, mutator, reason, rule
from tests.policy.writing import load, value

LABEL = "mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}"


def patch(spec):
    return {"mutate": {"patchStrategicMerge": {"spec": value(spec)}}}


def operations(text):
    return {"mutate": {"patchesJson6902": text}}


def loop(text, items="request.object.spec.containers"):
    return {"mutate": {"foreach": [{"list": items, **value(text)}]}}


def beside_label(text):
    return value(LABEL) | value(text)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("generate: {kind: Secret}", "`generate` rule"),
        ("mutate: {targets: [{kind: Secret}], patchesJson6902: x}", "`targets`"),
        ("mutate: {}", "exactly one"),
        (beside_label("celPreconditions: []"), "celPreconditions: is not a known field"),
        (beside_label("match: {resources: {kinds: [Pod/binding]}}"), "subresource"),
        (beside_label("match: {resources: {kinds: [Gizmo]}}"), "write its group"),
        (beside_label("match: {resources: {kinds: [Pod], operations: [DELETE]}}"), "never changes"),
        (beside_label("match: {resources: {kinds: [Node], namespaceSelector: {}}}"), "cluster-scoped"),
        (beside_label("match: {resources: {kinds: [Pod], annotations: {'a/*': b}}}"), "wildcard in the key"),
        (beside_label("match: {resources: {kinds: [Pod]}, subjects: [{kind: User, name: a}]}"), "workloads"),
        (patch("+(hostname): '{{request.userInfo.username}}'"), "workloads"),
        (beside_label("exclude: {clusterRoles: [admin]}"), "bindings"),
        (beside_label("preconditions: [{key: a, operator: Near, value: 1h}]"), "operator"),
        (
            beside_label("preconditions: [{key: '{{request.name}}', operator: Equals, value: true}]"),
            "never equals",
        ),
        (patch("hostname: '{{target.name}}'"), "`target` has no counterpart"),
        (patch("hostname: '{{base64_encode(request.name)}}'"), "`base64_encode()`"),
        (patch("hostname: '{{to_upper(request.name)}}'"), "no computed value"),
        (patch("hostname: '{{request.name}}-{{request.object.spec.hostname}}'"), "copy the new value"),
        (patch("hostname: '{{ a b }}'"), "not a JMESPath"),
        (patch({"hostname": "{{" + "(" * 5000 + "a" + ")" * 5000 + "}}"}), "too deeply"),
        (patch("hostname: $(./../subdomain)"), "reference"),
        (patch("nodeSelector: {'{{request.name}}': a}"), "the key `{{request.name}}`"),
        (patch("nodeSelector: {$from: a}"), "directive"),
        (patch("hostnam: a"), "did you mean `hostname`"),
        (patch("X(hostname): null"), "validation"),
        (patch("containers: [{name: a, +(tty): true}]"), "every name"),
        (patch("{containers: [{(image): a}], hostname: h}"), "only a condition"),
        (patch("{containers: [{<(image): a, <(tty): true}], hostname: h}"), "several things of one item"),
        (patch("containers: [{<(image): a, tty: true}]"), "shares its item"),
        (patch("containers: [{(image): a, env: [{(name): A, value: b}]}]"), "cannot pick"),
        (patch("tolerations: [{(key): a, value: b}]"), "by name"),
        (patch("hostname: 'a{{request.object.spec.hostname}}'"), "never settle"),
        (patch("{hostname: a, subdomain: '{{request.object.spec.hostname}}'}"), "copy the new value"),
        (operations("- {op: remove, path: /spec/volumes/0}"), "removes by index"),
        (
            operations("- {op: add, path: '/spec/nodeSelector/{{request.name}}', value: a}"),
            "variable in a path",
        ),
        (operations("op: add"), "list of operations"),
        (loop({"patchesJson6902": "- {op: remove, path: '/spec/containers/{{elementIndex}}'}"}), "ascending"),
        (loop({"patchesJson6902": "- {op: remove, path: '/spec/volumes/{{elementIndex}}/a'}"}), "elsewhere"),
        (
            loop("patchesJson6902: x", "request.object.spec.[initContainers, containers][]"),
            "joins or filters",
        ),
        (loop("patchStrategicMerge: {spec: {hostname: '{{element.name}}'}}"), "that same element"),
        (loop("patchStrategicMerge: {spec: {volumes: [{name: '{{element.name}}'}]}}"), "by the names"),
        (
            patch("hostname: '{{map.data.a}}'") | value("context: [{name: map, globalReference: {name: a}}]"),
            "`globalReference` reads from outside",
        ),
        (
            patch("hostname: '{{a}}'")
            | {
                "context": [
                    {"name": "a", "variable": {"value": text}} for text in ["a", *["{{a}}{{a}}"] * 60]
                ]
            },
            "too large",
        ),
    ],
)
def test_a_rule_is_left_out(written, words):
    assert words in reason(kyverno(written))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (kyverno(LABEL, kind="Policy"), "metadata.namespace"),
        (kyverno(LABEL, kind="MutatingPolicy"), "ClusterPolicy or a Policy"),
        (kyverno(LABEL, admission=False), "admission"),
        (kyverno(LABEL, webhookConfiguration={"matchConditions": []}), "matchConditions"),
        (cluster_policy(rule(LABEL), rule(LABEL), applyRules="One"), "applyRules"),
        (mutator("Assign", "spec.hostname", "assign: {externalData: {provider: a}}"), "provider"),
        (mutator("Assign", "spec.hostname", "{assign: {value: a}, assignIf: {in: [b]}}"), "assignIf"),
        (mutator("Assign", "spec.hostname", "assign: {value: a}", match="source: Generated"), "source"),
        (mutator("Assign", "spec.containers[0].tty", "assign: {value: true}"), "cannot read"),
        (mutator("Assign", "spec.containers[name:*]", "assign: {value: {}}"), "ends at an item"),
        (mutator("AssignMetadata", "metadata.name", "assign: {value: a}"), "one label"),
        (mutator("AssignImage", "spec.containers[name:*].image", "assignTag: latest"), "starts with"),
        (mutator("ModifySet", "spec.tolerations", "{operation: prune, values: {fromList: [{}]}}"), "scalars"),
    ],
)
def test_a_whole_document_is_left_out(source, words):
    assert words in reason(source)


@pytest.mark.parametrize(("later", "is_kept"), [("gold", False), ("bronze", True)])
def test_a_rule_must_not_be_set_off_by_a_later_one(later, is_kept):
    first = rule(patch("{(hostname): gold, priority: 1}"), name="first")
    _, left_out = conversion(cluster_policy(first, rule(patch({"hostname": later}), name="second")))
    assert [problem.field for problem in left_out] == ([] if is_kept else ["ClusterPolicy p, rule first"])


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        (patch("containers: [{name: sidecar}]"), False),
        (operations("- {op: add, path: /spec/containers/0, value: {name: sidecar}}"), False),
        (operations("- {op: add, path: /spec/containers/-, value: {name: sidecar}}"), True),
        (patch("containers: [{(name): '*', stdin: true}]"), True),
    ],
)
def test_an_index_must_not_be_shifted_by_a_later_rule(later, is_kept):
    first = rule(operations("- {op: add, path: /spec/containers/0/tty, value: true}"), name="first")
    _, left_out = conversion(cluster_policy(first, rule(later)))
    assert [problem.field for problem in left_out] == ([] if is_kept else ["ClusterPolicy p, rule first"])


def test_a_damaged_source_gives_reasons_or_policies_that_load():
    sources = [
        kyverno("""
            context: [{name: a, variable: {jmesPath: request.name, default: b}}]
            exclude:
              any: [{resources: {selector: {matchLabels: {a: b}}}, subjects: [{kind: User, name: a}]}]
            preconditions:
              any: [{key: "{{a}}", operator: AnyIn, value: [a]}, {key: 1, operator: LessThan, value: 2}]
            mutate:
              foreach:
                - list: request.object.spec.containers
                  patchStrategicMerge:
                    spec:
                      (priority): ">1"
                      containers: [{(name): "{{element.name}}", +(tty): true, args: [a]}]
                - list: request.object.spec.volumes
                  patchesJson6902: "- {op: add, path: '/spec/volumes/{{elementIndex}}/emptyDir', value: {}}"
        """),
        kyverno("""
            context:
              - {name: m, configMap: {name: a, namespace: b}}
              - {name: pods, apiCall: {urlPath: /api/v1/pods, jmesPath: items}}
            preconditions: [{key: "{{length(pods)}}", operator: GreaterThan, value: 1}]
            validate:
              failureActionOverrides: [{action: Enforce, namespaces: [a]}]
              foreach:
                - list: request.object.spec.containers
                  anyPattern: [{(name): a, ^(ports): [{hostPort: 1-2}]}, {X(args): a, image: "{{m.data.a}}"}]
                - list: request.object.spec.volumes
                  deny: {conditions: {any: [{key: "{{element.keys(@)}}", operator: AllIn, value: [a]}]}}
        """),
        mutator("Assign", "spec.volumes[name:a].emptyDir", "assign: {value: {}}", match="namespaces: [a]"),
        mutator("ModifySet", "spec.containers[name:*].args", "values: {fromList: [a]}"),
    ]
    junk = [
        None,
        1,
        True,
        "",
        "*",
        "{{",
        "{{element}}",
        "{{@}}",
        [],
        {},
        [[]],
        [{}],
        {"(a)": []},
        "- {op: 1}",
    ]
    generator = random.Random(1)
    for _ in range(600):
        source = owner = copy.deepcopy(generator.choice(sources))
        path, _ = generator.choice(list(leaves(source)))
        *parents, key = path[: generator.randint(max(1, len(path) - 3), len(path))]
        for parent in parents:
            owner = owner[parent]
        owner[key] = generator.choice(junk)
        policies, left_out = conversion(source)
        assert all(problem.message for problem in left_out)
        assert len(load(*(each.policy for each in policies))) == len(policies)
