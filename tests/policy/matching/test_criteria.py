"""`match`, `exclude`, paths and conditions, and the index in front of them."""

import msgspec
import pytest

from kubegraft.kube.request import GroupVersionKind
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.index import Index
from kubegraft.policy.lookup import LookupFailed, StaticLookup
from tests.harness.reviews import request
from tests.policy.writing import load, pod, policy, resource, widget

STEP = "ensure: {metadata: {labels: {a: b}}}"
SHOP = resource("v1", "Namespace", name="shop", labels={"env": "prod"})
WEB = pod(namespace="shop", labels={"app": "web"})
LOOKUP = StaticLookup([SHOP, WEB], assume_namespaces=False)
EXEC = msgspec.structs.replace(
    request(WEB, operation="CONNECT", subresource="exec"),
    kind=GroupVersionKind(version="v1", kind="PodExecOptions"),
    object={"command": ["sh"]},
)
REQUESTS = {
    "pod": request(WEB, user="ann", groups=["team:sales"]),
    "update": request(WEB, old=WEB),
    "delete": request(WEB, operation="DELETE"),
    "status": request(WEB, old=WEB, subresource="status"),
    "debug": request(WEB, old=WEB, subresource="ephemeralcontainers"),
    "exec": EXEC,
    "generated": request(pod(None, name=None, generateName="web-"), namespace="shop"),
    "namespace": request(SHOP),
    "node": request(resource("v1", "Node", name="shop", labels={"env": "prod"})),
    "deployment": request(resource("apps/v1", "Deployment", namespace="shop")),
    "lookalike": request(resource("example.com/v1", "Deployment", namespace="shop")),
}
PODS = "pod update debug generated"
NAMESPACED = f"{PODS} namespace deployment lookalike"


def matches(compiled, sent):
    context = EvalContext(sent, LOOKUP)
    verdict = compiled.match.selects(context.target) and compiled.match.matches(context)
    assert (compiled.match.why_not(context) is None) == verdict
    return verdict


@pytest.mark.parametrize(
    ("match", "exclude", "expected"),
    [
        ("kinds: [Pod]", "[]", PODS),
        ("kinds: [v1/Pod]", "[]", PODS),
        ("kinds: [Deployment]", "[]", "deployment"),
        ("kinds: [apps/v1/Deployment, Node]", "[]", "deployment node"),
        ("kinds: [example.com/Deployment]", "[]", "lookalike"),
        ("kinds: [example.com/v2/Deployment]", "[]", ""),
        ("kinds: ['apps/*']", "[]", "deployment"),
        ("operations: [CREATE]", "[]", "pod generated namespace node deployment lookalike"),
        ("operations: [DELETE]", "[]", "delete"),
        ("{kinds: [Pod], subresources: [exec, status]}", "[]", "exec status"),
        ("{subresources: ['*'], objectSelector: {matchLabels: {app: web}}}", "[]", "exec status debug"),
        ("namespaces: ['*']", "[]", NAMESPACED),
        ("namespaces: [other, 's*o*p']", "[]", NAMESPACED),
        ("namespaces: ['sh?p', 'shop*p', sho]", "[]", ""),
        ("names: [web-]", "[]", "generated"),
        ("names: ['web*']", "[]", PODS),
        ("namespaceSelector: {}", "[]", NAMESPACED),
        (
            "namespaceSelector: {matchLabels: {env: prod, kubernetes.io/metadata.name: shop}}",
            "[]",
            NAMESPACED,
        ),
        (
            "namespaceSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [a]}]}",
            "[]",
            NAMESPACED,
        ),
        ("objectSelector: {matchExpressions: [{key: env, operator: Exists}]}", "[]", "namespace node"),
        (
            "{kinds: [Pod], objectSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}}",
            "[]",
            "generated",
        ),
        ("{users: [ann], groups: ['team:*']}", "[]", "pod"),
        ("{users: [ann], groups: [ops]}", "[]", ""),
        ("kinds: [Pod]", "[{users: [ann]}, {names: [web-]}]", "update debug"),
        ("kinds: [Pod]", "[{users: [ann], names: [web-]}]", PODS),
        ("{}", "[{kinds: [Pod]}, {namespaces: [shop], operations: [CREATE]}]", "node"),
    ],
)
def test_which_requests_match(match, exclude, expected):
    [compiled] = load(policy(STEP, kinds=["*"], match=match, exclude=exclude))
    assert {name for name, sent in REQUESTS.items() if matches(compiled, sent)} == set(expected.split())


SPEC = """
{text: web, lines: "a\\nb", number: 3, flag: true, memory: 1Gi, nothing: null, empty: [], map: {a.b/c: x},
 list: [a, b], items: [{k: a}, {}], containers: [{name: a}], ephemeralContainers: [{name: e}]}
"""


@pytest.mark.parametrize(
    ("path", "operator", "values", "holds"),
    [
        (".text", "In", ["x", "web"], True),
        (".number", "In", ["3"], True),
        (".flag", "In", [True], True),
        (".flag", "In", [1], False),
        (".map['a.b/c']", "In", ["x"], True),
        (".map[*]", "In", ["x"], True),
        (".list[1]", "In", ["b"], True),
        (".list[2]", "Exists", [], False),
        (".text", "Matches", ["e"], False),
        (".text", "Matches", ["x", "w.*"], True),
        (".lines", "Matches", ["a"], False),
        (".memory", "Gt", ["1G"], True),
        (".memory", "Lt", ["1024Mi"], False),
        (".number", "Lt", [10], True),
        (".text", "Gt", [0], False),
        (".empty", "Exists", [], True),
        (".list", "In", ["b"], True),
        (".list", "NotIn", ["b"], False),
        (".list[*]", "NotIn", ["b"], True),
        (".empty", "NotIn", ["b"], True),
        (".empty[*]", "NotIn", ["b"], False),
        (".absent[*].k", "DoesNotExist", [], False),
        (".items[*].k", "DoesNotExist", [], True),
        ("containers[*].name", "In", ["e"], True),
        ("namespace.metadata.labels.env", "In", ["prod"], True),
        ("request.userInfo.groups", "In", ["system:authenticated"], True),
        ("request.dryRun", "In", [False], True),
        ("oldObject", "Exists", [], False),
        *(
            (path, operator, values, "Not" in operator)
            for path in (".absent", ".nothing", ".text.deeper")
            for operators, values in (("Exists DoesNotExist", []), ("In NotIn Matches NotMatches Gt Lt", [1]))
            for operator in operators.split()
        ),
    ],
)
def test_a_condition(path, operator, values, holds):
    condition = {
        "path": f"object.spec{path}" if path[0] == "." else path,
        "operator": operator,
        "values": values,
    }
    [compiled] = load(policy(STEP, kinds=["example.com/Widget"], match={"where": [condition]}))
    assert matches(compiled, request(widget(SPEC), namespace="shop")) == holds


@pytest.mark.parametrize(
    ("match", "matching"),
    [
        ("namespaces: [X]", "shop"),
        ("namespaces: ['X*']", "sh"),
        ("names: ['*X']", "eb"),
        ("users: ['X*']", "ann"),
        ("groups: ['team:X']", "sales"),
        ("{namespaces: [shop], objectSelector: {matchLabels: {app: X}}}", "web"),
        ("objectSelector: {matchExpressions: [{key: X, operator: Exists}]}", "app"),
        ("namespaceSelector: {matchLabels: {env: X}}", "prod"),
        ("where: [{path: 'containers[*].name', operator: In, values: [X]}]", "web"),
        ("where: [{path: namespace.metadata.labels.env, operator: In, values: [X]}]", "prod"),
    ],
)
def test_the_index_passes_over_policies_for_others(match, matching):
    words = [matching, *(f"other{number}" for number in range(20))]
    index = Index(load(*(policy(STEP, name=word, match=match.replace("X", word)) for word in words)))
    assert [each.name for each in index.candidates(EvalContext(REQUESTS["pod"], LOOKUP))] == [matching]


def test_a_server_with_no_cluster_says_how_to_get_one():
    with pytest.raises(LookupFailed, match="--kubeconfig or --in-cluster"):
        LOOKUP.namespace("unknown")
