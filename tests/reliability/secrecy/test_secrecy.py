"""A marker goes down every path, to a real API server and the real server, and comes out nowhere.

Each test also shows that its path was taken, since a path that is never reached leaks nothing.
"""

import json
from pathlib import Path

import pytest

from tests.cluster.objects import named, refusing
from tests.cluster.release import SECRET, Release, path_of
from tests.harness.control_plane import ControlPlane
from tests.harness.objects import abac_line
from tests.harness.processes import wait_until
from tests.harness.reviews import review
from tests.reliability import faulty_server
from tests.reliability.secrecy.cases import ENCODED, MARKER, cases, secret, secret_pod
from tests.server.samples import connect, raw_post, read_reply

TOKEN = f"{MARKER}-token"
CALLER = {"Authorization": f"Bearer {TOKEN}"}
AUDIT_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
FILES = {
    "policies/secret.yaml": json.dumps(secret("stray")),
    "abac.jsonl": abac_line(user="caller", nonResourcePath="*"),
    "tokens.csv": f"{TOKEN},caller,1\n{MARKER}-other,stranger,2\n",
}


class Witness:
    """Drives the two servers, and gathers all that they tell anyone but the object's sender."""

    def __init__(self, release, webhook, folder):
        self.release, self.webhook, self.folder = release, webhook, folder
        self._said = []

    def create(self, obj, **options):
        reply = self.release.create(obj, dry_run=False, **options)
        self._said += [reply.headers.get("Warning", "")]
        if "admission webhook" in reply.text:  # controllers copy a refusal into Events
            self._said.append(reply.text)
        return reply

    def decisions(self):
        return self.webhook.call("GET", "/api/v1/decisions", headers=CALLER).json()["items"]

    def events(self):
        return self.release.get("/api/v1/events")["items"]

    def audit_log(self):
        return (self.folder / "audit.log").read_text()

    def records(self):
        policies = [self.release.get(f"/apis/kubegraft.io/v1alpha1/{k}policies") for k in ("patch", "access")]
        return {
            "log": self.webhook.process.log,
            "metrics": self.webhook.get("/metrics").text,
            "decisions": json.dumps(self.decisions()),
            "Events": json.dumps(self.events()),
            "statuses": json.dumps(policies),
            "audit annotations": "\n".join(
                json.dumps(json.loads(line).get("annotations")) for line in self.audit_log().split("\n")[:-1]
            ),
            "warnings and refusals": "\n".join(self._said),
        }


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrecy")
    (folder / "policies").mkdir()
    for name, text in (FILES | {"audit.json": json.dumps(AUDIT_POLICY)}).items():
        (folder / name).write_text(text)
    flags = [
        *(
            "--log-level=debug",
            "--anonymous-reviews",
            "--allow-privileged=false",
            "--portal-net=127.77.0.0/16",
        ),
        *("--authorization-mode=ABAC", f"--authorization-policy-file={folder / 'abac.jsonl'}"),
        *(f"--policies={folder / 'policies'}", f"--token-auth-file={folder / 'tokens.csv'}"),
    ]
    auditing = [f"--audit-policy-file={folder / 'audit.json'}", f"--audit-log-path={folder / 'audit.log'}"]
    with ControlPlane(*auditing) as plane:
        release = Release(plane)
        with release.replica(*flags, command=faulty_server.COMMAND) as webhook:
            webhook.ca_file = str(folder / "ca.crt")
            Path(webhook.ca_file).write_bytes(wait_until(release.ca_bundle, "the CA to be published"))
            release.enforce(*(policy for policy, _, _ in cases()))
            yield Witness(release, webhook, folder)


@pytest.fixture
def witness(running):
    yield running
    own_token = json.loads(running.release.kubeconfig.read_text())["users"][0]["user"]["token"]
    own_key = running.release.get(SECRET)["data"]["tls.key"]
    secrets = (MARKER, ENCODED[:-4], own_token[-20:], own_key[60:80], "PRIVATE KEY")
    for place, text in running.records().items():
        assert not [line for line in text.splitlines() if any(each in line for each in secrets)], place


def test_policies_that_patch_refuse_and_fail_in_every_mode(witness):
    for _, obj, _ in cases():
        witness.create(obj)

    findings = [finding for decision in witness.decisions() for finding in decision["findings"]]
    outcomes = {finding["name"]: finding["outcome"] for finding in findings}
    assert outcomes == {policy["metadata"]["name"]: outcome for policy, _, outcome in cases() if outcome}
    reported = {name for name, outcome in outcomes.items() if outcome != "patched" or name.endswith("audit")}
    with_events = {name for name in reported if outcomes[name] != "refused" or not name.endswith("warn")}
    wait_until(lambda: with_events <= {each["involvedObject"]["name"] for each in witness.events()}, "Events")
    records = witness.records()
    assert all(name in records["log"] for name in reported)
    assert all(name in records["audit annotations"] for name in outcomes)
    assert all(name in records["warnings and refusals"] for name in outcomes if name.endswith("warn"))


def test_changes_to_a_stored_object_and_connections_to_it(witness):
    release, match = witness.release, {"kinds": ["Pod", "Secret"], "names": ["kept"]}
    command = {"path": "object.command", "operator": "Matches", "values": ["hush.*"]}
    for obj in (secret("kept"), secret_pod("kept")):
        release.plane.kubectl("apply", "-f-", input=obj)
    release.enforce(
        refusing("frozen", match, fields=["object.metadata.annotations"]),
        refusing("kept", match | {"operations": ["DELETE"]}),
        refusing("no-exec", {"kinds": ["Pod"], "subresources": ["exec"], "where": [command]}),
    )
    pod_path, eviction = path_of(secret_pod("kept")), named("policy/v1", "Eviction", "kept")
    refusals = [
        release.plane.api("PUT", path_of(secret("kept")), secret("kept")),
        release.plane.api("DELETE", path_of(secret("kept"))),
        release.plane.api("POST", f"{pod_path}/eviction", eviction),
        release.plane.api("POST", f"{pod_path}/exec?command={MARKER}&stdout=true"),
    ]
    assert [(reply.status_code, "AccessPolicy" in reply.text) for reply in refusals] == [(403, True)] * 4


def test_the_guards_and_the_mode(witness):
    privileged = secret_pod("privileged")
    privileged["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    service = named("v1", "Service", spec={"ports": [{"port": 80}], "externalIPs": ["127.77.1.23"]})
    witness.release.plane.kubectl(
        "create", "clusterrolebinding", "a", "--clusterrole=cluster-admin", "--user=a"
    )

    assert "allow-privileged" in witness.create(privileged).text
    assert "no line of the ABAC policy" in witness.create(secret("gated"), user="a").text
    assert "portal-net" in witness.webhook.answer("/validate", review(service))["status"]["message"]
    assert not [place for place, text in witness.records().items() if "127.77.1.23" in text]


@pytest.mark.parametrize("word", ["bug-in-guard", "bug-in-answer"])
def test_an_exception_that_quotes_the_object(witness, word):
    before = witness.webhook.process.log.count("RuntimeError")
    assert witness.create(secret_pod(word)).status_code == 500
    assert witness.webhook.process.log.count("RuntimeError") > before


def test_malformed_reviews(witness):
    sent = review(secret_pod("malformed"))
    text = json.dumps(sent)
    bodies = [
        MARKER,
        text[:-9],
        text.replace("CREATE", MARKER),
        text.replace("AdmissionReview", MARKER),
        json.dumps(sent | {"request": sent["request"] | {"object": MARKER}}),
        json.dumps({"apiVersion": MARKER, "kind": "SubjectAccessReview", "spec": {"groups": MARKER}}),
    ]
    for path in ("/mutate", "/validate", "/authorize", "/probe"):
        assert {witness.webhook.post(path, body.encode()).status_code for body in bodies} == {400}
    for request in (f"{MARKER}\r\n\r\n".encode(), raw_post(b"", headers=f"Authorization Bearer {TOKEN}\r\n")):
        with connect(witness.webhook) as connection:
            connection.sendall(request)
            assert read_reply(connection).status == 400


@pytest.mark.parametrize(
    ("authorization", "code"),
    [(f"Bearer {TOKEN}", 200), (f"Bearer {MARKER}-other", 403), (f"Bearer {MARKER}", 401), (TOKEN, 401)],
)
def test_bearer_tokens(witness, authorization, code):
    reply = witness.webhook.call(
        "GET", f"/api/v1/decisions?token={TOKEN}", headers={"Authorization": authorization}
    )
    assert reply.status_code == code
    assert MARKER not in reply.text


def test_previews(witness):
    def preview(body):
        return witness.webhook.post("/api/v1/preview", body, headers=CALLER).status_code

    assert {preview(body) for _, obj, _ in cases() for body in (obj, review(obj))} == {200}
    assert preview(secret("undecodable") | {"immutable": MARKER}) == 400


SECRET_HEAD = "apiVersion: v1\nkind: Secret\nstringData:\n"
BROKEN_SECRETS = [
    f'{SECRET_HEAD}  key: "{MARKER}\n',
    f"{SECRET_HEAD}  key: {MARKER}: x\n",
    f"{SECRET_HEAD}  key: *{MARKER}\n",
    f"{SECRET_HEAD}  key: !!int {MARKER}\n",
    f"{SECRET_HEAD}  key: !{MARKER}!x y\n",
    f'{SECRET_HEAD}  key: "\\{MARKER}"\n',
    f"{SECRET_HEAD}\tkey: {MARKER}\n",
    f"{SECRET_HEAD}  key: x\n--- {MARKER}\n",
    f'{{"kind": "Secret", "data": {{"key": "{ENCODED}"',
    MARKER,
]


def test_the_words_for_a_broken_manifest(witness):
    """A reload logs these same words."""
    replies = [
        witness.webhook.post("/api/v1/preview", text.encode(), headers=CALLER) for text in BROKEN_SECRETS
    ]
    assert {reply.status_code for reply in replies} == {400}
    assert not [reply.text for reply in replies if MARKER in reply.text or ENCODED in reply.text]


def test_files_that_break_while_they_hold_a_secret(witness):
    broken = {
        "policies/secret.yaml": BROKEN_SECRETS[0],
        "tokens.csv": f'{TOKEN},"caller\n',
        "abac.jsonl": FILES["tokens.csv"] + json.dumps(secret("misplaced")),
    }
    for name, text in broken.items():
        (witness.folder / name).write_text(text)
    wait_until(lambda: all(f"{name}:" in witness.webhook.process.log for name in broken), "each to be named")
