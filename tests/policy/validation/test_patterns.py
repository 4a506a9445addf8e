import pytest

from kubegraft.policy.lookup import StaticLookup
from tests.harness import reviews
from tests.harness.objects import deployment
from tests.policy.validation.judging import broken, decided, refusal, rules
from tests.policy.writing import pod, resource, value, widget, widget_crd, with_container

# A pattern, the values that fit it, and those that do not.
UNTYPED = [
    ("a", "[a]", "[b, A, null, [a], {a: a}]"),
    ("1", "[1, 1.0]", "['1', true, 2, null]"),
    ("true", "[true]", "[1, 'true', false, null]"),
    ("false", "[false]", "[0, '', null]"),
    ("{a: 1}", "[{a: 1}, {a: 1, b: 2}]", "[{}, {a: 2}, null, a, [{a: 1}]]"),
    ("{a: {b: {$exists: false}}}", "[null, {}, {a: {}}]", "[{a: {b: 1}}, {a: 1}]"),
    ("{}", "[null, {}, {a: 1}]", "[a]"),
    ("[a, b]", "[[a, b], [b, c, a]]", "[[a], [], null, a]"),
    ("[{a: 1}, {b: 2}]", "[[{a: 1, b: 2}], [{b: 2}, {a: 1}]]", "[[{a: 1}]]"),
    ("[{a: 1, b: 2}]", "[[{}, {a: 1, b: 2}]]", "[[{a: 1}, {b: 2}]]"),
    ("[]", "[null, [], [a]]", "[a]"),
    ("{$in: [a, 1, {b: [c]}]}", "[a, 1, {b: [c]}]", "[null, true, [a], {b: [c, d]}, {b: [c], e: 1}]"),
    ("{$notIn: [a]}", "[null, b]", "[a]"),
    ("{$matches: 'a.|1'}", "[ab, 1]", '[null, abc, cab, "ab\\n", [ab]]'),
    ("{$matches: [a, b+]}", "[a, bb]", "[ab]"),
    ("{$notMatches: [a, b+]}", "[null, ab]", "[a, bb]"),
    ("{$exists: true}", "[false, 0, '', {}, []]", "[null]"),
    ("{$exists: false}", "[null]", "[false, '', {}]"),
    ("{$min: 1, $max: 2}", "[1, 1.5, '2', 1500m]", "[null, 0, 2.1, a, true, [1], 1s]"),
    ("{$max: 1Gi}", "[1024Mi, 1G, 1073741824]", "[1025Mi, 1h]"),
    ("{$min: 30s, $max: 90m}", "[30s, 1h30m, 5m, 1.5h]", "[29s, 1h31m, 91m, '0', 60, soon]"),
    ("{$optional: {$min: 1}}", "[null, 1]", "[0]"),
    ("{$not: {a: 1}}", "[null, {a: 2}]", "[{a: 1}]"),
    ("{$not: {$exists: false}}", "[1]", "[null]"),
    ("{$anyOf: [a, {$exists: false}]}", "[a, null]", "[b]"),
    ("{$allOf: [[a], [b]]}", "[[a, b]]", "[[a], null]"),
    ("{$every: {$min: 1}}", "[null, [], [1, 2]]", "[[1, 0], 1, {a: 1}]"),
    ("{$count: 0}", "[null, [], {}]", "[[a], {a: 1}, '']"),
    ("{$count: {$min: 2}}", "[[a, a], {a: 1, b: 1}]", "[null, [a], ab]"),
    ("{$entries: [{key: a, value: {$min: 1}}]}", "[{a: 1, b: 0}]", "[null, {a: 0, b: 1}, [a]]"),
    ("{$entries: {$every: {key: {$matches: a+}}}}", "[null, {aa: 1}]", "[{a: 1, b: 1}]"),
    ("{$matches: a+, $notIn: [aa]}", "[a, aaa]", "[aa, b, null]"),
    ("{$exists: true, a: {$exists: false}}", "[{}]", "[null, {a: 1}]"),
    ("{$from: object.spec.map}", "[{a: {$exists: true}}]", "[{a: 1}, {a: {$exists: true}, b: 1}, null]"),
    ("{$from: object.spec.list}", "[[a, b]]", "[[a, b, c], [b, a], a]"),
    ("{$from: object.spec.none}", "[]", "[null, a]"),
    ("{$from: object.spec.none, $else: a}", "[a]", "[null]"),
    ("{$not: {$from: object.spec.none}}", "[null, a]", "[]"),
    ("{$in: {$from: 'object.spec.list[*]'}}", "[a, b]", "[c, null]"),
    ("{$in: [c, {$from: object.spec.list}, {$from: object.spec.none}]}", "[a, c]", "[d, null]"),
    ("{$notIn: {$from: object.spec.none}}", "[null, a]", "[]"),
    ("{$anyOf: {$from: object.spec.list}}", "[a]", "[c]"),
    ("{$matches: {$from: object.spec.list}}", "[b]", "[ab]"),
    ("{$matches: {$join: ['.+', {$from: object.spec.domain}]}}", "[a.b.c]", "[a-b-c]"),
    ("{$matches: {$from: object.spec.none}}", "[]", "['', a]"),
    ("{$max: {$from: object.spec.size, $times: 2}}", "[2Gi]", "[2049Mi]"),
    ("{$min: {$from: object.spec.none}}", "[]", "[1]"),
    ("{$count: {$from: object.spec.two}}", "[[a, b]]", "[[a]]"),
    ("{$exists: {$from: object.spec.flag}}", "[a]", "[null]"),
]
SOURCES = value("{map: {a: {$exists: true}}, list: [a, b], domain: .b.c, size: 1Gi, two: 2, flag: true}")


@pytest.mark.parametrize(("pattern", "fitting", "others"), UNTYPED, ids=[row[0] for row in UNTYPED])
def test_require_and_forbid_are_opposites(pattern, fitting, others):
    for values, fits in ((fitting, True), (others, False)):
        for each in value(values):
            obj = widget(SOURCES | ({} if each is None else {"x": each}))
            assert bool(broken(obj, f"require: {{spec: {{x: {pattern}}}}}")) != fits, each
            assert bool(broken(obj, f"{{at: object.spec.x, forbid: {{$allOf: [{pattern}]}}}}")) == fits, each


@pytest.mark.parametrize(
    ("container", "pattern", "fits"),
    [
        ("resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 0.5}}", True),
        ("resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: {$in: [1, 0.5]}}}", True),
        ("resources: {limits: {cpu: 500m}}", "resources: {limits: {$entries: [{value: 0.5}]}}", True),
        ("resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: {$max: 5m}}}", False),
        ("env: [{name: a, value: 500m}]", "env: [{value: '0.5'}]", False),
        ("env: [{name: a}]", "env: [{value: ''}]", True),
        ("{}", "tty: false", True),
        ("{}", "tty: {$in: [false]}", True),
        ("{}", "securityContext: {runAsNonRoot: false}", False),
        ("{}", "securityContext: {runAsUser: 0}", False),
    ],
)
def test_values_are_compared_as_stored(container, pattern, fits):
    assert bool(broken(with_container(container), {"each": "containers", "require": value(pattern)})) != fits


def test_a_custom_kind_is_compared_by_its_own_schema():
    size = {"x-kubernetes-int-or-string": True, "pattern": "[KMGTPE]i"}
    lookup = StaticLookup(
        [widget_crd({"type": "object", "properties": {"size": size}})], assume_namespaces=True
    )
    assert not broken(widget("size: 1024Mi"), "require: {spec: {size: 1Gi}}", lookup=lookup)


def test_where_narrows_the_object_or_the_items():
    obj = pod("containers: [{name: a, image: x}, {name: b, image: z}]")
    items = "{each: containers, where: [{path: item.image, operator: In, values: [z]}], require: {tty: true}}"
    assert broken(obj, items) == "rules[0]: container b: tty must be true"
    whole = "{where: [{path: object.spec.hostPID, operator: Exists}], require: {spec: {hostIPC: true}}}"
    assert not broken(obj, whole)
    assert broken(pod("hostPID: true"), whole)


@pytest.mark.parametrize(
    ("rule", "is_broken"),
    [
        ("{at: namespace.metadata.labels, require: {team: {$exists: true}}}", True),
        ("{at: request.userInfo.groups, forbid: [system:authenticated]}", True),
        ("{at: object.metadata.namespace, require: default}", False),
        ("{at: 'containers[*].workingDir', require: {$every: {$exists: true}}}", True),
        ("{at: 'containers[*].workingDir', require: {$count: 0}}", False),
        ("{at: 'containers[0].name', require: web}", False),
        ("{at: 'containers[1].name', require: web}", True),
        ("{each: containers, at: item.image, require: {$matches: nginx.*}}", False),
        ("{each: request.userInfo.groups, forbid: admins}", False),
        ("{each: object.spec.hostAliases, require: {ip: a}}", False),
    ],
)
def test_the_subject(rule, is_broken):
    assert bool(broken(pod(), rule)) == is_broken


def test_every_host_has_a_certificate():
    ingress = resource(
        "networking.k8s.io/v1", "Ingress", "spec: {rules: [{host: a}, {host: c}], tls: [{hosts: [a, b]}]}"
    )
    rule = "{each: object.spec.rules, require: {host: {$in: {$from: 'object.spec.tls[*].hosts[*]'}}}}"
    assert broken(ingress, rule) == "rules[0]: spec.rules[1]: host must be one of object.spec.tls[*].hosts[*]"


HELPERS = """
    containers: [{name: web, image: a, livenessProbe: {exec: {}}, resources: {limits: {cpu: 1}}}]
    initContainers: [{name: setup, image: a, resources: {limits: {cpu: 1}}}]
    ephemeralContainers: [{name: debug, image: a, resources: {}}]"""


@pytest.mark.parametrize(
    "rule",
    [
        "{each: containers, require: {livenessProbe: {$exists: true}, resources: {limits: {cpu: 1}}}}",
        "{each: containers, require: {$anyOf: [{livenessProbe: {$exists: true}}, {image: b}]}}",
        "{each: containers, forbid: {livenessProbe: {$exists: false}}}",
        "{each: containers, require: {$not: {resources: {limits: {$exists: false}}}}}",
        "{each: containers, at: item.livenessProbe, require: {$exists: true}}",
        "{each: containers, where: [{path: item.livenessProbe, operator: DoesNotExist}], forbid: {}}",
        "{each: object.spec.initContainers, require: {livenessProbe: {$exists: true}}}",
        "{at: containers, require: {$every: {livenessProbe: {$exists: true}}}}",
        "{at: 'containers[*].livenessProbe', require: {$every: {$exists: true}}}",
        "require: {spec: {initContainers: {$every: {livenessProbe: {$exists: true}}}}}",
    ],
)
def test_nothing_is_required_that_kubernetes_forbids(rule):
    obj = pod(HELPERS)
    assert not broken(obj, rule)
    obj["spec"]["initContainers"].append({"name": "sidecar", "image": "a", "restartPolicy": "Always"})
    assert "sidecar" in (said := broken(obj, rule))
    assert "setup" not in said


def test_the_rest_of_the_pattern_still_holds_there():
    said = broken(pod(HELPERS), "{each: containers, require: {livenessProbe: {$exists: true}, image: b}}")
    assert said == "rules[0]: containers web, setup, debug: image must be b"


def test_a_rule_passes_over_what_one_of_its_kinds_cannot_have():
    both = rules(
        "require: {spec: {replicas: {$min: 2}}, metadata: {labels: {a: b}}}", kinds=["Deployment", "Secret"]
    )
    assert refusal(resource("v1", "Secret"), both) == "rules[0]: metadata.labels.a must be b"
    assert "spec.replicas" in refusal(deployment(), both)
    anything = rules(
        "{at: containers, require: [{name: a}]}", "{at: object.spec.type, require: a}", kinds=["*"]
    )
    assert not refusal(resource("v1", "ConfigMap"), anything)
    assert refusal(resource("v1", "Service", "spec: {}"), anything) == "rules[1]: spec.type must be a"


@pytest.mark.parametrize("kind", ["HorizontalPodAutoscaler", "autoscaling/v2/HorizontalPodAutoscaler"])
def test_another_version_is_judged_by_the_fields_that_it_has(kind):
    older = resource("autoscaling/v1", "HorizontalPodAutoscaler", "spec: {maxReplicas: 9}")
    both = rules("require: {spec: {maxReplicas: 5, behavior: {$exists: true}}}", kinds=[kind])
    assert refusal(older, both) == "rules[0]: spec.maxReplicas must be 5"


def test_containers_are_found_in_a_custom_workload():
    rollout = widget("template: {spec: {containers: [{name: a, volumeMounts: [{name: b}]}]}}")
    assert broken(rollout, "{each: containers, forbid: {volumeMounts: [{readOnly: false}]}}")


@pytest.mark.parametrize("operand", ["$max", "$matches", "$exists"])
def test_an_error_is_a_refusal_that_shows_no_value(operand):
    rule = (
        f"require: {{metadata: {{labels: {{b: {{{operand}: {{$from: object.metadata.annotations.a}}}}}}}}}}"
    )
    decision = decided(reviews.request(pod(annotations={"a": "s3cr3t("})), rules(rule))
    assert decision.code == 403
    assert decision.message.startswith(
        'ValidationPolicy "p" failed on Pod "web":\n  rules[0]: `object.metadata'
    )
    assert "s3cr3t" not in decision.message
    assert decided(reviews.request(pod(annotations={"a": "("})), rules(rule, mode="Audit")).allowed
