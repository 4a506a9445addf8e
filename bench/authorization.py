"""Authorization against a long ABAC file, beside OPA with the same lines as indexed data."""

import json
import random

import msgspec

from bench import servers, workload
from bench.load import require
from bench.reviews import Answer, race
from bench.workload import JOBS, SERIAL

_USERS, _GROUPS, _LINES_EACH = 2000, 500, 4
_RESOURCES = ("pods", "services", "configmaps", "*")
_QUESTIONS = 1000
_SHARE_REFUSED = 0.1


def abac(plan, folder):
    """10,000 ABAC lines, asked by both kinds of review."""
    chance = random.Random(1)
    index = {
        "users": {f"user-{number}": _lines(chance) for number in range(_USERS)},
        "groups": {f"group-{number}": _lines(chance) for number in range(_GROUPS)},
    }
    (folder / "data.json").write_text(json.dumps(index))
    (folder / "abac.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in _abac_file(index)))
    questions = [_question(index, chance) for _ in range(_QUESTIONS)]

    def check_access_review(which, serial, answer):
        require(msgspec.json.decode(answer)["status"]["allowed"] == questions[which].allowed, answer)

    def check_admission(which, serial, answer):
        response = msgspec.json.decode(answer, type=Answer).response
        require(response.uid.startswith(serial) and response.allowed == questions[which].allowed, answer)

    flags = ["--authorization-mode=ABAC", f"--authorization-policy-file={folder / 'abac.jsonl'}"]
    with (
        servers.kubegraft("/authorize", *flags) as ours,
        servers.opa(JOBS / "abac.rego", folder / "data.json") as peer,
    ):
        for kind, review, check in (
            ("AdmissionReview", _admission_review, check_admission),
            ("SubjectAccessReview", _access_review, check_access_review),
        ):
            reviews = list(map(review, questions))
            yield from race(f"10,000 ABAC lines, {kind}", ours, peer, "OPA", reviews, check, plan, goal=2)


class _Question(msgspec.Struct):
    """May this user create a Pod in this namespace?"""

    user: str
    groups: list[str]
    namespace: str
    allowed: bool


def _lines(chance):
    return [
        {
            "namespace": f"team-{chance.randrange(1000)}",
            "apiGroup": "*",
            "resource": chance.choice(_RESOURCES),
            "readonly": chance.random() < 0.25,
        }
        for _ in range(_LINES_EACH)
    ]


def _abac_file(index):
    for field in ("user", "group"):
        for name, lines in index[f"{field}s"].items():
            for line in lines:
                spec = {field: name, **line}
                yield {
                    "apiVersion": "abac.authorization.kubernetes.io/v1beta1",
                    "kind": "Policy",
                    "spec": spec,
                }


def _question(index, chance):
    user = f"user-{chance.randrange(_USERS)}"
    groups = [f"group-{number}" for number in chance.sample(range(_GROUPS), 2)]
    lines = [*index["users"][user], *(line for group in groups for line in index["groups"][group])]
    granted = [
        line["namespace"] for line in lines if line["resource"] in ("pods", "*") and not line["readonly"]
    ]
    is_granted = granted and chance.random() > _SHARE_REFUSED
    namespace = chance.choice(granted) if is_granted else f"team-{chance.randrange(1000)}"
    return _Question(user, [*groups, "system:authenticated"], namespace, namespace in granted)


def _admission_review(question):
    review = workload.pod_review()
    user = {"username": question.user, "groups": question.groups}
    review["request"] |= {"namespace": question.namespace, "userInfo": user}
    return review


def _access_review(question):
    attributes = {
        "namespace": question.namespace,
        "verb": "create",
        "version": "v1",
        "resource": "pods",
        "name": f"checkout-{SERIAL}",
    }
    return {
        "kind": "SubjectAccessReview",
        "apiVersion": "authorization.k8s.io/v1",
        "metadata": {},
        "spec": {"resourceAttributes": attributes, "user": question.user, "groups": question.groups},
        "status": {"allowed": False},
    }
