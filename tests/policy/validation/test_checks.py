import json

import pytest

from kubegraft.core.errors import InputError
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.loading import problems_in
from tests.policy.validation.judging import rules
from tests.policy.writing import LOOKUP, load


def errors(*written, **options):
    with pytest.raises(InputError) as raised:
        load(rules(*written, **options))
    return [f"{each.field.removeprefix('spec.')}: {each.message}" for each in raised.value.problems]


@pytest.mark.parametrize(
    ("rule", "where", "what"),
    [
        ("name: a", "", "has no verb"),
        ("{require: {}, forbid: {}}", "", "has both"),
        ("requires: {}", ".requires", "did you mean `require`?"),
        ("require: {spec: {hostNetwrk: true}}", ".require.spec.hostNetwrk", "did you mean `hostNetwork`?"),
        ("require: {hostPID: true}", ".require.hostPID", "did you mean `spec.hostPID`?"),
        ("require: {spec: {hostPID: 'true'}}", ".require.spec.hostPID", "without quotes"),
        ("require: {spec: {hostPID: }}", ".require.spec.hostPID", "is empty"),
        ("require: {spec: {hostPID: {$delete: true}}}", ".require.spec.hostPID.$delete", "`$exists: false`"),
        ("require: {spec: {containers: {name: a}}}", ".require.spec.containers", "`{$every: PATTERN}`"),
        ("require: {spec: {hostname: [a]}}", ".require.spec.hostname", "tests a list, but this is a string"),
        ("require: {spec: {hostname: {$every: a}}}", ".require.spec.hostname.$every", "tests a list"),
        ("require: {spec: {hostname: {$count: 1}}}", ".require.spec.hostname.$count", "a list or a map"),
        ("require: {spec: {volumes: {$count: a}}}", ".require.spec.volumes.$count", "whole number"),
        ("require: {spec: {hostname: {$notin: [a]}}}", ".require.spec.hostname.$notin", "`$notIn`?"),
        ("require: {spec: {priority: {$gt: 1}}}", ".require.spec.priority.$gt", "`$min`?"),
        ("require: {spec: {priority: {$max: much}}}", ".require.spec.priority.$max", "must be a number"),
        ("require: {spec: {priority: {$max: 5m}}}", ".require.spec.priority.$max", "without a unit"),
        ("require: {spec: {hostPID: {$max: 1}}}", ".require.spec.hostPID", "tests a number"),
        ("require: {spec: {hostname: {$in: a}}}", ".require.spec.hostname.$in", "must be a list"),
        ("require: {spec: {hostname: {$in: [1]}}}", ".require.spec.hostname.$in[0]", "put it in quotes"),
        ("require: {spec: {os: {$in: [{$not: a}]}}}", ".require.spec.os.$in[0].$not", "use `$anyOf`"),
        ("require: {spec: {hostname: {$matches: '*a'}}}", ".require.spec.hostname.$matches", "RE2"),
        ("require: {spec: {hostname: {$exists: 'yes'}}}", ".require.spec.hostname.$exists", "true or false"),
        ("require: {spec: {hostname: {$else: a}}}", ".require.spec.hostname.$else", "needs a `$from`"),
        ("require: {spec: {hostname: {$from: item.a}}}", ".require.spec.hostname.$from", "`each`"),
        ("require: {spec: {priority: {$from: request.name}}}", ".require.spec.priority", "`$as: integer`"),
        ("require: {$anyOf: [{spec: {hostPid: true}}]}", ".require.$anyOf[0].spec.hostPid", "`hostPID`?"),
        (
            "require: {metadata: {labels: {$entries: [{kye: a}]}}}",
            ".require.metadata.labels.$entries[0].kye",
            "use one of key, value",
        ),
        ("{each: containers, require: {imag: a}}", ".require.imag", "did you mean `image`?"),
        ("{each: containers, require: {args: {$in: [a]}}}", ".require.args.$in[0]", "`[PATTERN]`"),
        ("{each: containers, require: {args: {$matches: a}}}", ".require.args.$matches", "`[PATTERN]`"),
        ("{each: object.spec.volume, require: {}}", ".each", "did you mean `volumes`?"),
        ("{each: object.metadata.labels, require: {}}", ".each", "`$entries`"),
        ("{at: object.spek, require: {}}", ".at", "did you mean `spec`?"),
        ("{at: item, require: {}}", ".at", "`each`"),
        ("{at: 'containers[*].image', require: a}", ".require", "`{$every: PATTERN}`"),
        ("forbid: {spec: {hostNetwork: true, hostPID: true}}", ".forbid.spec", "`$anyOf`"),
        ("{each: containers, forbid: {tty: true, stdin: true, $exists: true}}", ".forbid", "`$allOf`"),
    ],
)
def test_a_mistake_is_named_where_it_stands(rule, where, what):
    [error] = errors(rule)
    assert error.startswith(f"rules[0]{where}: ")
    assert what in error


def test_all_mistakes_are_reported_at_once():
    assert len(errors("require: {a: 1, b: 1}", "{name: a, require: {}}", "{name: a, forbid: {c: 1}}")) == 4


def test_each_field_must_be_in_one_of_the_kinds():
    kinds = ["Deployment", "CronJob"]
    assert load(rules("require: {spec: {$anyOf: [{replicas: 1}, {suspend: true}]}}", kinds=kinds))
    assert "did you mean `suspend`?" in errors("require: {spec: {suspnd: true}}", kinds=kinds)[0]


@pytest.mark.parametrize(
    "pattern",
    [
        "{spec: {$allOf: [{hostPID: true, hostIPC: true}]}}",
        "{spec: {$anyOf: [{hostPID: true}, {hostIPC: true}]}}",
        "{spec: {containers: [{tty: true, stdin: true}]}}",
    ],
)
def test_several_fields_may_be_forbidden_where_that_is_clear(pattern):
    assert load(rules(f"forbid: {pattern}"))


def test_a_null_that_kubectl_apply_dropped_is_an_error():
    stored, written = (rules(f"require: {{spec: {{{more}hostPID: false}}}}") for more in ("", "os: null, "))
    stored["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(written)}
    assert [each.field for each in problems_in(stored, LOOKUP)] == ["spec.rules[0].require.spec.os"]
