"""Numbered versions of the server's files, and reviews whose right answer under each version is known.

The answers are worked out here by hand, with none of kubegraft's code.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.harness.objects import abac_line, pod
from tests.harness.reviews import patched, review
from tests.server.samples import label_policy, policy

POLICIES, ABAC = "policies", "abac"


def policy_files(version):
    """Each file leaves the version's mark, and one policy has a new name every time."""
    level = {"name": "VERSION", "value": f"v{version}"}
    return {
        "defaults.json": policy(
            "defaults",
            steps=[
                {"each": "containers", "default": {"env": [level]}},
                {"ensure": {"metadata": {"labels": {"from": {"$from": "object.metadata.namespace"}}}}},
            ],
        ),
        "label.json": label_policy(f"v{version}", "yes"),
        "mirror.json": policy(
            "mirror", steps=[{"images": [{"from": "docker.io", "to": f"v{version}.test"}]}]
        ),
        "refusals.json": "".join(
            policy(
                name,
                "AccessPolicy",
                match={"kinds": ["Secret"], "operations": ["DELETE"]},
                mode=mode,
                allow={"users": [f"user-{version % 3}"]},
                message=f"<v{version}>",
            )
            for name, mode in (("keep", "Enforce"), ("warn", "Warn"))
        ),
    }


def abac_files(version):
    """A SubjectAccessReview's answer names the line, which tells the version."""
    grant = abac_line(user=f"user-{version % 3}", namespace="shop", resource="*", apiGroup="*")
    return {"abac.jsonl": "#\n" * version + abac_line(user="reader", nonResourcePath="*") + grant}


class Case(NamedTuple):
    path: str
    body: dict
    depends_on: str
    is_right: Callable[[dict, int], bool]  # given the answer and a version


def _patching(chance, containers=None):
    # Names never repeat, so that a cache or a metric that keeps them would grow.
    name, namespace = (f"n{chance.getrandbits(48)}" for _ in range(2))
    count = containers or chance.randint(1, 4)

    def pod_with(labels, **container):
        containers = [{"name": f"c{index}", **container} for index in range(count)]
        return pod(name, namespace=namespace, labels=labels) | {"spec": {"containers": containers}}

    def is_right(answer, version):
        expected = pod_with(
            {name: "kept", "from": namespace, f"v{version}": "yes"},
            image=f"v{version}.test/library/{name}:1",
            env=[{"name": "VERSION", "value": f"v{version}"}],
        )
        return answer["response"]["allowed"] and patched(sent, answer["response"]) == expected

    sent = pod_with({name: "kept"}, image=f"{name}:1")
    return Case("/mutate", review(sent), POLICIES, is_right)


def _long_patching(chance):
    """Too slow for the event loop, so it runs on a thread while the files change."""
    return _patching(chance, containers=1500)


def _unmatched(chance):
    sent = review({"apiVersion": f"g{chance.getrandbits(48)}.test/v1", "kind": "Widget", "metadata": {}})
    allowed = {"uid": sent["request"]["uid"], "allowed": True}
    path = chance.choice(["/mutate", "/validate"])
    return Case(path, sent, POLICIES, lambda answer, _: answer["response"] == allowed)


def _deletion(chance):
    user = f"user-{chance.randrange(3)}"
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"n{chance.getrandbits(48)}"}}

    def is_right(answer, version):
        response = answer["response"]
        if user == f"user-{version % 3}":
            return response["allowed"] and "warnings" not in response
        said = [response.get("status", {}).get("message", ""), *response.get("warnings", ())]
        return not response["allowed"] and [f"<v{version}>" in text for text in said] == [True, True]

    return Case("/validate", review(secret, operation="DELETE", user=user), POLICIES, is_right)


def _guarded(chance):
    sent, is_privileged = pod(), chance.random() < 0.2
    sent["spec"]["containers"][0]["securityContext"] = {"privileged": is_privileged}
    return Case(
        "/validate", review(sent), POLICIES, lambda answer, _: answer["response"]["allowed"] != is_privileged
    )


def _gated(chance):
    user, namespace = f"user-{chance.randrange(3)}", chance.choice(["shop", "shop", "other"])

    def is_right(answer, version):
        return answer["response"]["allowed"] == ((user, namespace) == (f"user-{version % 3}", "shop"))

    return Case("/authorize", review(pod(namespace=namespace), user=user), ABAC, is_right)


def _access_review(chance):
    spec = {"user": "reader", "nonResourceAttributes": {"verb": "get", "path": f"/{chance.getrandbits(48)}"}}
    sent = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}

    def is_right(answer, version):
        return answer["status"]["allowed"] and f"line {version + 1} " in answer["status"]["reason"]

    return Case("/authorize", sent, ABAC, is_right)


def _malformed(chance):
    sent = json.loads(json.dumps(review(pod())).replace(chance.choice(["uid", "CREATE"]), "other"))
    return Case("/mutate", sent, POLICIES, lambda answer, _: answer.get("code") == 400)


_SHARES = {
    _patching: 35,
    _unmatched: 15,
    _deletion: 10,
    _guarded: 10,
    _gated: 15,
    _access_review: 14,
    _malformed: 1,
    _long_patching: 0.02,
}


def random_case(chance):
    [make] = chance.choices(list(_SHARES), list(_SHARES.values()))
    return make(chance)
