"""For every case in examples/, `preview` says what a real API server does with a real `kubegraft serve`.

Each example's policies are narrowed to a group of its own, so that one server can hold them all.
"""

import contextlib
import copy
import json
import re

import pytest
import urllib3

from kubegraft import manifests
from kubegraft.cluster.client import resource_path
from kubegraft.manifests.inputs import Identity
from kubegraft.patch import apply
from kubegraft.policytest.running import request_of
from kubegraft.policytest.suites import find_suites
from kubegraft.simulation.requests import request_for
from tests.cli.commands import kubegraft, parsed, write
from tests.harness.control_plane import ControlPlane
from tests.harness.docs import EXAMPLES
from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook
from tests.policy.writing import LOOKUP

# A server goes by its own clock, and not by a test's `now`.
SUITES = [suite for suite in find_suites([str(EXAMPLES)]) if "now" not in suite.document.value]
CASES = [
    pytest.param(suite, index, id=f"{suite.folder.name}: {case.name}")
    for suite in SUITES
    for index, case in enumerate(suite.cases)
    if not case.subresource and case.operation != "DELETE"  # `preview` shows what `kubectl apply` does
]
BUILT_IN_ITEM = re.compile(r"kube-api-access|node\.kubernetes\.io/(not-ready|unreachable)")


def group_of(suite):
    return f"example-{SUITES.index(suite)}"


def narrowed(suite):
    for policy in suite.policies.policies:
        value = copy.deepcopy(policy.document.value)
        value["metadata"]["name"] += f".{group_of(suite)}"
        outsiders = {"path": "request.userInfo.groups", "operator": "NotIn", "values": [group_of(suite)]}
        value["spec"]["exclude"] = [*value["spec"].get("exclude", ()), {"where": [outsiders]}]
        yield value


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """Its own, since the examples choose their Namespaces."""
    policies = tmp_path_factory.mktemp("agreement") / "policies.yaml"
    policies.write_text(manifests.to_yaml(*(policy for suite in SUITES for policy in narrowed(suite))))
    with (
        ControlPlane("--feature-gates=ImageVolume=true", authorization_mode="AlwaysAllow") as plane,
        Webhook(
            f"--policies={policies}", f"--kubeconfig={plane.kubeconfig}", "--allow-privileged"
        ) as webhook,
        webhook.registered(plane, "/mutate", "/validate"),
    ):
        yield plane


def remove_namespace(plane, name):
    path = f"/api/v1/namespaces/{name}"
    if (deleted := plane.api("DELETE", path)).ok:  # there is no controller to finish the job
        plane.api("PUT", f"{path}/finalize", deleted.json() | {"spec": {}}).raise_for_status()


def provide_namespace(plane, name, suite):
    given = (each.value for each in suite.cluster if each.value["kind"] == "Namespace")
    namespace = next(
        (each for each in given if each["metadata"]["name"] == name), {"metadata": {"name": name}}
    )
    if plane.api("POST", "/api/v1/namespaces", namespace).status_code == 409:
        plane.api("PUT", f"/api/v1/namespaces/{name}", namespace).raise_for_status()
    plane.create_service_account(name)


def provide_references(plane, obj):
    """What built-in admission looks up for a Pod."""
    if name := obj.get("spec", {}).get("priorityClassName"):
        plane.api(
            "POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": name}, "value": 7}
        )
    if name := obj.get("spec", {}).get("serviceAccountName"):
        accounts = f"/api/v1/namespaces/{obj['metadata']['namespace']}/serviceaccounts"
        plane.api("POST", accounts, {"metadata": {"name": name}})


def comparable(obj):
    """Without what differs from one call to the next, and with the API server's own list items last."""
    text = re.sub(r"kube-api-access-\w{5}", "kube-api-access", json.dumps(obj))
    text = text.replace(obj["metadata"]["uid"], "uid")
    if obj["metadata"].get("generateName"):
        text = text.replace(obj["metadata"]["name"], "name")

    def tidy(members):
        return {
            key: sorted(value, key=lambda item: bool(BUILT_IN_ITEM.search(str(item))))
            if key in ("tolerations", "volumes", "volumeMounts")
            else value
            for key, value in members.items()
            if key not in ("managedFields", "creationTimestamp", "clusterIP", "clusterIPs")
        }

    return json.loads(text, object_hook=tidy)


def remove(plane, path):
    plane.api("PATCH", path, {"metadata": {"finalizers": None}}, content_type="application/merge-patch+json")
    plane.api("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}).raise_for_status()


def dry_run(plane, method, path, obj, user=None, groups=()):
    """The stored object, or the refusal's text. With no user it is the admin's, whom no policy matches."""
    headers = urllib3.HTTPHeaderDict(Authorization=f"Bearer {plane.admin_token}")
    if user:
        headers.extend([("Impersonate-User", user), *(("Impersonate-Group", group) for group in groups)])
    with urllib3.PoolManager(ca_certs=plane.ca_file) as http:
        answer = http.request(method, f"{plane.url}{path}?dryRun=All", json=obj, headers=headers)
    return comparable(answer.json()) if answer.status < 300 else answer.json()["message"]


@pytest.fixture
def looked_up(plane, suite, index):
    """The objects in the suite's `cluster` that its policies look up."""
    sent, _ = request_of(suite, index)
    kinds = {query.scope.kind for policy in suite.policies.policies for query in policy.queries.values()}
    paths = []
    for obj in (each.value for each in suite.cluster if each.value["kind"] in kinds):
        own = request_for(obj, LOOKUP, user=sent.user_info, namespace="default")
        if (own.kind, own.namespace, own.name) != (sent.kind, sent.namespace, sent.name):
            provide_namespace(plane, own.namespace, suite)
            collection = resource_path(own.kind.api_version, own.resource.resource, own.namespace)
            plane.api("POST", collection, obj).raise_for_status()
            paths.append(f"{collection}/{own.name}")
    yield
    for path in paths:
        remove(plane, path)


@pytest.fixture
def staged(plane, workspace, looked_up, suite, index):
    """Sets the cluster and the files up for a case, and gives the call that `kubectl apply` would make."""
    sent, _ = request_of(suite, index)
    namespace = sent.object["metadata"].get("namespace", "")
    collection = resource_path(sent.kind.api_version, sent.resource.resource, namespace)
    live = [each.value for each in suite.cluster]
    if namespace:
        provide_namespace(plane, namespace, suite)
        provide_references(plane, sent.object)
        if ("Namespace", namespace) not in [(each["kind"], each["metadata"]["name"]) for each in live]:
            live.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    elif sent.kind.kind == "Namespace":
        remove_namespace(plane, sent.name)
        live = [each for each in live if each["metadata"]["name"] != sent.name]
    write("object.yaml", sent.object)
    write("policies.yaml", *narrowed(suite))
    if not sent.old_object:
        write("live.yaml", *(each for each in live if Identity.of(each) != Identity.of(sent.object)))
        yield "POST", collection, sent.object
        return
    created = plane.api("POST", collection, apply(sent.old_object, sent.old_object))
    assert created.ok, created.text
    write("live.yaml", *live, created.json())
    yield "PUT", f"{collection}/{sent.name}", apply(created.json(), sent.object)
    if namespace:
        remove(plane, f"{collection}/{sent.name}")


@pytest.mark.parametrize(("suite", "index"), CASES)
def test_preview_and_a_real_api_server_agree(plane, staged, suite, index):
    method, path, body = staged
    user, groups = suite.cases[index].user, [group_of(suite), *suite.cases[index].groups]
    identity = " ".join([f"--as {user}", *(f"--as-group {group}" for group in groups)])
    line = f"preview -f object.yaml --live live.yaml --policies policies.yaml --allow-privileged {identity}"
    previewed = kubegraft(f"{line} -o yaml")
    assert previewed.exit_code != 2, previewed.stderr

    def real():
        return dry_run(plane, method, path, body, user, groups)

    # The waits are for the webhook's watch, which may not have seen the Namespace's new labels yet,
    # or the objects that it looks up.
    if not previewed.stdout:
        reason = previewed.stderr.split("refused: ")[1].splitlines()[0]
        wait_until(lambda: reason in real(), f"the refusal: {reason}", 10)
        return
    (promised,) = parsed(previewed.stdout)
    provide_references(plane, promised)
    expected = dry_run(plane, method, path, promised)
    assert isinstance(expected, dict), expected
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: real() == expected, "agreement", 10)
    assert real() == expected

    first_section = kubegraft(line).stdout.partition("\n\n")[0]
    shows_a_change = "(made by" not in first_section and bool(re.search("^[-+~] ", first_section, re.M))
    assert shows_a_change == (expected != dry_run(plane, method, path, body))
