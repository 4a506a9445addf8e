"""Pod creations through a real kube-apiserver, with the ten jobs done in three ways."""

import base64
import functools
import json
import re
from pathlib import Path

import yaml

from bench import load, servers, workload
from bench.figures import Comparison, Reading, alternate
from bench.load import Traffic, require
from bench.reviews import require_same
from bench.workload import JOBS
from kubegraft.admission import patched_by
from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until

CLIENTS = 8
_REGISTRATION = "/apis/admissionregistration.k8s.io"
POD_CREATIONS = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
_BETA = ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=api/beta=true"]
# Each has a namespace of its own, so that they can take turns on one API server.
_CONTENDERS = ("kubegraft", "policies", "opa")


def api_server(plan, folder):
    """Dry-run Pod creations, against MutatingAdmissionPolicies and OPA."""
    with (
        ControlPlane(*_BETA) as plane,
        servers.kubegraft("/mutate", f"--policies={JOBS / 'kubegraft.yaml'}", pinned=False) as ours,
        servers.opa(JOBS / "opa.rego", pinned=False) as opa,
    ):
        for namespace in (*_CONTENDERS, "none"):
            plane.create_namespace(namespace)
        register_webhook(plane, "kubegraft", ours)
        register_webhook(plane, "opa", opa)
        _register_policies(plane, "policies")
        _await_the_same_pod(plane)
        turns = [
            functools.partial(load.run, _creations(plane, namespace), CLIENTS, plan.seconds)
            for namespace in (*_CONTENDERS, "none")
        ]
        alternate(turns, 1)
        our_times, policy_times, opa_times, bare_times = (
            [1 / each.rate for each in rounds] for rounds in alternate(turns, plan.rounds)
        )
    title = "Pod creations through kube-apiserver"
    yield Comparison(title, "MutatingAdmissionPolicies", our_times, policy_times, goal=3, as_rate=True)
    yield Comparison(title, "OPA", our_times, opa_times, goal=1, as_rate=True)
    yield Reading(f"{title}, with no admission", f"{len(bare_times) / sum(bare_times):,.0f}/s")


def pods_path(namespace):
    return f"/api/v1/namespaces/{namespace}/pods?dryRun=All"


def _creations(plane, namespace):
    def check(which, serial, answer):
        is_patched = b'"seccompProfile":{"type":"RuntimeDefault"}' in answer
        require(serial.encode() in answer and is_patched == (namespace in _CONTENDERS), answer)

    headers = {"Authorization": f"Bearer {plane.admin_token}"}
    return Traffic(plane.url + pods_path(namespace), plane.ca_file, [workload.small_pod()], check, headers)


def _await_the_same_pod(plane):
    def created(namespace):
        reply = plane.api("POST", pods_path(namespace), workload.small_pod())
        require(reply.ok or reply.status_code == 503, reply.text)  # 503 until it has the Pod's schema
        pod = json.loads(re.sub(r"kube-api-access-\w+", "token", reply.text))
        pod = patched_by.without(pod)  # which only kubegraft writes
        return pod.get("spec"), pod["metadata"].get("labels"), pod["metadata"].get("annotations")

    wait_until(lambda: created("kubegraft") != created("none"), "the API server to call kubegraft")
    expected = created("kubegraft")
    for namespace in _CONTENDERS:
        try:
            wait_until(lambda namespace=namespace: created(namespace) == expected, "the same Pod", timeout=30)
        except TimeoutError:
            require_same(list(expected), list(created(namespace)))


def only_in(namespace):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}


def create(plane, collection, name, **fields):
    reply = plane.api("POST", f"{_REGISTRATION}/{collection}", {"metadata": {"name": name}, **fields})
    require(reply.ok, reply.text)


def register_webhook(plane, namespace, server, phase="mutating"):
    ca_bundle = base64.b64encode(Path(server.ca_file).read_bytes()).decode()
    webhook = {
        "name": f"{namespace}.example.com",
        "clientConfig": {"url": server.url, "caBundle": ca_bundle},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [POD_CREATIONS],
        **only_in(namespace),
    }
    create(plane, f"v1/{phase}webhookconfigurations", namespace, webhooks=[webhook])


def _register_policies(plane, namespace):
    for name, expression in yaml.safe_load((JOBS / "cel.yaml").read_text()).items():
        spec = {
            "matchConstraints": {"resourceRules": [POD_CREATIONS], **only_in(namespace)},
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        }
        create(plane, "v1beta1/mutatingadmissionpolicies", name, spec=spec)
        create(plane, "v1beta1/mutatingadmissionpolicybindings", name, spec={"policyName": name})
