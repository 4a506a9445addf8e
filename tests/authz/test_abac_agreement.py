"""Our ABAC against `kube-apiserver --authorization-mode=ABAC`. `make abac-agreement` runs the long form."""

import json
import os
from random import Random

import pytest

from kubegraft.authz.abac import parse_abac
from kubegraft.authz.gate import AuthorizationMode, Gate
from tests.authz import generated
from tests.harness.control_plane import ControlPlane

FILES = int(os.environ.get("ABAC_FILES", "1"))
QUESTIONS_PER_FILE = int(os.environ.get("ABAC_QUESTIONS", "500"))


@pytest.fixture(scope="module", params=range(FILES))
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def policy_file(seed, tmp_path_factory):
    path = tmp_path_factory.mktemp("abac") / "policy.jsonl"
    path.write_bytes(generated.policy_file(Random(seed), 40 + 10 * (seed % 5)))
    return path


@pytest.fixture(scope="module")
def abac_plane(policy_file):
    with ControlPlane(f"--authorization-policy-file={policy_file}", authorization_mode="ABAC") as plane:
        yield plane


def test_generated_questions_get_the_api_servers_answer(seed, policy_file, abac_plane):
    gate = Gate(mode=AuthorizationMode.ABAC, abac=parse_abac(policy_file.read_bytes(), "policy"))
    random = Random(seed)
    answers = []
    for _ in range(QUESTIONS_PER_FILE):
        spec = generated.question(random)
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
        theirs = abac_plane.api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        answers.append(theirs.json()["status"]["allowed"])
        assert gate.review_access(review)["status"]["allowed"] == answers[-1], json.dumps(spec)
    print(f"file {seed}: {answers.count(True)} allowed, {answers.count(False)} not")
    assert set(answers) == {True, False}
