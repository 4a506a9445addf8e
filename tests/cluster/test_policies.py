"""Policies by `kubectl apply`: their checks, their status, their rules and their Events."""

import functools
import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from kubegraft.patch.last_applied import LAST_APPLIED
from tests.cluster.objects import config_map, labelling, named, namespace, pod, refusing
from tests.cluster.release import MUTATING, path_of, paused
from tests.harness import objects
from tests.harness.docs import blocks, page
from tests.harness.helm import CHART, helm
from tests.harness.objects import crd, policy
from tests.harness.processes import wait_until
from tests.harness.tools import tool
from tests.policy.exemptions.samples import POLICIES, exemption

WRITES = "CREATE,UPDATE"
MARKER = "s3cr3t-marker"


def test_with_no_policy_no_request_is_sent(release, replica):
    before = replica.metric("kubegraft_reviews_total")
    for obj in (config_map(), pod(), named("v1", "Namespace", namespace=None)):
        assert release.create(obj).ok
    assert replica.metric("kubegraft_reviews_total") == before


def test_kubectl_wait_returns_only_once_each_generation_is_in_force(release):
    for value, kind, obj in (("a", "ConfigMap", config_map()), ("b", "Pod", pod()), ("c", "Pod", pod())):
        release.apply(labelling("team", kind, value))
        release.plane.kubectl("wait", "--for=condition=Ready", "ppol/team")
        assert release.labels_given_to(obj) == {"team": value}
    table = release.plane.kubectl("get", "kubegraft").stdout.splitlines()
    assert table[0].split() == ["NAME", "MODE", "PRIORITY", "KINDS", "READY", "REASON", "AGE"]
    assert table[1].split()[:-1] == [
        "patchpolicy.kubegraft.io/team",
        "Enforce",
        "0",
        '["Pod"]',
        "True",
        "InForce",
    ]


def test_the_first_policy_in_the_docs_does_what_they_show(release, tmp_path):
    section = page("docs/install.md").partition("## A first policy")[2].partition("\n## ")[0]
    manifest, *listings = blocks(section, r"\w+")
    (tmp_path / "policy.yaml").write_text(manifest)
    environment = release.plane.environment | {"PATH": f"{Path(tool('kubectl')).parent}:{os.environ['PATH']}"}
    assert len(listings) == 4
    for commands, shown in (listings[:2], listings[2:]):
        ran = subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert shown.strip() in ran.stdout + ran.stderr


@pytest.mark.slow
def test_an_exemptions_status_says_what_is_missing_and_when_it_has_expired(release, replica):
    guard, exempting = refusing("p", "ConfigMap"), exemption("{names: [sample]}", "AccessPolicy")
    release.apply(exempting)
    assert release.wait_for(exempting, "NotFound")["message"] == 'policies[0]: there is no AccessPolicy "p"'
    release.enforce(guard, exempting)
    assert release.create(config_map(), dry_run=False).ok
    release.delete(config_map())
    assert release.create(config_map("other")).status_code == 403
    assert replica.metric("kubegraft_policy_outcomes_total", policy="p", outcome="exempt") == 1
    events = "/api/v1/namespaces/default/events?fieldSelector=reason=Exempt"
    [event] = wait_until(lambda: release.get(events)["items"], "the Event")
    assert (event["type"], 'by Exemption "e"' in event["message"]) == ("Normal", True)

    exempting["spec"]["expires"] = f"{datetime.now(UTC) + timedelta(seconds=2):%FT%TZ}"
    release.apply(exempting)
    assert release.wait_for(exempting, "Expired")["status"] == "True"
    assert release.create(config_map()).status_code == 403


@pytest.mark.slow
def test_an_exemption_that_exempts_nothing_does_not_stall_helm(release, tmp_path):
    """The chart is cut down to its `policies`, since no Pod could become ready here."""
    shutil.copy(CHART / "Chart.yaml", tmp_path)
    (tmp_path / "templates").mkdir()
    shutil.copy(CHART / "templates/policies.yaml", tmp_path / "templates")
    lapsed = {"Expired": exemption(name="old", expires="2020-01-01T00:00:00Z"), "NotFound": exemption()}
    run = functools.partial(helm, version="4", environment=release.plane.environment)
    run("install", "lapsed", tmp_path, values={"policies": [*lapsed.values()]})
    try:
        for reason, each in lapsed.items():
            release.wait_for(each, reason)
        run("upgrade", "lapsed", tmp_path, "--wait", "--timeout=20s")
    finally:
        run("uninstall", "lapsed")


@pytest.mark.slow
def test_a_patched_deployment_shows_no_drift_in_a_dry_run_and_stays_its_owners(release):
    steps = [
        {"images": [{"from": "docker.io", "to": "m.test"}]},
        {"ensure": {"metadata": {"labels": {"a": "b"}}}},
    ]
    release.enforce(objects.policy("mirror", "Deployment", steps=steps))
    for image in ("nginx:1", "nginx:2"):
        written = objects.deployment("drift", image=image, namespace="default")
        release.plane.kubectl("apply", "--server-side", "-f-", input=written)
        assert release.plane.kubectl("diff", "--server-side", "-f-", input=written).stdout == ""
    stored = release.get(path_of(written))
    release.delete(written)
    (entry,) = stored["metadata"]["managedFields"]
    assert stored["spec"]["template"]["spec"]["containers"][0]["image"] == "m.test/library/nginx:2"
    assert (stored["metadata"]["labels"], "f:metadata" in entry["fieldsV1"]) == ({"a": "b"}, False)


def test_a_policy_is_sent_the_status_updates_that_could_leave_an_exemption(release):
    by_label = exemption("{objectSelector: {matchLabels: {legacy: 'yes'}}}", "ValidationPolicy")
    status = "/v1/pods/status UPDATE"
    release.enforce(POLICIES["ValidationPolicy"])
    assert status not in release.rules()["validate"]
    release.enforce(by_label)
    assert status in release.rules()["validate"]
    release.delete(by_label)
    wait_until(lambda: status not in release.rules()["validate"], "the rule to be taken out", 30)


def test_a_policy_on_exemptions_fails_closed_and_never_stops_a_deletion(release, replica):
    stored = exemption("{names: [a]}", "AccessPolicy", name="stored")
    release.apply(stored)
    match = {"kinds": ["kubegraft.io/Exemption"], "operations": ["CREATE", "UPDATE", "DELETE"]}
    release.enforce(refusing("who", match, allow={"groups": ["security"]}))
    assert release.create(exemption()).status_code == 403
    with paused(replica.worker_pid):
        reply = release.create(exemption(), params={"timeout": "2s"})
        assert reply.status_code >= 500
        release.delete(stored)


def test_kubectl_explain_describes_the_fields(release):
    explained = release.plane.kubectl("explain", "patchpolicy.spec.steps.ensure").stdout
    assert "A fragment that the object must contain" in explained


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"exlude": [{"namespaces": ["a"]}]}, "did you mean `exclude`"),
        ({"mode": "enforce"}, "spec.mode"),
        ({"steps": [{"ensure": {"spec": {"containerz": []}}}]}, "did you mean `containers`"),
        ({"steps": [{"merge": {"metadata": {"labels": {"old": None}}}}]}, "{$delete: true}"),
    ],
)
def test_a_bad_policy_is_refused_at_apply(release, spec, message):
    bad = labelling("bad", "Pod")
    release.plane.kubectl("apply", "-f-", input=bad)
    bad["spec"] |= spec
    result = release.plane.kubectl("apply", "-f-", input=bad, check=False)
    assert result.returncode
    assert message in result.stderr


def test_a_policy_that_turns_bad_keeps_its_last_good_version_on_every_replica(release, replica):
    good = labelling("team", "ConfigMap", "good")
    release.enforce(good)
    release.store_unchecked(labelling("team", "ConfigMap", "bad", exlude=[]))

    condition = release.wait_for(good, "Invalid")
    assert condition["status"] == "False"
    assert "spec.exlude" in condition["message"]
    assert "last good version stays in force" in condition["message"]
    assert release.get(path_of(good))["status"]["observedGeneration"] == 1
    assert release.labels_given_to(config_map()) == {"team": "good"}
    assert replica.metric("kubegraft_invalid_policies") == 1
    with release.replica() as newcomer:
        assert newcomer.metric("kubegraft_policies", kind="PatchPolicy") == 1


def test_a_policy_that_lost_a_null_unseen_is_not_put_in_force(release):
    written = policy("lossy", "ConfigMap", steps=[{"merge": {"data": {"old": None, "new": "x"}}}])
    lossy = policy("lossy", "ConfigMap", steps=[{"merge": {"data": {"new": "x"}}}])
    lossy["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(written)}
    release.store_unchecked(lossy)
    message = release.wait_for(lossy, "Invalid")["message"]
    assert "{$delete: true}" in message
    assert "It is not in force" in message
    release.plane.kubectl("wait", "--for=condition=Stalled", "--timeout=1s", "ppol/lossy")


def test_a_policy_on_an_excluded_namespace_gets_a_warning(release):
    futile = labelling("futile", {"kinds": ["ConfigMap"], "namespaces": ["kube-system"]})
    assert "kube-system is never sent" in release.plane.kubectl("apply", "-f-", input=futile).stderr
    assert "kube-system is never sent" in release.wait_for(futile, "InForce")["message"]
    assert release.labels_given_to(config_map(namespace="kube-system")) == {}


def test_rules_name_only_what_the_policies_need(release):
    release.enforce(
        labelling("pods", "Pod"),
        labelling("nodes", {"kinds": ["Node"], "operations": ["CREATE"]}),
        refusing("exec", {"kinds": ["Pod"], "subresources": ["exec"], "operations": ["CONNECT"]}),
    )
    rules = release.rules()
    del rules["policies.validate"]
    assert rules == {
        "mutate": [f"/*/pods {WRITES}", "/*/pods/ephemeralcontainers UPDATE"],
        "cluster.mutate": ["/*/nodes CREATE"],
        "control-plane.mutate": ["/*/nodes CREATE"],
        "validate": ["/v1/pods/exec CONNECT"],
    }


def test_an_old_api_version_is_no_way_round_a_refusal(release):
    where = [{"path": "object.spec.metrics", "operator": "Exists"}]
    release.enforce(refusing("metrics", {"kinds": ["HorizontalPodAutoscaler"], "where": where}))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 2, "targetCPUUtilizationPercentage": 50}
    assert release.create(named("autoscaling/v1", "HorizontalPodAutoscaler", spec=spec)).status_code == 403


def test_wiped_rules_and_ca_bundle_come_back(release):
    release.enforce(labelling("team", "ConfigMap"))
    before = release.rules(), release.ca_bundle()
    wipe = [{"op": "remove", "path": f"/webhooks/0/{field}"} for field in ("rules", "clientConfig/caBundle")]
    release.write("PATCH", MUTATING, wipe, content_type="application/json-patch+json")
    wait_until(lambda: (release.rules(), release.ca_bundle()) == before, "the restoration")
    assert release.labels_given_to(config_map()) == {"team": "yes"}


def test_a_deleted_configuration_stays_deleted_and_policies_say_so(release):
    team = labelling("team", "ConfigMap")
    release.enforce(team)
    saved = release.get(MUTATING)
    release.write("DELETE", MUTATING, None)
    try:
        assert release.wait_for(team, "NotRegistered")["status"] == "False"
        assert release.plane.api("GET", MUTATING).status_code == 404
    finally:
        release.write("POST", MUTATING.rpartition("/")[0], saved | {"metadata": {"name": "kubegraft"}})
    release.wait_for(team, "InForce")


def test_a_namespace_is_seen_the_moment_that_it_is_made(release):
    release.enforce(labelling("team", "ConfigMap", {"$from": "namespace.metadata.labels.team"}))
    for name in map("fresh-{}".format, range(20)):
        release.apply(namespace(name, team=name))
        assert release.labels_given_to(config_map(namespace=name)) == {"team": name}


def test_a_selector_on_a_subresource_reads_the_parent(release):
    selector = {"matchLabels": {"protected": "true"}}
    release.enforce(
        refusing("keep", {"kinds": ["Pod"], "operations": ["DELETE"], "objectSelector": selector})
    )
    for name, status in (("true", 403), ("false", 201)):
        victim = pod(f"protected-{name}")
        victim["metadata"]["labels"] = {"protected": name}
        release.apply(victim)
        eviction = named("policy/v1", "Eviction", victim["metadata"]["name"])
        assert release.plane.api("POST", f"{path_of(victim)}/eviction", eviction).status_code == status


def test_the_first_object_of_a_crd_that_comes_after_its_policy_is_patched_by_its_schema(release):
    ports = [{"port": 53, "note": "added"}]
    release.enforce(policy("late", "late.test/Widget", steps=[{"ensure": {"spec": {"ports": ports}}}]))
    assert release.rules()["mutate"] == [f"late.test/*/* {WRITES}", "late.test/*/*/scale UPDATE"]

    fields = {"port": {"type": "integer"}, "note": {"type": "string"}}
    item = {"type": "object", "required": ["port"], "properties": fields}
    keyed = {
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["port"],
    }
    release.apply(crd("late.test", "Widget", {"ports": keyed}))
    widget = named("late.test/v1", "Widget", spec={"ports": [{"port": 53}]})
    replies = iter(lambda: release.create(widget), None)
    first = next(reply for reply in replies if reply.status_code != 404)
    assert first.json()["spec"] == {"ports": ports}
    wait_until(lambda: release.rules().get("mutate") == [f"late.test/*/widgets {WRITES}"], "narrower rules")


def test_a_policy_is_checked_again_when_its_crd_comes(release):
    misspelt = policy("misspelt", "later.test/Gadget", steps=[{"ensure": {"spec": {"colur": "red"}}}])
    release.enforce(misspelt)
    release.apply(crd("later.test", "Gadget", {"colour": {"type": "string"}}))
    assert "did you mean `colour`" in release.wait_for(misspelt, "Invalid")["message"]


def test_events_count_refusals_failures_and_audit_findings_and_show_no_value(release):
    secrets = {"kinds": ["Secret"]}
    copied = {"$from": "object.type"}
    release.enforce(
        refusing("refuses", {**secrets, "names": ["refused"]}, fields=["object.data"]),
        refusing("dry-run-only", {**secrets, "names": ["dry"]}),
        policy(
            "fails",
            {**secrets, "names": ["failed"]},
            steps=[{"json": [{"op": "add", "path": "/metadata/finalizers/9", "value": "a.test/b"}]}],
        ),
        policy("audits", "*", mode="Audit", steps=[{"ensure": {"metadata": {"annotations": {"a": copied}}}}]),
    )

    def create(name, **options):
        secret = named("v1", "Secret", name, type=MARKER, stringData={"password": MARKER})
        return release.create(secret, **options).status_code

    assert create("dry") == 403
    assert [create("refused", dry_run=False) for _ in range(20)] == [403] * 20
    assert create("failed", dry_run=False) == 500

    def events():
        return release.get("/api/v1/namespaces/default/events")["items"]

    def seen():
        found = [(event["involvedObject"]["name"], event["reason"]) for event in events()]
        return sorted(each for each in found if each[0] in ("refuses", "dry-run-only", "fails", "audits"))

    expected = [("audits", "WouldPatch"), ("fails", "Failed"), ("refuses", "Refused")]
    wait_until(lambda: set(seen()) >= set(expected), "the Events")
    assert seen() == expected
    assert MARKER not in json.dumps(events())
    described = release.plane.kubectl("describe", "apol", "refuses").stdout
    assert 'CREATE Secret default/refused: AccessPolicy "refuses" refuses this' in described
