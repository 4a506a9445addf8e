"""Leaving `managedFields` unparsed changes no answer."""

import json
from pathlib import Path

import msgspec
import pytest

import kubegraft
from kubegraft.admission.decision import decide
from kubegraft.admission.lean_review import parse_lean_review
from kubegraft.admission.patched_by import PATCHED_BY
from kubegraft.admission.review import encode_answer, parse_review
from kubegraft.core.errors import InputError
from kubegraft.policy.base import Stage
from tests.admission.test_decision import LOOKUP, snapshot_of
from tests.harness.objects import manifest, pod
from tests.harness.reviews import patched, review
from tests.harness.webhook import Webhook
from tests.server.samples import policy

RECORDS = [{"manager": "helm", "operation": "Update", "fieldsV1": {"f:spec": {}}}]
BY_HELM = [{"path": "object.metadata.managedFields[*].manager", "operator": "In", "values": ["helm"]}]
LABEL = {"ensure": {"metadata": {"labels": {"a": "b"}}}}


def managed(obj, **metadata):
    return obj | {"metadata": obj["metadata"] | {"managedFields": RECORDS, **metadata}}


def body(obj, **details):
    sent = review(obj, **details)
    sent["request"]["uid"] = "-"
    return json.dumps(sent).encode()


def copying(path, **conversions):
    return {"ensure": {"metadata": {"annotations": {"a": {"$from": path, **conversions}}}}}


@pytest.mark.parametrize(
    ("spec", "reads_them"),
    [
        ({"steps": [LABEL, copying("object.metadata.name")]}, False),
        ({"steps": [{"each": "containers", "default": {"resources": {"requests": {"cpu": 1}}}}]}, False),
        ({"steps": [{"images": [{"from": "*", "to": "mirror.example.com"}]}]}, False),
        ({"steps": [LABEL], "match": {"kinds": ["Pod"], "where": BY_HELM}}, True),
        ({"steps": [LABEL], "exclude": [{"where": BY_HELM}]}, True),
        ({"steps": [LABEL | {"where": BY_HELM}]}, True),
        ({"steps": [copying("object.metadata.managedFields[0].manager")]}, True),
        ({"steps": [{"ensure": {"metadata": {"managedFields": {"$delete": True}}}}]}, True),
        ({"steps": [{"each": "object.metadata.managedFields", "remove": True}]}, True),
        ({"steps": [{"json": [{"op": "remove", "path": "/metadata/managedFields"}]}]}, True),
    ],
)
def test_they_are_parsed_for_exactly_the_policies_that_would_miss_them(spec, reads_them):
    snapshot = snapshot_of(policy("p", **spec))
    lean, whole = (
        encode_answer(each, decide(each.request, snapshot, LOOKUP, [Stage.MUTATE], annotate=True))
        for each in (parse(body(managed(pod()))) for parse in (parse_lean_review, parse_review))
    )
    assert (Stage.MUTATE not in snapshot.policies.lean_stages) is reads_them
    assert (lean != whole) is reads_them


@pytest.mark.parametrize("path", ["object", "object.metadata", "object[request.name]"])
def test_a_path_that_holds_them_counts_as_reading_them(path):
    step = LABEL | {"where": [{"path": path, "operator": "Exists"}]}
    assert Stage.MUTATE not in snapshot_of(policy("p", match="*", steps=[step])).policies.lean_stages


def test_another_account_needs_them_to_tell_whose_the_pull_secrets_are():
    step = {"ensure": {"spec": {"serviceAccountName": "a"}}}
    assert Stage.MUTATE not in snapshot_of(policy("p", steps=[step])).policies.lean_stages


@pytest.mark.parametrize(
    ("kind", "rule", "reads_them"),
    [
        ("Pod", {"podSecurity": {"level": "restricted"}}, False),
        ("Pod", {"require": {"metadata": {"labels": {"a": "b"}}}}, False),
        ("Pod", {"forbid": {"metadata": {"managedFields": [{"manager": "helm"}]}}}, True),
        ("Pod", {"each": "object.metadata.managedFields", "forbid": {"manager": "helm"}}, True),
        ("Pod", {"where": BY_HELM, "podSecurity": {"level": "restricted"}}, True),
        ("Namespace", {"at": "namespace.metadata.managedFields", "forbid": [{"manager": "helm"}]}, True),
    ],
)
def test_they_are_parsed_for_exactly_the_rules_that_would_miss_them(kind, rule, reads_them):
    snapshot = snapshot_of(policy("p", "ValidationPolicy", match=kind, rules=[rule]))
    sent = body(managed(pod() if kind == "Pod" else manifest("v1", kind, "shop", spec={})))
    lean, whole = (
        decide(parse(sent).request, snapshot, LOOKUP, [Stage.VALIDATE]).message
        for parse in (parse_lean_review, parse_review)
    )
    assert (Stage.VALIDATE not in snapshot.policies.lean_stages) is reads_them
    assert (lean != whole) is reads_them


def test_no_module_reads_them_without_saying_so():
    """A new reader must make `Policy.may_read` true, or be sure never to see a creation."""
    package = Path(kubegraft.__file__).parent
    files = [file for layer in ("admission", "policy", "kube") for file in package.glob(f"{layer}/**/*.py")]
    assert {file.stem for file in files if '"managedFields"' in file.read_text()} == {
        *("lean_review", "base", "steps"),
        *("patched_by", "ownership", "readmission"),  # each has the review parsed whole
        "earlier_defaults",  # on updates only
        *("stores", "workloads"),  # they drop them
    }


def test_nothing_else_is_left_out():
    obj = pod() | {"status": None}
    obj["metadata"]["unheardOf"] = {"big": 2**70}
    parsed = msgspec.to_builtins(parse_lean_review(body(managed(obj))))
    assert parsed == msgspec.to_builtins(parse_review(body(obj)))


@pytest.mark.parametrize(
    "sent",
    [
        body(managed(pod(), annotations={PATCHED_BY: "p"})),
        body(managed(pod(labels={"a": "CREATE"})), old=managed(pod())),
        body(managed(manifest("v1", "ConfigMap", "settings", data={"a": "b"}))),
        body(managed(pod() | {"extra": 1})),
    ],
)
def test_any_other_review_is_parsed_whole(sent):
    assert parse_lean_review(sent) == parse_review(sent)


@pytest.mark.parametrize("sent", [body(pod())[:-1], body(pod()).replace(b'"uid": "-"', b'"uid": ""')])
def test_a_malformed_review_gets_the_same_message(sent):
    with pytest.raises(InputError) as whole:
        parse_review(sent)
    with pytest.raises(InputError) as lean:
        parse_lean_review(sent)
    assert str(lean.value) == str(whole.value)


def test_the_server_gives_them_to_a_policy_that_reads_them(tmp_path):
    (file := tmp_path / "policy.yaml").write_text(policy("p", steps=[LABEL | {"where": BY_HELM}]))
    with Webhook(f"--policies={file}") as webhook:
        answer = webhook.answer("/mutate", review(managed(pod())))
    assert patched(pod(), answer)["metadata"]["labels"] == {"a": "b"}
