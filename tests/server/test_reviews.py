import json

import pytest

from kubegraft import __version__
from tests.harness.objects import pod
from tests.harness.reviews import patched, review


def altered(**request_fields):
    body = review(pod())
    body["request"] = {k: v for k, v in (body["request"] | request_fields).items() if v is not ...}
    return json.dumps(body).encode()


def nested(depth):
    return altered(object={"spec": "HERE"}).replace(b'"HERE"', b"[" * depth + b"1" + b"]" * depth)


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_an_answer_has_the_version_and_uid_of_its_review(webhook, version):
    sent = review(pod(), version=version)
    answer = webhook.post("/mutate?timeout=10s", sent).json()
    assert (answer["apiVersion"], answer["kind"]) == (sent["apiVersion"], "AdmissionReview")
    assert answer["response"]["uid"] == sent["request"]["uid"]
    assert answer["response"]["patchType"] == "JSONPatch"
    assert patched(pod(), answer["response"]) == pod(labels={"team": "shop"})


def test_the_authors_of_a_patch_are_in_the_audit_annotations(webhook):
    [finding] = json.loads(webhook.answer("/mutate", review(pod()))["auditAnnotations"]["findings"])
    assert (finding["author"], finding["name"], finding["outcome"]) == ("PatchPolicy", "team", "patched")
    assert [change["step"] for change in finding["changes"]] == [0]


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/mutate", review(pod(labels={"team": "shop"}))),
        ("/mutate", review(pod(), operation="DELETE")),
        ("/mutate", review({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}})),
        ("/validate", review(pod())),
        ("/authorize", review(pod(namespace="shop"))),
    ],
)
def test_with_nothing_to_change_the_answer_only_allows(webhook, path, sent):
    assert webhook.answer(path, sent) == {"uid": sent["request"]["uid"], "allowed": True}


def test_a_refusal_is_answered_logged_once_and_counted(webhook):
    counted = webhook.metric("kubegraft_reviews_total", path="/authorize", result="refused")
    sent = review(pod(namespace="shop"), user="guest")
    response = webhook.answer("/authorize", sent)
    assert not response["allowed"]
    assert response["status"]["code"] == 403
    assert all(word in response["status"]["message"] for word in ("guest", "create", "pods", "shop"))
    [entry] = [entry for entry in webhook.log_entries() if entry.get("uid") == sent["request"]["uid"]]
    assert (entry["message"], entry["user"]) == ("refused", "guest")
    assert webhook.metric("kubegraft_reviews_total", path="/authorize", result="refused") == counted + 1


@pytest.mark.parametrize("path", ["/mutate", "/validate", "/authorize"])
@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"", "not JSON"),
        (b"{not json", "not JSON"),
        (altered(name="HERE").replace(b"HERE", b"\xff"), "UTF-8"),
        (b"[]", "Expected `object`, got `array`"),
        (b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}', "`request`"),
        (json.dumps(review(pod(), version="v2")).encode(), "$.apiVersion"),
        (json.dumps(pod()).encode(), "not a valid AdmissionReview"),
        (altered(uid=...), "`uid`"),
        (altered(uid=""), "request.uid is empty"),
        (altered(operation="PATCH"), "$.request.operation"),
        (altered(object=None), "request.object is missing"),
        (altered(object=[]), "$.request.object"),
        (altered(userInfo={"groups": "admins"}), "$.request.userInfo.groups"),
        (nested(200), "128 levels"),
        (nested(100_000), "128 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_review_gets_a_400_that_says_why(webhook, path, body, why):
    reply = webhook.post(path, body)
    assert reply.status_code == 400
    assert why in reply.json()["message"]


MISSHAPEN = pod() | {"spec": {"containers": 5}}
WIDGET_KIND = {"group": "example.com", "version": "v1", "kind": "Widget"}


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (altered(object=MISSHAPEN), "spec.containers: the API server takes only a list here"),
        (altered(object={"spec": MISSHAPEN["spec"]}), "not those of request.kind"),
        (altered(object=MISSHAPEN, kind=WIDGET_KIND), "not those of request.kind"),
        (
            altered(object=MISSHAPEN | {"apiVersion": "example.com/v1", "kind": "Widget"}, kind=WIDGET_KIND),
            "spec.containers",
        ),
    ],
    ids=["wrong-type", "no-kind", "other-kind", "other-resource"],
)
def test_a_failure_on_an_object_that_no_api_server_would_send_is_blamed_on_that_object(webhook, body, why):
    reply = webhook.post("/validate", body)
    assert reply.status_code == 400
    assert why in reply.json()["message"]


@pytest.mark.parametrize(("method", "path", "code"), [("GET", "/mutate", 405), ("POST", "/nowhere", 404)])
def test_a_wrong_path_or_method_gets_a_status_object(webhook, method, path, code):
    reply = webhook.call(method, path)
    assert (reply.status_code, reply.json()["kind"], reply.json()["code"]) == (code, "Status", code)


def test_the_read_only_port_shows_health_and_serves_nothing_else(webhook):
    assert (webhook.get("/healthz").text, webhook.get("/readyz").text) == ("ok", "ok")
    assert webhook.get("/version").json()["version"] == __version__
    assert webhook.metric("kubegraft_policies", kind="PatchPolicy") == 1
    assert webhook.metric("kubegraft_certificate_expiry_timestamp_seconds") > 0
    assert [webhook.get(path).status_code for path in ("/mutate", "/api/v1/decisions")] == [404, 404]


def test_the_log_starts_with_where_the_server_listens(webhook):
    expected = {"message": "serving", "address": "127.0.0.1", "port": webhook.port, "filePolicies": 1}
    assert webhook.log_entries()[0].items() >= expected.items()
