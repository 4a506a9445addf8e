"""What the simulation hands to the policies is what a real API server sends to a webhook."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.cluster.client import resource_path
from kubegraft.kube.request import Request, UserInfo
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import for_subresource, request_for
from kubegraft.simulation.writes import Simulator
from tests.harness.processes import wait_until
from tests.simulation.recorder import recording

SPEC = {
    "size": {"type": "integer", "default": 0},
    "note": {"type": "string", "nullable": True, "default": "none"},
    "name": {"type": "string"},
    "limits": {"type": "object", "default": {}, "properties": {"most": {"type": "integer", "default": 5}}},
    "parts": {
        "type": "array",
        "items": {"type": "object", "properties": {"spare": {"type": "boolean", "default": False}}},
    },
}
ROOT = {"type": "object", "properties": {"spec": {"type": "object", "properties": SPEC}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "gadgetry.simulation.test"},
    "spec": {
        "group": "simulation.test",
        "scope": "Cluster",
        "names": {"kind": "Gadget", "plural": "gadgetry"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": ROOT}}],
    },
}
LOOKUP = StaticLookup([CRD], assume_namespaces=True)
WRITTEN = [document.value for document in manifests.read_paths([Path(__file__).with_name("written.yaml")])]


@pytest.fixture(scope="module")
def sent(control_plane):
    control_plane.kubectl("create", "-f", "-", input=CRD)
    wait_until(lambda: control_plane.api("GET", "/apis/simulation.test/v1/gadgetry").ok, "the CRD")
    control_plane.create_namespace("simulation")
    with recording(control_plane) as sent:
        yield lambda *call: msgspec.convert(sent(*call), Request)


def comparable(obj):
    """Without the API server's book-keeping, and with the random part of the token volume's name fixed."""
    obj = json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access", json.dumps(obj)))
    obj.pop("status", None)
    obj["metadata"].pop("managedFields", None)
    if obj["kind"] == "DaemonSet":
        obj["metadata"].pop("annotations", None)  # the generation of its template
    return obj


def addressing(request):
    return (
        request.kind,
        request.resource,
        request.sub_resource,
        request.operation,
        request.namespace,
        request.name,
    )


def collection_of(request):
    namespace = request.object["metadata"].get("namespace", "")
    return resource_path(request.kind.api_version, request.resource.resource, namespace)


@pytest.mark.parametrize("obj", WRITTEN, ids=lambda obj: obj["kind"])
def test_a_new_object_reaches_the_policies_with_the_api_servers_defaults(sent, obj):
    simulation = Simulator(Snapshot(PolicySet()), LOOKUP, UserInfo(), "simulation").write(obj)
    real = sent("POST", collection_of(simulation.request), obj)
    assert addressing(simulation.request) == addressing(real)
    assert comparable(simulation.request.object) == comparable(real.object)
    assert simulation.object is obj


@pytest.mark.parametrize(
    ("kind", "method", "subresource"),
    [
        ("Pod", "POST", "exec"),
        ("Pod", "POST", "portforward"),
        ("Pod", "GET", "proxy"),
        ("Pod", "POST", "eviction"),
        ("Pod", "POST", "binding"),
        ("Pod", "PUT", "status"),
        ("Deployment", "PUT", "scale"),
    ],
)
def test_a_request_for_a_subresource_is_addressed_as_the_real_one(
    control_plane, sent, kind, method, subresource
):
    obj = next(obj for obj in WRITTEN if obj["kind"] == kind)
    parent = request_for(obj, LOOKUP, user=UserInfo(), namespace="simulation")
    assert control_plane.api("POST", collection_of(parent), obj).status_code in (201, 409)
    request = for_subresource(parent, subresource, {})
    real = sent(method, f"{collection_of(parent)}/{parent.name}/{subresource}", request.object)
    assert addressing(request) == addressing(real)
