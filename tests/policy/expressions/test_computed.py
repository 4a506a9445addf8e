import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.core.errors import InputError
from kubegraft.policy.linting.traps import find_traps
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.harness.objects import policy_yaml
from tests.harness.reviews import request
from tests.policy.access import samples as access
from tests.policy.writing import (
    LOOKUP,
    after,
    load,
    mutate,
    patched,
    pod,
    policy,
    value,
    widget,
    widget_crd,
    with_container,
)

FREE_FORM = StaticLookup(
    [
        widget_crd(
            "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {host: {type: string}}}"
        )
    ],
    assume_namespaces=True,
)
WIDGETS = ["example.com/Widget"]


def computing(directive, **given):
    """What becomes of `spec.out`, or the failure."""
    step = {"merge": {"spec": {"out": value(directive)}}}
    mutation = mutate(widget(given), policy(step, kinds=WIDGETS))
    failures = [each.message for each in mutation.findings if each.outcome == "failed"]
    return failures[0] if failures else mutation.object["spec"].get("out")


@pytest.mark.parametrize(
    ("beside", "given", "result"),
    [
        ("$split: ','", " a, b ,c\n", ["a", "b", "c"]),
        ("$split: ','", " ", []),
        ('$split: "\\n"', "a\nb\n", ["a", "b"]),
        ("$split: ','", ["a,b", "c"], ["a", "b", "c"]),
        ("$times: 0.5", 7, 3),
        ("$times: 0.29", 100, 29),
        ("$times: 0.75", "1Gi", "768Mi"),
        ("$times: 0.7", "1Gi", "751619276"),
        ("$times: 2", "512Mi", "1Gi"),
        ("$times: 0.5", "1G", "500M"),
        ("$times: 0.333", "100m", "33m"),
        ("$times: 0.5", "1", "500m"),
        ("$times: 0.5, $as: integer", "3", 1),
        ("$times: 1000, $as: integer", "250m", 250),
        ("$as: integer", "1Ki", 1024),
        ("$as: integer", "8080\n", 8080),
        ("$as: boolean", "True", True),
        ("$as: boolean", "false", False),
        ("$as: string", 3, "3"),
        ("$as: string", False, "false"),
        ("$as: json", '[{"key": "a", "n": null, "$from": "b"}]', [{"key": "a", "$from": "b"}]),
        ("$as: integer, $times: 2, $split: ',', $replace: {pattern: ;, with: ','}", "1;2", [2, 4]),
        ("$as: integer, $else: none", None, "none"),
    ],
)
def test_conversions(beside, given, result):
    assert repr(computing(f"{{$from: object.spec.given, {beside}}}", given=given)) == repr(result)


@pytest.mark.parametrize(("resource", "limit", "half"), [("cpu", 1, "500m"), ("memory", "1001", "500")])
def test_only_a_cpu_is_scaled_to_thousandths(resource, limit, half):
    assert (
        computing(f"{{$from: object.spec.limits.{resource}, $times: 0.5}}", limits={resource: limit}) == half
    )


@pytest.mark.parametrize(
    ("beside", "given"),
    [
        ("$as: integer", "s3cret"),
        ("$as: integer", "500m"),
        ("$as: integer", "1e30"),
        ("$as: boolean", "s3cret"),
        ("$as: string", {"s3cret": 1}),
        ("$as: json", "{s3cret"),
        ("$as: json", "[" * 5000 + "]" * 5000),
        ("$times: 2", "s3cret"),
        ("$times: 2", True),
        ("$split: ','", {"s3cret": 1}),
    ],
    ids=lambda each: str(each)[:20],
)
def test_what_does_not_convert_fails_the_step_and_is_not_shown(beside, given):
    failure = computing(f"{{$from: object.spec.given, {beside}, $else: 0}}", given=given)
    assert "which `object.spec.given` is not" in failure
    assert "s3cret" not in failure


def test_an_else_that_is_not_needed_is_not_worked_out():
    directive = "{$from: object.spec.a, $else: {$from: object.spec.b, $as: integer}}"
    assert computing(directive, a=1, b="x") == 1
    assert computing(directive, b="2") == 2


HEAP = """
    each: containers
    ensure:
      env:
        - name: HEAP
          value: {$join: [-Xmx, {$from: item.resources.limits.memory, $times: 0.75, $as: integer}]%s}
"""


@pytest.mark.parametrize(
    ("limits", "otherwise", "values"),
    [("{memory: 1Gi}", "", ["-Xmx805306368"]), ("{}", "", []), ("{}", ", $else: none", ["none"])],
)
def test_a_join_finds_nothing_if_a_part_does(limits, otherwise, values):
    result = after(with_container(f"resources: {{limits: {limits}}}"), HEAP % otherwise)
    assert [each["value"] for each in result["spec"]["containers"][0].get("env", [])] == values


@pytest.mark.parametrize(
    ("path", "result"),
    [
        ("object.spec.map[object.spec.key]", "found"),
        ("object.spec.map[object.spec.number]", "port"),
        ("object.spec.list[object.spec.number]", "second"),
        ("object.spec.map[object.spec.keys[request.operation]]", "found"),
        ("object.spec.map[object.spec.absent]", None),
        ("object.spec.map[object.spec.list]", None),
    ],
)
def test_a_path_may_stand_for_a_key(path, result):
    given = value(
        "{map: {a.b: found, '1': port}, key: a.b, number: 1, list: [first, second], keys: {CREATE: a.b}}"
    )
    assert computing({"$from": path}, **given) == result


@pytest.mark.parametrize(
    "reader",
    [
        "ensure: {metadata: {annotations: {out: {$join: [{$from: object.metadata.labels.late}, '']}}}}",
        "ensure: {metadata: {annotations: {out: "
        "{$from: 'object.spec.nodeSelector[object.metadata.labels.late]'}}}}",
        """{where: [{path: object.spec.nodeSelector.x, operator: In,
                values: {$from: object.metadata.labels.late}}],
            ensure: {metadata: {annotations: {out: x}}}}""",
    ],
)
def test_a_step_runs_again_when_anything_that_it_reads_has_changed(reader):
    result = after(pod("nodeSelector: {x: x}"), reader, "ensure: {metadata: {labels: {late: x}}}")
    assert result["metadata"]["annotations"] == {"out": "x"}


def holds(condition, **given):
    step = {"where": [value(f"{{path: object.spec.a, {condition}}}")], "merge": {"spec": {"out": True}}}
    return "out" in patched(widget(given), policy(step, kinds=WIDGETS))["spec"]


@pytest.mark.parametrize(
    ("operator", "a", "b", "result"),
    [
        ("In", "x", ["y", "x"], True),
        ("In", "x", "y", False),
        ("In", None, None, False),
        ("NotIn", "x", None, True),
        ("Gt", "1Gi", "512Mi", True),
        ("Gt", 1, None, False),
        ("Matches", "abc", "a.*", True),
    ],
)
def test_a_condition_may_compute_its_values(operator, a, b, result):
    assert holds(f"operator: {operator}, values: [{{$from: object.spec.b}}]", a=a, b=b) is result


def test_a_copied_part_of_a_regular_expression_stands_for_itself():
    under = r"operator: Matches, values: [{$join: ['.+\.', {$from: object.spec.b}]}]"
    assert holds(under, a="web.example.com", b="example.com")
    assert not holds(under, a="web.example-com", b="example.com")
    assert not holds(under, a="web.example.com", b=".*")


def test_a_condition_on_the_object_may_compare_with_the_item():
    step = """{each: containers, ensure: {tty: true},
        where: [{path: object.metadata.labels.main, operator: In, values: [{$from: item.name}]}]}"""
    result = after(pod("containers: [{name: a}, {name: b}]", labels={"main": "b"}), step)
    assert [each.get("tty") for each in result["spec"]["containers"]] == [None, True]


def test_policies_with_computed_values_are_not_lost_in_the_index():
    where = "where: [{path: object.metadata.name, operator: In, values: [no-%s, {$from: request.name}]}]"
    policies = [
        policy(f"ensure: {{metadata: {{labels: {{p{n}: x}}}}}}", name=f"p{n}", match=where % n)
        for n in range(5)
    ]
    assert len(patched(pod(name="me", labels={}), *policies)["metadata"]["labels"]) == 5


def test_an_access_policy_judges_each_side_of_an_update_by_its_own_values():
    spec = """match: {kinds: [Pod], where: [
        {path: object.metadata.labels.tier, operator: NotIn,
         values: [{$from: object.metadata.labels.wanted}]}]}"""
    agreeing = access.edited(access.POD, "metadata: {labels: {wanted: db}}")
    assert access.outcome(spec, request(agreeing)) == "passes"
    assert access.outcome(spec, access.update(agreeing, "metadata: {labels: {wanted: web}}")) == "refused"
    assert access.outcome(spec, access.update(access.POD, "metadata: {labels: {other: x}}")) == "passes"


def test_an_access_policy_may_guard_a_computed_key():
    spec = "match: {kinds: [Pod]}, fields: ['object.metadata.labels[request.userInfo.username]']"
    assert access.outcome(spec, access.update(access.POD, "metadata: {labels: {dev: x}}")) == "refused"
    assert access.outcome(spec, access.update(access.POD, "metadata: {labels: {ops: x}}")) == "passes"


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        (
            "{$from: object.metadata.name}",
            "must be a whole number, but this `$from` is a string; add `$as: integer`",
        ),
        ("{$from: object.metadata.name, $as: boolean}", "is true or false"),
        ("{$from: object.metadata.name, $split: ',', $as: integer}", "is a list"),
        ("{$from: object.metadata.name, $as: int}", "is not a type"),
        ("{$from: object.metadata.labels, $times: 2}", "cannot take `object.metadata.labels`"),
        ("{$from: object.spec.priority, $times: '2'}", "must be a number"),
        ("{$from: object.metadata.name, $split: ''}", "must be the text between"),
        ("{$join: [a, b]}", "this `$join` is a string"),
        ("{$join: [a, {$from: object.metadata.labels}]}", "`$join` needs text"),
        ("{$join: [a, {$from: object.metadata.nam}]}", "did you mean `name`"),
        ("{$join: [a], $else: b, $as: integer}", "put it beside a part's `$from`"),
        ("{$from: 'object.metadata.labels[object.spec.nodeNam]'}", "did you mean `nodeName`"),
        ("{$from: 'object.metadata.labels[object.spec]'}", "cannot be a key"),
        ("{$from: 'object.metadata.labels[containers[*].name]'}", "cannot have `[*]`"),
        ("{$from: 'object.metadata.labels[item.name]'}", "`item` exists only"),
        ("{$from: 'object.metadata.labels[request.name'}", "lacks its `]`"),
        ("{$from: '" + "object[" * 2000 + "'}", "inside each other"),
    ],
    ids=lambda each: each[:50],
)
def test_mistakes_are_found_at_load(directive, message):
    with pytest.raises(InputError) as raised:
        load(policy(f"ensure: {{spec: {{activeDeadlineSeconds: {directive}}}}}"))
    assert message in str(raised.value)


@pytest.mark.parametrize("verb", ["ensure", "merge", "json"])
@pytest.mark.parametrize(
    "data",
    ["{$join: [a, b]}", "{$join: a}", "{$join: [[a]], other: b}", "{$split: ',', $times: 2, $as: json}"],
)
def test_keys_that_were_data_in_the_first_release_still_are(verb, data):
    data = value(data)
    argument = (
        [{"op": "add", "path": "/spec/out", "value": data}] if verb == "json" else {"spec": {"out": data}}
    )
    assert patched(widget({}), policy({verb: argument}, kinds=WIDGETS), lookup=FREE_FORM)["spec"] == {
        "out": data
    }


def test_a_join_is_data_only_where_the_first_release_took_it_so():
    step = """
        ensure:
          spec:
            host: {$join: [a-, {$from: object.metadata.name}]}
            old: {$join: [a-, {$from: object.metadata.name}]}
            new: {$join: [a-, {$from: object.metadata.name, $as: string}]}
    """
    written = policy(step, kinds=WIDGETS)
    result = patched(widget({}), written, lookup=FREE_FORM)
    assert result["spec"] == {"host": "a-x", "old": {"$join": ["a-", "x"]}, "new": "a-x"}
    (warning,) = find_traps(load(written, lookup=FREE_FORM), FREE_FORM)
    assert "spec.old" in str(warning)


@pytest.mark.parametrize(("pick", "result"), [("b", {"a": [1], "b": [0]}), ("c", {"a": [1], "b": [1]})])
def test_each_may_have_a_computed_key(pick, result):
    step = "{each: 'object.spec.lists[object.spec.pick]', ensure: 0}"
    obj = widget({"lists": {"a": [1], "b": [1]}})
    late = {"ensure": {"spec": {"pick": pick}}}
    assert patched(obj, policy(step, late, kinds=WIDGETS))["spec"]["lists"] == result


@pytest.mark.parametrize(("name", "outcomes"), [("excluded", []), ("other", ["failed"])])
@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("PatchPolicy", "steps: [{ensure: {spec: {hostname: a}}}]"),
        ("AccessPolicy", "message: never"),
        ("ValidationPolicy", "rules: [{require: {spec: {hostname: a}}}]"),
    ],
)
def test_a_condition_that_fails_refuses_only_what_is_not_excluded(kind, spec, name, outcomes):
    where = "[{path: request.name, operator: In, values: {$from: request.name, $as: integer}}]"
    written = value(
        policy_yaml(
            "p", f"match: {{kinds: [Pod], where: {where}}}, exclude: [{{names: [excluded]}}], {spec}", kind
        )
    )
    decision = decide(request(pod(name=name)), Snapshot(PolicySet(load(written))), LOOKUP)
    assert [each.outcome for each in decision.findings] == outcomes


def test_a_join_that_is_data_may_hold_a_copied_map():
    step = "merge: {spec: {out: {$join: [{$from: object.metadata.labels}]}}}"
    obj = widget({})
    obj["metadata"]["labels"] = {"a": "b"}
    assert patched(obj, policy(step, kinds=WIDGETS), lookup=FREE_FORM)["spec"] == {
        "out": {"$join": [{"a": "b"}]}
    }
