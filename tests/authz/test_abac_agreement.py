"""Our ABAC against `kube-apiserver --authorization-mode=ABAC`. `make abac-agreement` runs the long form."""

import itertools
import json
import os
from random import Random

import pytest

from kubegraft.authz.abac import parse_abac
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from tests.authz import generated
from tests.harness.control_plane import ControlPlane
from tests.harness.objects import ABAC_HEADER, pod
from tests.harness.webhook import Webhook

FILES = int(os.environ.get("ABAC_FILES", "1"))
QUESTIONS_PER_FILE = int(os.environ.get("ABAC_QUESTIONS", "500"))

# Only the API server's copy of the file grants this group anything, so its members always reach admission.
PAST_THE_API_SERVER = "past-the-api-server"
# Lines that tell the writes apart, whatever is generated. Each is for a user of its own.
DEDICATED = {
    "cluster": {"resource": "*"},
    "core": {"namespace": "shop", "resource": "*"},
    "pods": {"namespace": "*", "resource": "pods"},
    "apps": {"namespace": "*", "resource": "deployments", "apiGroup": "apps"},
    "events": {"namespace": "*", "resource": "events", "apiGroup": "events.k8s.io"},
    "new-namespace": {"namespace": "shop-2", "resource": "namespaces"},
    "reader": {"namespace": "*", "resource": "*", "apiGroup": "*", "readonly": True},
}


@pytest.fixture(scope="module", params=range(FILES))
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def policy_file(seed, tmp_path_factory):
    path = tmp_path_factory.mktemp("abac") / "policy.jsonl"
    dedicated = [
        json.dumps(ABAC_HEADER | {"spec": {"user": user} | spec}) for user, spec in DEDICATED.items()
    ]
    path.write_bytes(
        "\n".join([*dedicated, ""]).encode() + generated.policy_file(Random(seed), 40 + 10 * (seed % 5))
    )
    return path


@pytest.fixture(scope="module")
def abac_plane(policy_file):
    theirs = policy_file.with_name("api-server.jsonl")
    theirs.write_bytes(policy_file.read_bytes() + b'\n{"group": "%s"}' % PAST_THE_API_SERVER.encode())
    with ControlPlane(f"--authorization-policy-file={theirs}", authorization_mode="ABAC") as plane:
        yield plane


def test_generated_questions_get_the_api_servers_answer(seed, policy_file, abac_plane):
    authorizer = Authorizer(mode=AuthorizationMode.ABAC, abac=parse_abac(policy_file.read_bytes(), "policy"))
    random = Random(seed)
    answers = []
    for _ in range(QUESTIONS_PER_FILE):
        spec = generated.question(random)
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
        theirs = abac_plane.api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        answers.append(theirs.json()["status"]["allowed"])
        assert authorizer.answer_access_review(review)["status"]["allowed"] == answers[-1], json.dumps(spec)
    print(f"file {seed}: {answers.count(True)} allowed, {answers.count(False)} not")
    assert set(answers) == {True, False}


def writes(namespace):
    """(method, path, body), for each way in which admission's view differs from an authorizer's."""
    core, own = f"/api/v1/namespaces/{namespace}", {"metadata": {"name": namespace}}
    web, new = {"metadata": {"name": "web"}}, pod("new")
    deployments = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    events = f"/apis/events.k8s.io/v1/namespaces/{namespace}/events"
    return [
        ("POST", f"{core}/pods", new),
        ("APPLY", f"{core}/pods/new", new),
        ("PATCH", f"{core}/pods/web", {}),
        ("PATCH", f"{core}/pods/web/status", {}),
        ("POST", f"{core}/pods/web/eviction", web | {"apiVersion": "policy/v1", "kind": "Eviction"}),
        ("POST", f"{core}/pods/web/binding", web | {"target": {"name": "node-1"}}),
        ("POST", f"{core}/bindings", web | {"target": {"name": "node-1"}}),
        ("POST", f"{core}/pods/web/exec?command=sh&stdout=true", None),
        ("DELETE", f"{core}/pods/web", None),
        ("DELETE", f"{core}/pods", None),
        ("PATCH", f"{deployments}/web/scale", {}),
        ("DELETE", deployments, None),
        ("PATCH", f"{core}/events/web", {}),
        ("PATCH", f"{events}/web", {}),
        ("POST", "/api/v1/nodes", web),
        ("POST", "/api/v1/namespaces?fieldManager=test", {"metadata": {"name": f"{namespace}-2"}}),
        ("POST", "/api/v1/namespaces", {"metadata": {"generateName": namespace}}),
        (
            "APPLY",
            f"{core}-2",
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{namespace}-2"}},
        ),
        ("PATCH", core, {}),
        ("PATCH", f"{core}/status", {}),
        ("PUT", f"{core}/finalize", own),
        ("DELETE", core, None),
    ]


def test_the_answer_at_admission_is_the_api_servers_answer_for_each_write(seed, policy_file, abac_plane):
    namespaces = ["shop", "bank"]
    for namespace in namespaces:
        abac_plane.create_namespace(namespace)
        event = {"metadata": {"name": "web"}, "involvedObject": {"namespace": namespace}}
        abac_plane.api("POST", f"/api/v1/namespaces/{namespace}/events", event).raise_for_status()
        abac_plane.api("POST", f"/api/v1/namespaces/{namespace}/pods", pod()).raise_for_status()
        abac_plane.kubectl("create", "deployment", "web", "--image=web:1", "-n", namespace)
    generated_users = Random(seed).sample(generated.USERS[:-1], 2)
    cases = [*((user, "shop") for user in DEDICATED), *itertools.product(generated_users, namespaces)]
    # With events.k8s.io left out, the API server converts those requests to the core group.
    rules = [{"operations": ["*"], "apiGroups": ["", "apps"], "apiVersions": ["*"], "resources": ["*/*"]}]
    answers = []
    with (
        Webhook("--authorization-mode=ABAC", f"--authorization-policy-file={policy_file}") as webhook,
        webhook.registered(abac_plane, "/authorize", rules=rules),
    ):
        for user, namespace in cases:
            for write in writes(namespace):
                theirs = "No policy matched" not in _dry_run(abac_plane, *write, user, "none")
                at_admission = _dry_run(abac_plane, *write, user, PAST_THE_API_SERVER)
                assert "No policy matched" not in at_admission
                assert ("denied the request" not in at_admission) == theirs, (user, write, at_admission)
                answers.append(theirs)
    print(f"file {seed}: {answers.count(True)} writes allowed, {answers.count(False)} not")
    assert set(answers) == {True, False}


def _dry_run(plane, method, path, body, user, group):
    content_type, query = "application/json", {"dryRun": "All"}
    if "/exec" in path:
        query = {}  # has no dry run, but the Pod is on no node, so it ends after admission
    if method == "APPLY":
        method, content_type, query["fieldManager"] = "PATCH", "application/apply-patch+yaml", "test"
    elif method == "PATCH":
        content_type = "application/merge-patch+json"
    headers = {"Impersonate-User": user.encode(), "Impersonate-Group": group}
    return plane.api(method, path, body, content_type=content_type, params=query, headers=headers).text
