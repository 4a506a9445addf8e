"""Mistakes surface at load, with their place and a remedy."""

import json

import pytest

from kubegraft import manifests
from kubegraft.core.errors import InputError
from kubegraft.policy.loading import check_policy_request, compile_policies
from kubegraft.policy.lookup import StaticLookup
from tests.harness.reviews import request
from tests.policy.writing import LOOKUP, load, mutate, policy, resource, widget, widget_crd

LABEL = "ensure: {metadata: {labels: {a: b}}}"


def problem_of(*policies, lookup=LOOKUP):
    with pytest.raises(InputError) as raised:
        load(*policies, lookup=lookup)
    [problem] = raised.value.problems
    return problem


def labelled(text):
    return f"ensure: {{metadata: {{labels: {{{text}}}}}}}"


def in_containers(text):
    return f"{{each: containers, ensure: {{{text}}}}}"


@pytest.mark.parametrize(
    ("step", "field", "message"),
    [
        ("ensur: {}", ".ensur", "did you mean `ensure`?"),
        ("each: containers", "", "has no verb"),
        ("{ensure: {}, default: {}}", "", "start a new step"),
        ("remove: true", ".remove", "needs `each`"),
        ("ensure: text", ".ensure", "must be a map"),
        (in_containers("resouces: {}"), ".ensure.resouces", "did you mean `resources`?"),
        ("ensure: {tolerations: []}", ".ensure.tolerations", "did you mean `spec.tolerations`?"),
        ("ensure: {spec: {template: {}}}", ".template", "is not a field of PodSpec"),
        ("strategic: {spec: {nodeSelecter: {}}}", ".nodeSelecter", "`nodeSelector`"),
        ("merge: {spec: {hostNetwork: 'true'}}", ".hostNetwork", "without quotes"),
        (labelled("region: no"), ".labels.region", "put it in quotes"),
        (labelled("owner: a@b"), ".labels.owner", "not a value that a label can have"),
        (in_containers("env: [{name: PORT, value: 80}]"), ".env[0].value", "put it in quotes"),
        (in_containers("env: [{name: N}]"), ".env[0].name", "put it in quotes"),
        (in_containers("env: {A: b}"), ".env", "must be a list"),
        (in_containers("env: [{value: a}]"), ".env[0]", "needs `name`"),
        (in_containers("env: [{name: A, value: a, valueFrom: {}}]"), ".valueFrom", "cannot stand together"),
        (in_containers("ports: [{name: http}]"), ".ports[0]", "needs `containerPort`"),
        (in_containers("imagePullPolicy: always"), ".imagePullPolicy", "one of Always,"),
        (in_containers("resources: {limits: {memory: 1GB}}"), ".memory", "must be a quantity"),
        (in_containers("env: [{name: A, $delete: true}]"), ".$delete", "`remove: true`"),
        (in_containers("env: [{name: A, $patch: delete}]"), ".$patch", "only in a `strategic` step"),
        (labelled("a: {$form: object.kind}"), ".a.$form", "did you mean `$from`?"),
        (labelled("a: {$from: object.kind, else: b}"), ".a.else", "did you mean `$else`?"),
        (labelled("a: {$from: object.kind, $else: 1}"), ".a.$else", "must be a string"),
        (labelled("a: {$from: metadata.name}"), ".$from", "did you mean `object.metadata.name`?"),
        (labelled("a: {$from: object.metadata.nmae}"), ".$from", "did you mean `name`?"),
        (labelled("a: {$from: request.object.kind}"), ".$from", "did you mean `object.kind`?"),
        (labelled("a: {$from: request.user}"), ".$from", "has no field `user`"),
        (labelled("a: {$from: namespace.labels.a}"), ".$from", "namespace.metadata"),
        (labelled("a: {$from: object.metadata.labels.a.io}"), ".$from", "labels['a.io']"),
        (labelled("a: {$from: object.metadata.labels.a/b}"), ".$from", "for a key with dots or slashes"),
        (labelled("a: {$from: object.spec.containers.name}"), ".$from", "containers[*].name"),
        (labelled("a: {$from: object.spec.priority}"), ".labels.a", "this `$from` is a whole number"),
        (labelled("a: {$from: item.name}"), ".$from", "only in a step that has `each`"),
        (labelled("a: {$from: object.kind, $replace: {pattern: '(?=a)', with: b}}"), ".$replace", "RE2"),
        (labelled("a: {$from: object.kind, $replace: {pattern: a, with: $1}}"), ".$replace", "no group 1"),
        ("{each: object.spec.volume, remove: true}", ".each", "did you mean `volumes`?"),
        ("{each: object.spec, remove: true}", ".each", "must lead to a list"),
        ("{each: request.userInfo.groups, remove: true}", ".each", "only the object can be changed"),
        (
            "{each: containers, where: [{path: item.imag, operator: Exists}], remove: true}",
            ".path",
            "`image`",
        ),
        ("images: [{from: 'docker.io/*', to: m.test}]", ".from", "with no scheme, `*`"),
        ("images: [{from: docker.io, to: 'https://m.test'}]", ".to", "with no scheme"),
        (
            "images: [{from: docker.io, to: a.test}, {from: docker.io/, to: b.test}]",
            "[1].from",
            "same `from`",
        ),
        ("json: [{op: remove, path: /spec/volumes/0}]", ".json[0]", "put a `test` of that item first"),
        (
            "json: [{op: test, path: /kind, value: Pod}, {op: remove, path: /spec/volumes/0}]",
            "[1]",
            "by index",
        ),
        ("json: [{op: ad, path: /a}]", ".op", "did you mean `add`?"),
        ("json: [{op: add, path: /spec/hostname}]", ".value", "is required"),
        ("json: [{op: add, path: spec/hostname, value: a}]", ".path", "JSON Pointer"),
        ("json: [{op: add, path: /spec/hostnme, value: a}]", ".path", "did you mean `hostname`?"),
        ("json: [{op: add, path: /metadata/labels/a.io/b, value: c}]", ".path", "~1"),
        ("json: [{op: add, path: /spec/volumes/-, value: {nam: a}}]", ".value.nam", "did you mean `name`?"),
    ],
)
def test_a_faulty_step(step, field, message):
    problem = problem_of(policy(step))
    assert problem.field.startswith("spec.steps[0]")
    assert problem.field.endswith(field)
    assert message in problem.message


@pytest.mark.parametrize(
    ("step", "remedy"),
    [
        (in_containers("resouces: {}"), "`resources`"),
        ("{each: containers, where: [{path: item.imag, operator: Exists}], remove: true}", "`image`"),
        (labelled("a: {$from: 'containers[0].nmae'}"), "`name`"),
    ],
)
def test_containers_are_checked_in_a_policy_for_every_kind(step, remedy):
    assert remedy in problem_of(policy(step, kinds=["*"])).message


def where(text):
    return {"match": f"where: [{{path: object.kind, {text}}}]"}


@pytest.mark.parametrize(
    ("spec", "field", "message"),
    [
        ({"exlude": "[]"}, "spec.exlude", "did you mean `exclude`?"),
        ({"exclude": "{namespaces: [a]}"}, "spec.exclude", "must be a list"),
        ({"exclude": "[{namespace: [a]}]"}, "spec.exclude[0].namespace", "did you mean `namespaces`?"),
        ({"mode": "warn"}, "spec.mode", "did you mean `Warn`?"),
        ({"name": "My Policy"}, "metadata.name", "lower-case"),
        ({"kinds": []}, "spec.match.kinds", "is empty"),
        ({"kinds": ["pods"]}, "kinds[0]", "did you mean `Pod`?"),
        ({"kinds": ["apps/Job"]}, "kinds[0]", "did you mean `Job`?"),
        ({"kinds": ["Certificate"]}, "kinds[0]", "needs its group"),
        ({"match": "subresources: [exce]"}, "subresources[0]", "did you mean `exec`?"),
        ({"match": "objectSelector: {app: a}"}, "objectSelector.app", "matchLabels"),
        (
            {"match": "objectSelector: {matchLabels: {a: 'b*'}}"},
            "matchLabels.a",
            "For a pattern, use `where`",
        ),
        ({"match": "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}"}, "[0]", "at least one"),
        (where("operator: Equals"), ".operator", "use one of In, NotIn"),
        (where("operator: In"), ".values", "at least one value"),
        (where("operator: Exists, values: [a]"), ".values", "take no values"),
        (where("operator: Gt, values: [many]"), ".values", "one number or quantity"),
        (where("operator: Matches, values: ['*.a']"), ".values", "write `.*` for any text"),
        ({"match": "where: [{path: object.metadata.labels, operator: In, values: [a]}]"}, ".path", "a map"),
    ],
)
def test_a_faulty_policy(spec, field, message):
    problem = problem_of(policy(LABEL, **spec))
    assert problem.field.endswith(field)
    assert message in problem.message


@pytest.mark.parametrize("step", ["images: [{from: a.test, to: b.test}]", in_containers("tty: true")])
def test_a_step_for_containers_needs_a_kind_that_has_them(step):
    assert "none of the kinds has containers" in problem_of(policy(step, kinds=["Service"])).message
    assert load(policy(step, kinds=["Service", "Job"]))


def test_a_fragment_for_a_pod_is_shown_its_place_in_a_workload():
    problem = problem_of(policy("ensure: {spec: {tolerations: []}}", kinds=["Deployment"]))
    assert "did you mean `template.spec.tolerations`?" in problem.message


@pytest.mark.parametrize("kind", ["*", "example.com/Widget"])
def test_metadata_is_checked_for_any_kind(kind):
    assert "put it in quotes" in problem_of(policy(labelled("debug: on"), kinds=[kind])).message


def test_a_custom_kind_is_checked_once_its_schema_is_known():
    known = StaticLookup(
        [widget_crd("{type: object, properties: {size: {type: integer}}}")], assume_namespaces=True
    )
    misspelt = policy("ensure: {spec: {sise: 1}}", kinds=["example.com/Widget"])
    assert "did you mean `size`?" in problem_of(misspelt, lookup=known).message
    assert mutate(widget("{}"), misspelt).object["spec"] == {"sise": 1}


FILE = b"""\
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: p}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        metadata:
          labels: {region: no}
    - each: containers
      default:
        resouces: {}
"""


def test_every_problem_is_reported_with_its_line():
    with pytest.raises(InputError) as raised:
        compile_policies(manifests.read(FILE, "p.yaml"), LOOKUP)
    assert [(each.source, each.line) for each in raised.value.problems] == [("p.yaml", 9), ("p.yaml", 12)]


def test_names_are_unique():
    assert "same name" in problem_of(policy(LABEL), policy(LABEL)).message


@pytest.mark.parametrize(
    "change", [{"kind": "PatchPolcy"}, {"apiVersion": "kubegraft.io/v1"}, {"apiVersion": None}]
)
def test_a_misnamed_policy_is_refused_and_not_passed_over(change):
    assert problem_of(policy(LABEL) | change).field == next(iter(change))


def test_other_documents_are_passed_over():
    assert load(widget("{}"), {"resources": []}, resource("kubegraft.io/v1alpha1", "PolicyTest")) == []


def test_a_policy_that_has_lost_a_null_is_refused():
    written, stored = policy(labelled("a: null, b: c")), policy(labelled("b: c"))
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(written)}
    written["metadata"]["annotations"] = stored["metadata"]["annotations"] = applied
    [problem] = check_policy_request(request(stored), LOOKUP)
    assert (problem.field, "$delete" in problem.message) == ("spec.steps[0].ensure.metadata.labels.a", True)
    assert check_policy_request(request(written), LOOKUP) == []
    assert check_policy_request(request(stored, old=written), LOOKUP) == [problem]


def test_a_faulty_policy_that_is_stored_can_still_be_labelled():
    stored, edited = policy("ensur: {}"), policy("ensur: {}")
    edited["metadata"]["labels"] = {"a": "b"}
    assert check_policy_request(request(stored), LOOKUP)
    assert check_policy_request(request(edited, old=stored), LOOKUP) == []
