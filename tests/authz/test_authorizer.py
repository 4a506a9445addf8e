import pytest

from kubegraft.authz.abac import parse_abac
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Mode, Outcome
from kubegraft.kube.request import UserInfo
from tests.harness.objects import pod
from tests.harness.reviews import request

DENY = AuthorizationMode.ALWAYS_DENY
POLICY = b'{"user": "ann", "namespace": "shop"}\n{"group": "audit", "readonly": true}'
ABAC = Authorizer(mode=AuthorizationMode.ABAC, abac=parse_abac(POLICY, "policy"))
READ_PODS = {"resourceAttributes": {"verb": "list", "namespace": "shop", "resource": "pods"}}


def access_review(version="v1", **spec):
    return {"apiVersion": f"authorization.k8s.io/{version}", "kind": "SubjectAccessReview", "spec": spec}


@pytest.mark.parametrize("authorizer", [Authorizer(), Authorizer(mode=AuthorizationMode.ALWAYS_ALLOW), ABAC])
def test_what_the_mode_allows_passes(authorizer):
    assert authorizer.review(request(pod(), user="ann", namespace="shop")) is None


def test_a_refusal_names_the_user_verb_resource_and_namespace():
    finding = ABAC.review(request(pod(), user="ann", namespace="bank"))
    assert (finding.outcome, finding.mode) == (Outcome.REFUSED, Mode.ENFORCE)
    assert finding.message == (
        'User "ann" cannot create resource "pods" in API group "" in the namespace "bank": '
        "no line of the ABAC policy allows it."
    )


def test_abac_with_no_file_refuses():
    assert Authorizer(mode=AuthorizationMode.ABAC).review(request(pod())).outcome == Outcome.REFUSED


def test_a_connection_is_never_a_read():
    exec_ = request(pod(), operation="CONNECT", subresource="exec", groups=["audit"])
    assert 'cannot create resource "pods/exec"' in ABAC.review(exec_).message


@pytest.mark.parametrize("enforcement", [Mode.WARN, Mode.AUDIT])
def test_a_trial_reports_what_it_would_refuse(enforcement):
    finding = Authorizer(mode=DENY, enforcement=enforcement).review(request(pod()))
    assert (finding.mode, finding.outcome) == (enforcement, Outcome.REFUSED)
    assert finding.message.endswith("Everything is forbidden.")


@pytest.mark.parametrize(
    ("user", "group", "namespace", "exempt"),
    [
        ("system:kube-scheduler", "x", "shop", True),
        ("root", "kubeadm:cluster-admins", "shop", True),
        ("system:node:a", "system:nodes", "shop", True),
        ("system:serviceaccount:kube-system:dns", "system:serviceaccounts:kube-system", "shop", True),
        ("robot", "x", "shop", True),
        ("ann", "oncall", "shop", True),
        ("ann", "x", "kubegraft", True),
        ("ann", "x", "kube-system", False),
        ("oncall", "robot", "shop", False),
        ("system:masters", "system:kube-scheduler", "shop", False),
        ("system:serviceaccount:shop:ci", "system:serviceaccounts", "shop", False),
    ],
)
def test_exemption_is_by_identity_or_our_own_namespace(user, group, namespace, exempt):
    authorizer = Authorizer(
        mode=DENY, exempt_users={"robot"}, exempt_groups={"oncall"}, own_namespace="kubegraft"
    )
    assert (
        authorizer.review(request(pod(), user=user, groups=[group], namespace=namespace)) is None
    ) == exempt


def test_having_no_namespace_of_our_own_does_not_exempt_the_cluster_scope():
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}
    assert "at the cluster scope" in Authorizer(mode=DENY).review(request(node, namespace="")).message


@pytest.mark.parametrize(
    ("authorizer", "review", "allowed"),
    [
        (ABAC, access_review(user="ann", **READ_PODS), True),
        (ABAC, access_review(groups=["audit"], **READ_PODS), True),
        (ABAC, access_review("v1beta1", group=["audit"], **READ_PODS), True),
        (ABAC, access_review(user="bob", groups=None, **READ_PODS), False),
        (ABAC, access_review(user="root", groups=["system:masters"], **READ_PODS), False),
        (Authorizer(), access_review(user="ann", **READ_PODS), False),
        (Authorizer(mode=AuthorizationMode.ALWAYS_ALLOW), access_review(user="ann", **READ_PODS), True),
        (Authorizer(mode=DENY, own_namespace="shop"), access_review(user="ann", **READ_PODS), False),
        (Authorizer(mode=DENY, enforcement=Mode.WARN), access_review(user="ann", **READ_PODS), False),
    ],
)
def test_an_access_review_gets_a_grant_or_no_opinion_in_its_own_version(authorizer, review, allowed):
    answer = authorizer.answer_access_review(review)
    assert answer["apiVersion"] == review["apiVersion"]
    assert answer["status"].keys() == {"allowed", "reason"}
    assert answer["status"]["allowed"] is allowed


@pytest.mark.parametrize(
    "review",
    [
        {},
        access_review("s3cret", **READ_PODS),
        access_review(user="ann"),
        access_review(user="ann", groups="s3cret", **READ_PODS),
        access_review(user="ann", nonResourceAttributes={"path": "/"}, **READ_PODS),
    ],
)
def test_a_malformed_access_review_is_an_error_that_quotes_nothing(review):
    with pytest.raises(InputError, match="SubjectAccessReview") as raised:
        ABAC.answer_access_review(review)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("authorizer", "method", "allowed"),
    [
        (Authorizer(), "POST", True),
        (ABAC, "GET", True),
        (ABAC, "POST", False),
        (Authorizer(mode=DENY, enforcement=Mode.AUDIT, exempt_groups={"audit"}), "GET", False),
    ],
)
def test_our_own_api_follows_the_mode_alone(authorizer, method, allowed):
    assert authorizer.allows_path(UserInfo(username="bob", groups=["audit"]), method, "/api/v1/x") is allowed
