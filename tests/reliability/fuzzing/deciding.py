"""Policies and reviews: whatever gets past the parser must then be decided with no internal error."""

import contextlib
import functools
import json
import logging
import sys
from ipaddress import ip_network
from pathlib import Path

import jsonpatch
import msgspec

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.admission.review import Review, check_types, encode_answer, parse_body, parse_review
from kubegraft.authz.abac import parse_abac
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from kubegraft.authz.guards import Guards
from kubegraft.policy.base import Stage
from kubegraft.policy.linting.traps import find_traps
from kubegraft.policy.loading import compile_policies, is_meant_as_policy
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import for_subresource
from tests.harness.reviews import request
from tests.reliability.fuzzing import seeds
from tests.reliability.fuzzing.target import Target, own_errors

_HERE = Path(__file__).parent
_POLICIES = manifests.read_paths([_HERE / "policies.yaml"])
_OBJECTS = [document.value for document in manifests.read_paths([_HERE / "objects.yaml"])]
LOOKUP = StaticLookup(_OBJECTS, assume_namespaces=True)
RULES = Snapshot(
    PolicySet(compile_policies(_POLICIES, LOOKUP)),
    Authorizer(mode=AuthorizationMode.ABAC, abac=parse_abac(b'{"user": "dev", "namespace": "shop"}', "abac")),
    Guards(portal_nets=(ip_network("10.0.0.0/24"),)),
)


def check_policy(data):
    with own_errors(), _no_contained_errors():
        policies = compile_policies(manifests.read(data, "fuzz"), LOOKUP)
        find_traps(policies, LOOKUP)
        rules = Snapshot(PolicySet(policies), guards=Guards(allow_privileged=True))
        for review in _reviews():
            _check_decision(review, rules, [Stage.MUTATE, Stage.VALIDATE])


def policy_seeds():
    documents = (manifests.Document(value, "seed") for value in seeds.documents())
    return [json.dumps(document.value).encode() for document in filter(is_meant_as_policy, documents)]


def check_review(data):
    with own_errors():
        RULES.authorizer.answer_access_review(parse_body(data, dict, "SubjectAccessReview"))
    with own_errors():
        review = parse_review(data)
        try:
            with _no_contained_errors():
                for stage in Stage:
                    _check_decision(review, RULES, [stage])
        except Exception:
            check_types(review.request)  # as the server does, which then answers that the review is malformed
            raise


def review_seeds():
    yield from map(msgspec.json.encode, _reviews())
    yield from (msgspec.json.encode(_review(request(policy.value))) for policy in _POLICIES)
    for version, spec in (
        ("v1", {"groups": ["a"], "resourceAttributes": {"verb": "get", "namespace": "shop"}}),
        ("v1beta1", {"group": ["a"], "nonResourceAttributes": {"verb": "get", "path": "/version"}}),
    ):
        header = {"apiVersion": f"authorization.k8s.io/{version}", "kind": "SubjectAccessReview"}
        yield json.dumps(header | {"spec": {"user": "dev", **spec}}).encode()


def _check_decision(review, rules, stages):
    received = msgspec.json.encode(review.request.object)
    try:
        decision = decide(review.request, rules, LOOKUP, stages)
    except Exception as error:
        raise _finding(error) from error
    encode_answer(review, decision)
    assert msgspec.json.encode(review.request.object) == received, "the request was changed in place"
    assert decision.allowed or (decision.message and not decision.patch)
    if decision.patch:
        assert jsonpatch.apply_patch(json.loads(received), decision.patch) == decision.object


def _finding(error):
    """Not even an InputError may come out of a decision."""
    return AssertionError(f"{type(error).__name__} while deciding").with_traceback(error.__traceback__)


@contextlib.contextmanager
def _no_contained_errors():
    """kubegraft logs an error while it handles an exception that it did not expect."""
    contained = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda _: contained.append(sys.exception())
    logging.getLogger("kubegraft").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("kubegraft").removeHandler(handler)
    if contained:
        raise contained[0]


@functools.cache
def _reviews():
    _, pod, deployment, *_ = _OBJECTS
    debugger = {"ephemeralContainers": [{"name": "debugger", "image": "busybox"}]}
    scaled = deployment | {"spec": deployment["spec"] | {"replicas": 5}}
    requests = [
        *map(request, _OBJECTS),
        *(request(obj, old=obj) for obj in _OBJECTS),
        request(pod, operation="DELETE", groups=["interns"]),
        request(pod | {"spec": pod["spec"] | debugger}, old=pod, subresource="ephemeralcontainers"),
        *(for_subresource(request(pod), name, {}) for name in ("exec", "eviction", "binding", "status")),
        for_subresource(request(scaled, old=deployment), "scale", {}),
    ]
    return list(map(_review, requests))


def _review(request):
    fixed = msgspec.structs.replace(request, uid="1", options={"fieldManager": "kubectl"})
    return Review("admission.k8s.io/v1", "AdmissionReview", fixed)


DECIDERS = {
    "policy": Target(check_policy, policy_seeds, structured=0.85),
    "review": Target(check_review, review_seeds, structured=0.85),
}
