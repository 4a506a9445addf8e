"""A bug refuses the request, unless the policy that it is in was meant never to refuse one."""

import pytest

from tests.harness.objects import abac_line, pod
from tests.harness.reviews import patched, review
from tests.harness.webhook import Webhook
from tests.reliability import faulty_server
from tests.server.samples import label_policy, policy

HAS_BUG = [{"path": "object.metadata.annotations.size", "operator": "Gt", "values": [1]}]
SETTINGS = {
    "fail": {},
    "ignore": {"failurePolicy": "Ignore"},
    "warn": {"mode": "Warn"},
    "audit": {"mode": "Audit"},
}


def buggy_policies(setting):
    """Each applies only to the Pod of its own name."""

    def match(place, **more):
        return {"kinds": ["Pod"], "names": [f"{place}-{setting}"], **more}

    spec, label = SETTINGS[setting], {"ensure": {"metadata": {"labels": {"half": "done"}}}}
    yield policy(f"match-{setting}", match=match("match", where=HAS_BUG), steps=[label], **spec)
    yield policy(f"step-{setting}", match=match("step"), steps=[label, label | {"where": HAS_BUG}], **spec)
    if setting != "ignore":
        yield policy(f"access-{setting}", "AccessPolicy", match=match("access", where=HAS_BUG), **spec)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    buggy = [text for setting in SETTINGS for text in buggy_policies(setting)]
    (folder / "policies.json").write_text("".join([label_policy("sound", "yes"), *buggy]))
    (folder / "abac.jsonl").write_text(abac_line(user="*", namespace="*", resource="*", nonResourcePath="*"))
    flags = ["--authorization-mode=ABAC", f"--authorization-policy-file={folder / 'abac.jsonl'}"]
    with Webhook(f"--policies={folder}", *flags, command=faulty_server.COMMAND) as webhook:
        yield webhook


def meet_bug(webhook, name):
    obj = pod(name, annotations={"size": "bug-in-condition"})
    return obj, webhook.answer("/validate" if name.startswith("access") else "/mutate", review(obj))


@pytest.mark.parametrize("name", ["match-fail", "step-fail", "access-fail"])
def test_a_bug_in_an_enforced_policy_refuses_and_names_it(faulty, name):
    _, response = meet_bug(faulty, name)
    assert (response["allowed"], response["status"]["code"], response.get("patch")) == (False, 500, None)
    assert f'"{name}" failed' in response["status"]["message"]
    assert faulty.metric("kubegraft_policy_outcomes_total", policy=name, outcome="failed") == 1


@pytest.mark.parametrize("setting", ["ignore", "warn", "audit"])
@pytest.mark.parametrize("place", ["match", "step"])
def test_otherwise_only_that_policys_changes_are_lost(faulty, place, setting):
    obj, response = meet_bug(faulty, f"{place}-{setting}")
    assert response["allowed"]
    assert patched(obj, response)["metadata"]["labels"] == {"sound": "yes"}
    assert len(response.get("warnings", ())) == (setting != "audit")
    assert f"{place}-{setting}" in response["auditAnnotations"]["findings"]


@pytest.mark.parametrize("setting", ["warn", "audit"])
def test_a_bug_in_an_access_policy_on_trial_refuses_nothing(faulty, setting):
    _, response = meet_bug(faulty, f"access-{setting}")
    assert response["allowed"]
    assert f"access-{setting}" in response["auditAnnotations"]["findings"]


@pytest.mark.parametrize(
    ("path", "word"),
    [("/mutate", "bug-in-diff"), ("/validate", "bug-in-guard"), ("/authorize", "bug-in-mode")],
)
def test_a_bug_outside_the_policies_refuses_in_a_review(faulty, path, word):
    """An HTTP error would let the request in wherever the webhook is registered with `Ignore`."""
    response = faulty.answer(path, review(pod(word), user=word))
    assert (response["allowed"], response["status"]["code"], response.get("patch")) == (False, 500, None)
    assert faulty.answer(path, review(pod()))["allowed"]


def test_a_bug_in_writing_the_answer_is_an_http_error_and_costs_no_other_request(faulty):
    assert faulty.post("/mutate", review(pod("bug-in-answer"))).status_code == 500
    assert faulty.answer("/mutate", review(pod()))["allowed"]


@pytest.mark.parametrize(("user", "granted"), [("dev", True), ("bug-in-mode", False)])
def test_a_bug_in_the_mode_grants_nothing(faulty, user, granted):
    spec = {"user": user, "groups": ["system:authenticated"], "nonResourceAttributes": {"path": "/"}}
    sent = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
    reply = faulty.post("/authorize", sent)
    assert (reply.ok and reply.json()["status"]["allowed"]) == granted
