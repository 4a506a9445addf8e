import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.admission.patched_by import PATCHED_BY
from kubegraft.manifests import Document
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from tests.cluster.objects import labelling
from tests.harness.objects import deployment, manifest, pod, policy
from tests.harness.reviews import request

LOOKUP = StaticLookup(assume_namespaces=True)
A, B = labelling("a", "*"), labelling("b", "*")
DONE = {"a": "yes", "b": "yes"}


def decided(obj, policies=(B, A), **details):
    snapshot = Snapshot(PolicySet(compile_policies([Document(each, "f") for each in policies], LOOKUP)))
    decision = decide(request(obj, **details), snapshot, LOOKUP, annotate=True)
    assert decision.allowed, decision.message
    return decision


def names(decision):
    return decision.object["metadata"].get("annotations", {}).get(PATCHED_BY)


def test_it_names_only_the_policies_that_made_a_change():
    others = [labelling("audit", "*", mode="Audit"), labelling("idle", "Service")]
    assert names(decided(pod(), [B, A, *others])) == "a,b"


@pytest.mark.parametrize("sent", [{}, {PATCHED_BY: "a"}, {PATCHED_BY: "gone"}])
@pytest.mark.parametrize("old", [None, pod(labels=DONE), pod(labels=DONE, annotations={PATCHED_BY: "a,b"})])
def test_it_causes_no_patch_by_itself(sent, old):
    assert decided(pod(labels=DONE, annotations=sent), old=old).patch == []


def test_a_second_call_adds_to_the_first():
    assert names(decided(pod(labels={"a": "yes"}, annotations={PATCHED_BY: "a,no-such-policy"}))) == "a,b"


def test_a_change_that_is_held_back_is_not_named():
    sealed = manifest("v1", "ConfigMap") | {"immutable": True}
    adding = policy("data", "ConfigMap", steps=[{"ensure": {"data": {"a": "b"}}}])
    assert decided(sealed, [adding], old=sealed).patch == []


def test_a_deployments_copy_on_its_replica_set_is_left_to_the_controller():
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1", "controller": True}
    copy = deployment(annotations={PATCHED_BY: "c"}, ownerReferences=[owner]) | {"kind": "ReplicaSet"}
    decision = decided(copy)
    assert (decision.object["metadata"]["labels"], names(decision)) == (DONE, "c")


def test_it_is_left_out_where_the_annotations_are_full():
    assert names(decided(pod(annotations={"a": "x" * ((256 << 10) - 10)}))) is None


def test_the_checks_do_not_see_it():
    none = policy(
        "none", kind="ValidationPolicy", rules=[{"require": {"metadata": {"annotations": {"$count": 0}}}}]
    )
    fixed = policy("fixed", kind="AccessPolicy", fields=["object.metadata.annotations"], message="No.")
    assert names(decided(pod(), [A, none, fixed])) == "a"
