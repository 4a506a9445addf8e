import json

import pytest

from tests.cli.commands import kubegraft, write
from tests.harness.objects import abac_line, deployment, manifest, pod, policy_yaml
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.harness.webhook import Webhook
from tests.server.samples import label_policy

ORIGINS = r"https://app.example.com,//.*\.example\.org(:|$)"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "tokens.csv"
    path.write_text("dev-token,dev,1\nguest-token,guest,2\n")
    return f"--token-auth-file={path}"


@pytest.fixture(scope="module")
def api(tmp_path_factory, tokens):
    folder = tmp_path_factory.mktemp("api")
    (folder / "policy.yaml").write_text(label_policy("team", "shop"))
    lines = abac_line(user="dev", nonResourcePath="/graft/*", namespace="shop", resource="pods")
    (folder / "abac.jsonl").write_text(lines)
    flags = ["--authorization-mode=ABAC", f"--authorization-policy-file={folder / 'abac.jsonl'}"]
    flags += ["--anonymous-reviews", "--api-prefix=/graft", f"--cors-allowed-origins={ORIGINS}"]
    with Webhook(f"--policies={folder}", tokens, *flags) as webhook:
        yield webhook


def preview(api, body, query=""):
    return api.post(f"/graft/v1/preview{query}", body, headers=bearer("dev-token"))


def decisions(webhook, path="/graft/v1/decisions"):
    return webhook.call("GET", path, headers=bearer("dev-token")).json()["items"]


@pytest.mark.parametrize(("method", "path"), [("POST", "/graft/v1/preview"), ("GET", "/graft/v1/decisions")])
@pytest.mark.parametrize(("headers", "code"), [({}, 401), (bearer("dev"), 401), (bearer("guest-token"), 403)])
def test_the_api_is_for_known_callers_whom_the_mode_allows(api, method, path, headers, code):
    assert api.call(method, path, headers=headers).status_code == code


def test_with_no_way_to_authenticate_the_api_is_closed(webhook):
    reply = webhook.call("GET", "/api/v1/decisions")
    assert reply.status_code == 401
    assert "--token-auth-file" in reply.json()["message"]


def test_preview_shows_a_manifest_as_the_caller_would_get_it(api):
    result = preview(api, pod(), "?namespace=shop").json()
    assert result["allowed"]
    assert result["object"]["metadata"]["labels"] == {"team": "shop"}
    assert [finding["name"] for finding in result["findings"]] == ["team"]


def test_preview_takes_several_documents_in_yaml(api):
    text = "\n---\n".join(f"# {name}\n{json.dumps(pod(namespace=name))}" for name in ("shop", "bank"))
    assert [result["code"] for result in preview(api, text.encode()).json()["items"]] == [200, 403]


def test_preview_agrees_with_the_command_on_a_workloads_pod(tokens, tmp_path):
    policies, objects = tmp_path / "policy.yaml", tmp_path / "objects.yaml"
    match = "{kinds: [Pod], namespaceSelector: {matchLabels: {tier: closed}}}"
    write(policies, policy_yaml("closed", f"match: {match}, allow: {{users: [admin]}}", "AccessPolicy"))
    with Webhook(f"--policies={policies}", tokens, "--authorization-mode=AlwaysAllow") as webhook:
        for tier, allowed in [("open", True), ("closed", False)]:
            write(
                objects,
                deployment(namespace="shop"),
                manifest("v1", "Namespace", "shop", labels={"tier": tier}),
            )
            reply = webhook.post("/api/v1/preview", objects.read_bytes(), headers=bearer("dev-token"))
            result = reply.json()["items"][0]
            command = kubegraft(f"preview -f {objects} --policies {policies} --as dev")
            assert (result["allowed"], command.exit_code) == (allowed, int(not allowed))
            assert result["message"] in command.stdout
            created = [(each["object"]["kind"], each["allowed"]) for each in result["created"]]
            assert created == [("ReplicaSet", True), ("Pod", allowed)]


def test_preview_takes_a_review_and_records_nothing(api):
    before = decisions(api)
    assert 'User "guest" cannot' in preview(api, review(pod(), user="guest")).json()["message"]
    assert decisions(api) == before


@pytest.mark.parametrize(("body", "why"), [(b"", "no object"), (b"a: [", "body:"), (b"a: b", "apiVersion")])
def test_preview_says_what_is_wrong_with_a_body(api, body, why):
    reply = preview(api, body)
    assert reply.status_code == 400
    assert why in reply.json()["message"]


def test_preview_refuses_more_than_the_api_server_would_take(api):
    assert preview(api, json.dumps(pod()).encode().ljust((3 << 20) + 1)).status_code == 413


def test_decisions_come_newest_first(api):
    first, second = review(pod()), review(pod(), user="guest")
    api.answer("/mutate", first)
    api.answer("/authorize", second)
    newest = decisions(api, "/graft/v1/decisions?limit=2")
    assert [(record["uid"], record["allowed"], record["findings"][0]["name"]) for record in newest] == [
        (second["request"]["uid"], False, "ABAC"),
        (first["request"]["uid"], True, "team"),
    ]


def test_a_flood_of_routine_decisions_is_bounded_and_pushes_out_no_refusal(api):
    refused = review(pod(), user="guest")
    api.answer("/authorize", refused)
    flood = [review(pod(), user="u" * 7000) for _ in range(150)]
    for each in flood:
        api.answer("/mutate", each)
    kept = {record["uid"] for record in decisions(api)}
    assert {refused["request"]["uid"], flood[-1]["request"]["uid"]} <= kept
    assert flood[0]["request"]["uid"] not in kept


def test_an_oversized_decision_is_cut_down_and_pushes_out_no_other(api):
    ordinary, huge = review(pod(), user="guest"), review(pod(), user="u" * (2 << 20))
    for each in (ordinary, huge):
        api.answer("/authorize", each)
    newest, earlier, *_ = decisions(api)
    assert (newest["uid"], earlier["uid"]) == (huge["request"]["uid"], ordinary["request"]["uid"])
    assert (newest["truncated"], newest["findings"][0]["name"]) == (True, "ABAC")
    assert len(json.dumps(newest)) < 8 << 10


def test_decisions_expire(tokens):
    with Webhook(tokens, "--anonymous-reviews", "--event-ttl=2s") as webhook:
        webhook.answer("/mutate", review(pod()))
        assert len(decisions(webhook, "/api/v1/decisions")) == 1
        wait_until(lambda: not decisions(webhook, "/api/v1/decisions"), "the decision to expire")


def test_decisions_can_be_turned_off(tokens):
    with Webhook(tokens, "--enable-logs-support=false") as webhook:
        assert webhook.call("GET", "/api/v1/decisions", headers=bearer("dev-token")).status_code == 404


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("https://app.example.com", True),
        ("https://a.example.org", True),
        ("http://a.example.org:3000", True),
        ("http://app.example.com", False),
        ("https://appxexample.com", False),
        ("https://app.example.com.other.test", False),
        ("https://a.example.org.other.test", False),
    ],
)
def test_only_the_listed_origins_pass_a_browsers_preflight(api, origin, allowed):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    reply = api.call("OPTIONS", "/graft/v1/preview", headers={"Origin": origin, **asking})
    assert reply.ok
    assert reply.headers.get("Access-Control-Allow-Origin") == (origin if allowed else None)
