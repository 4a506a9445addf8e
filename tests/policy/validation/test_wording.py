"""People and their scripts read these words, so they change only on purpose."""

import pytest

from tests.harness import reviews
from tests.policy.validation.judging import broken, decided, refusal, rules
from tests.policy.writing import pod, resource

SECRET = "s3cr3t"
POD = pod(
    f"""
    hostname: {SECRET}
    tolerations: [{{key: {SECRET}, operator: Exists}}]
    volumes: [{{name: logs, hostPath: {{path: /{SECRET}}}}}, {{name: data, hostPath: {{path: /{SECRET}}}}}]
    containers:
      - name: web
        image: {SECRET}
        args: [{SECRET}]
        env: [{{name: A, value: {SECRET}}}, {{name: B, value: {SECRET}}}]
        volumeMounts: [{{name: logs, mountPath: /{SECRET}}}]
      - {{name: cache, image: {SECRET}, tty: true}}""",
    labels={"example.com/a": SECRET},
)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("require: {spec: {hostname: a}}", "spec.hostname must be a"),
        ("require: {spec: {hostname: {$in: [a, '']}}}", 'spec.hostname must be one of a, ""'),
        ("require: {spec: {hostname: {$notMatches: s.*}}}", "spec.hostname must not match s.*"),
        ("require: {spec: {subdomain: {$exists: true}}}", "spec.subdomain must be set"),
        ("require: {spec: {hostname: {$exists: false}}}", "spec.hostname must not be set"),
        ("forbid: {spec: {subdomain: {$exists: false}}}", "spec.subdomain must be set"),
        (
            "require: {spec: {priority: {$min: 1, $max: 5}}}",
            "spec.priority must be set, and at least 1 and at most 5",
        ),
        ("require: {spec: {priority: {$optional: {$min: 1}}}}", "spec.priority must be at least 1"),
        ("require: {spec: {containers: {$count: 1}}}", "the size of spec.containers must be 1"),
        (
            "require: {spec: {subdomain: {$from: object.spec.hostname}}}",
            "spec.subdomain must equal object.spec.hostname",
        ),
        ("require: {spec: {hostname: a, subdomain: b}}", "spec.hostname must be a; spec.subdomain must be b"),
        (
            "require: {spec: {$anyOf: [{hostname: a, subdomain: b}, {hostPID: true}]}}",
            "spec: either hostname must be a and subdomain must be b, or hostPID must be true",
        ),
        (
            "require: {spec: {tolerations: [{key: a, value: {$notIn: [b, c]}}]}}",
            "spec.tolerations must have an item where key is a and value is not one of b, c",
        ),
        (
            "forbid: {spec: {tolerations: [{key: {$matches: s.*}}]}}",
            "spec.tolerations[0].key must not match s.*",
        ),
        (
            "forbid: {spec: {volumes: [{hostPath: {$exists: true}}]}}",
            "spec.volumes[logs].hostPath must not be set; spec.volumes[data].hostPath must not be set",
        ),
        (
            "require: {metadata: {labels: {$entries: {$every: {value: a}}}}}",
            "metadata.labels[example.com/a].value must be a",
        ),
        ("require: {metadata: {labels: {example.com/a: a}}}", "metadata.labels['example.com/a'] must be a"),
        ("{each: containers, require: {args: [a]}}", "containers web, cache: args must include a"),
        (
            "{each: containers, require: {image: a, tty: false}}",
            "containers web, cache: image must be a; container cache: tty must be false",
        ),
        ("{each: 'containers[*].env', require: {value: a}}", "container web: env A, B: value must be a"),
        ("{each: 'containers[*].args', require: a}", "container web: args[0] must be a"),
        (
            "{each: object.spec.volumes, forbid: {hostPath: {$exists: true}}}",
            "spec.volumes logs, data: hostPath must not be set",
        ),
        (
            "{each: containers, where: [{path: item.tty, operator: Exists}], forbid: {}}",
            "container cache is not allowed",
        ),
        ("forbid: {}", "this is not allowed"),
        ("{at: namespace.metadata.labels.a, require: b}", "namespace.metadata.labels.a must be b"),
        (
            "{at: 'object.metadata.labels[object.spec.hostname]', require: b}",
            "metadata.labels[object.spec.hostname] must be b",
        ),
        (
            "{each: object.spec.volumes, where: [{path: item.hostPath, operator: Exists}], at: containers, "
            "forbid: [{volumeMounts: [{name: {$from: item.name}, readOnly: false}]}]}",
            "spec.volumes logs: spec.containers[web].volumeMounts[logs]: "
            "either name must not equal item.name, or readOnly must not be false",
        ),
    ],
)
def test_a_violation_says_where_and_what_but_no_value(rule, said):
    assert broken(POD, rule) == f"rules[0]: {said}"


def test_long_lists_are_cut():
    obj = pod({"containers": [{"name": f"c{number}", "image": "a"} for number in range(25)]})
    assert broken(obj, "{each: containers, require: {tty: true}}").endswith(
        "c8, c9 and 15 more: tty must be true"
    )
    said = broken(obj, "require: {spec: {containers: {$every: {tty: true}}}}")
    assert said.endswith("spec.containers[c9].tty must be true; and 15 more")


def test_a_name_cannot_start_a_line_of_its_own():
    obj = resource("example.com/v1", "Widget", {"items": [{"name": "a\n  b: c"}]})
    assert "\n" not in broken(obj, "{each: object.items, require: {x: 1}}")


def test_every_policy_speaks_at_once():
    policies = [rules("require: {spec: {hostPID: true}}", name=name) for name in "ba"]
    assert decided(reviews.request(pod()), *policies).message.splitlines() == [
        'ValidationPolicy "a" refuses Pod "web":',
        "  rules[0]: spec.hostPID must be true",
        'ValidationPolicy "b" refuses Pod "web":',
        "  rules[0]: spec.hostPID must be true",
    ]


def test_warn_gives_a_warning_for_each_rule_and_audit_none():
    written = [
        "{name: a, require: {spec: {hostPID: true}}, message: Ask.}",
        "require: {spec: {hostIPC: true}}",
    ]
    assert decided(reviews.request(pod()), rules(*written, mode="Warn")).warnings == [
        'ValidationPolicy "p" would refuse Pod "web": a: spec.hostPID must be true. Ask.',
        'ValidationPolicy "p" would refuse Pod "web": rules[1]: spec.hostIPC must be true',
    ]
    audited = decided(reviews.request(pod()), rules(*written, mode="Audit"))
    assert (audited.allowed, audited.warnings, audited.findings[0].outcome) == (True, [], "refused")
    assert not refusal(pod(), rules(*written, match="namespaces: [other]"))
