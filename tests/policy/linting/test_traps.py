import pytest

from kubegraft.policy.linting.traps import find_traps
from tests.policy.writing import LOOKUP, load, policy

TERMS = "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}"
NO_TOLERATIONS = "[{path: object.spec.tolerations, operator: DoesNotExist}]"


def warnings(*policies):
    return [f"{each.field}: {each.message}" for each in find_traps(load(*policies), LOOKUP)]


@pytest.mark.parametrize(
    ("kind", "step", "expected"),
    [
        ("Pod", "{each: containers, default: {imagePullPolicy: Always}}", "imagePullPolicy: the API server"),
        ("Pod", "default: {spec: {enableServiceLinks: false}}", "enableServiceLinks: the API server"),
        ("Pod", "default: {spec: {tolerations: [{key: a}]}}", "tolerations: the API server"),
        ("Job", "default: {spec: {backoffLimit: 1}}", "backoffLimit: the API server"),
        ("Deployment", "default: {spec: {template: {spec: {dnsPolicy: None}}}}", "dnsPolicy: the API server"),
        ("Deployment", "default: {spec: {template: {spec: {tolerations: [{key: a}]}}}}", None),
        ("Pod", "default: {spec: {securityContext: {fsGroup: 1}}}", None),
        ("a.io/W", "{each: containers, ensure: {volumeMounts: [{name: a, mountPath: {b: c}}]}}", None),
        ("Pod", "default: {spec: {containers: [{name: new, imagePullPolicy: Always}]}}", None),
        ("Pod", "default: {spec: {hostname: {$delete: true}}}", "hostname: `default` never deletes"),
        ("Pod", "strategic: {spec: {tolerations: [{key: a}]}}", "tolerations: this replaces the whole list"),
        ("Pod", "{each: containers, strategic: {envFrom: [{prefix: a}]}}", "envFrom: this replaces"),
        ("Pod", "merge: {spec: {volumes: [{name: a}]}}", "volumes: this replaces"),
        ("Pod", "json: [{op: add, path: /spec/tolerations, value: []}]", "json[0].path: this replaces"),
        ("Pod", "json: [{op: add, path: /metadata/labels, value: {a: b}}]", "the whole map"),
        ("Pod", "json: [{op: add, path: /spec/tolerations/-, value: {key: a}}]", None),
        ("Pod", "strategic: {spec: {volumes: [{name: a}]}}", None),
        ("Pod", "{each: containers, merge: {args: [a]}}", None),
        ("Pod", f"{{where: {NO_TOLERATIONS}, merge: {{spec: {{tolerations: [{{key: a}}]}}}}}}", None),
        ("Pod", f"ensure: {{spec: {{affinity: {{{TERMS}}}}}}}", None),
        ("Pod", "ensure: {spec: {serviceAccountName: a}}", None),
        ("Pod", "json: [{op: add, path: /spec/serviceAccountName, value: a}]", "the Pod already"),
        ("Job", "ensure: {spec: {template: {spec: {serviceAccountName: a}}}}", None),
        ("Pod", "merge: {metadata: {labels: {a: null}}}", "labels.a: client-side"),
        ("Pod", "merge: {metadata: {labels: {a: {$delete: true}}}}", None),
        ("Pod", "ensure: {metadata: {labels: {a b: c}}}", "refuses every object with this label"),
        ("Pod", "ensure: {metadata: {annotations: {a~1b: c, Acme.test/a: c}}}", "with this annotation"),
        ("Pod", "json: [{op: add, path: /metadata/labels/a~01b, value: c}]", "json[0].path: the API server"),
        ("Pod", "ensure: {metadata: {labels: {a b: {$delete: true}}}}", None),
        ("Pod", "strategic: {metadata: {labels: {$patch: replace, a: b}}}", None),
        ("Pod", "{each: containers, ensure: {resources: {limits: {memroy: 1}}}}", "memroy: the API server"),
        ("Pod", "{each: containers, ensure: {resources: {limits: {nvidia.com/gpu: 1}}}}", None),
        ("PersistentVolumeClaim", "ensure: {spec: {resources: {requests: {storage: 1Gi}}}}", None),
        ("Pod", "ensure: {spec: {containers: [{name: '*', tty: true}]}}", "use `each: containers`"),
        ("*", "{each: containers, default: {imagePullPolicy: Always}}", "imagePullPolicy: the API server"),
        ("Pod", "images: [{from: docker.io, to: m.test}]", None),
        ("Pod", "{each: 'containers[*].args', default: a}", None),
    ],
)
def test_a_step(kind, step, expected):
    found = warnings(policy(step, kinds=[kind]))
    assert [expected in each for each in found] == ([True] if expected else [])


def team(name):
    return f"ensure: {{metadata: {{labels: {{team: {name}}}}}}}"


def test_an_empty_exclusion_and_a_delete():
    found = warnings(policy(team("a"), match="operations: [DELETE]", exclude="[{}]"))
    assert [each.partition(":")[0] for each in found] == ["spec.exclude[0]", "spec.match.operations"]


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("operations: [CONNECT]", "operations: a CONNECT is always to a subresource"),
        ("{subresources: [exec], operations: [CREATE]}", "subresources[0]: reaches admission as CONNECT"),
        ("{subresources: [eviction], operations: [UPDATE]}", "subresources[0]: reaches admission as CREATE"),
        ("{subresources: [exec, status], operations: [CONNECT, UPDATE]}", None),
        ("subresources: [exec]", None),
        ("namespaces: [shop, team-.*]", "namespaces[1]: no namespace can have this name"),
        ("namespaces: [team-*]", None),
    ],
)
def test_a_match_that_no_request_can_meet(match, expected):
    found = warnings(policy("ensure: {}", match=match))
    assert [expected in each for each in found] == ([True] if expected else [])


def labelled(text):
    return {"match": f"objectSelector: {text}"}


@pytest.mark.parametrize(
    ("first", "second", "disagree"),
    [
        ({}, {}, True),
        ({"kinds": ["*"]}, {"match": "namespaces: [a]"}, True),
        ({"match": "namespaces: [shop-*]"}, {"match": "namespaces: [shop-eu]"}, True),
        ({"match": "namespaces: [shop-*]"}, {"match": "namespaces: ['*-eu']"}, True),
        ({"match": "namespaces: [shop-*]"}, {"match": "namespaces: [bank-*]"}, False),
        ({"match": "namespaces: [a]"}, {"match": "namespaces: [b]"}, False),
        ({"match": "namespaces: [a]"}, {"exclude": "[{namespaces: [a]}]"}, False),
        ({"kinds": ["Job"]}, {}, False),
        ({"priority": -1}, {}, False),
        (labelled("{matchLabels: {k: a}}"), labelled("{matchLabels: {l: b}}"), True),
        (labelled("{matchLabels: {k: a}}"), labelled("{matchLabels: {k: b}}"), False),
        (
            labelled("{matchLabels: {k: a}}"),
            labelled("{matchExpressions: [{key: k, operator: DoesNotExist}]}"),
            False,
        ),
    ],
)
def test_two_policies_disagree_if_one_request_can_match_both(first, second, disagree):
    found = warnings(policy(team("a"), name="a", **first), policy(team("b"), name="b", **second))
    assert ["labels.team: a (policy.yaml) gives this another value" in each for each in found] == [
        True
    ] * disagree


@pytest.mark.parametrize(
    ("step", "one", "other", "disagree"),
    [
        ("{each: containers, ensure: {env: [{name: K, value: X}]}}", "a", "b", True),
        ("{each: containers, ensure: {env: [{name: X, value: X}]}}", "a", "b", False),
        ("{each: containers, default: {resources: {limits: {cpu: X}}}}", "1", "2", True),
        ("{each: containers, default: {resources: {limits: {cpu: X}}}}", "0.5", "500m", False),
        ("images: [{from: docker.io, to: X}]", "a.test", "b.test", True),
        ("ensure: {spec: {tolerations: [{key: X}]}}", "a", "b", False),
    ],
)
def test_what_counts_as_another_value(step, one, other, disagree):
    found = warnings(policy(step.replace("X", one), name="a"), policy(step.replace("X", other), name="b"))
    assert len(found) == disagree
