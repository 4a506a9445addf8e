import pytest

from tests.policy.linting.test_traps import warnings
from tests.policy.validation.judging import rules


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("forbid: {spec: {volumes: [{hostPath: {}}]}}", "volumes[0].hostPath: is empty, so it fits anything"),
        ("require: {spec: {volumes: []}}", "`{$count: 0}`"),
        ("{each: containers, where: [{path: item.tty, operator: Exists}], forbid: {}}", None),
        ("require: {spec: {containers: [{tty: false}]}}", "containers: one container that fits is enough"),
        ("{at: containers, require: [{tty: false}]}", "one container"),
        ("require: {spec: {containers: [{name: proxy, tty: false}]}}", None),
        ("forbid: {spec: {containers: [{tty: true}]}}", None),
        ("{each: containers, forbid: {args: [a, b]}}", "args: forbids only a list that has all"),
        ("{each: containers, require: {args: [a, b]}}", None),
        ("forbid: {spec: {hostname: {$optional: a}}}", "also fits an absent field"),
        ("{each: containers, forbid: {image: '*:latest'}}", "`*` is no wildcard"),
        ("{each: containers, require: {image: {$notIn: ['a/*']}}}", "`*` is no wildcard"),
        ("require: {metadata: {annotations: {a: '?*'}}}", "`*` is no wildcard"),
        ("{each: containers, forbid: {args: ['*']}}", None),
        ("{each: containers, require: {image: {$matches: a.io/*}}}", "only repeats"),
        ("{each: containers, require: {image: {$matches: a.io/.*}}}", None),
        ("require: {spec: {priority: {$min: 2, $max: 1}}}", "no value fits"),
        ("require: {metadata: {annotations: {a: {$min: '1', $max: 5m}}}}", None),
    ],
)
def test_a_rule(rule, expected):
    assert [expected in each for each in warnings(rules(rule))] == ([True] if expected else [])


def test_excluding_a_workloads_kind_from_a_policy_on_pods():
    [warning] = warnings(rules("require: {spec: {hostPID: false}}", exclude="[{kinds: [DaemonSet]}]"))
    assert warning.startswith("spec.exclude[0].kinds: this excludes nothing")
