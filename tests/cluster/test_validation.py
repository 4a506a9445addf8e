"""A ValidationPolicy by `kubectl apply`, on the chart's own CRDs, RBAC and webhooks."""

from tests.cluster.release import path_of
from tests.harness.objects import deployment, manifest, pod
from tests.harness.processes import wait_until
from tests.policy.exemptions.samples import exemption
from tests.policy.validation.judging import rules

MERGE = {"content_type": "application/merge-patch+json"}
LIMITS = "{name: limits, each: containers, require: {resources: {limits: {memory: {$max: 2Gi}}}}}"
LIMITED = {"containers": [{"name": "web", "image": "a", "resources": {"limits": {"memory": "1Gi"}}}]}


def test_it_is_checked_enforced_counted_and_reported(release, replica):
    faulty = release.plane.kubectl(
        "apply", "-f-", input=rules("forbid: {spec: {hostPid: true}}"), check=False
    )
    assert "did you mean `hostPID`?" in faulty.stderr
    release.enforce(rules(LIMITS, name="baseline"))
    refused = release.create(deployment(namespace="default"), dry_run=False)
    assert refused.status_code == 403
    assert 'refuses Deployment "web":\n  limits: container web:' in refused.json()["message"]
    assert release.create(deployment(pod_spec=LIMITED, namespace="default")).ok
    assert "baseline" in release.plane.kubectl("get", "vpol").stdout
    assert replica.metric("kubegraft_policies", kind="ValidationPolicy") == 1
    assert replica.metric("kubegraft_policy_outcomes_total", policy="baseline", outcome="refused") == 1
    events = "/api/v1/events?fieldSelector=involvedObject.kind=ValidationPolicy,involvedObject.name=baseline"
    [event] = wait_until(lambda: release.get(events)["items"], "the Event")
    assert (event["reason"], "limits: container web" in event["message"]) == ("Refused", True)


def test_a_workload_is_refused_if_a_limit_range_would_make_its_pod_offend(release):
    release.plane.create_namespace("generous")
    limits = {"limits": [{"type": "Container", "default": {"memory": "4Gi"}}]}
    release.apply(manifest("v1", "LimitRange", spec=limits, namespace="generous"))
    release.enforce(
        rules("{each: containers, require: {resources: {limits: {memory: {$optional: {$max: 2Gi}}}}}}")
    )
    for make in (pod, deployment):
        assert release.create(make(namespace="default")).ok
        wait_until(lambda: release.create(make(namespace="generous")).status_code == 403, "a refusal", 10)  # noqa: B023

    def lists_so_far():
        lines = release.plane.api("GET", "/metrics").text.splitlines()
        words = ("apiserver_request_total{", 'resource="priorityclasses"', 'verb="LIST"')
        return sum(float(line.split()[-1]) for line in lines if all(word in line for word in words))

    def is_admitted_with_no_list():
        before = lists_so_far()
        return release.create(deployment(namespace="default")).ok and 0 < lists_so_far() == before

    wait_until(is_admitted_with_no_list, "the watches to serve it", 10)
    release.plane.kubectl("delete", "limitranges", "--all", "-n", "generous")
    assert release.create(deployment(namespace="generous")).ok


def test_there_is_no_side_door(release):
    release.plane.create_namespace("side-doors")
    scope = {"match": "namespaces: [side-doors]"}
    objects = [make(namespace="side-doors", labels={"legacy": "a"}) for make in (pod, deployment)]
    objects.append(pod("limited", spec=LIMITED, namespace="side-doors"))
    old, workload, limited = [path_of(release.apply(each)) for each in objects]
    no_terminal = "{each: containers, forbid: {tty: true}}"
    release.enforce(
        rules(
            LIMITS,
            no_terminal,
            name="pods",
            exclude="[{objectSelector: {matchLabels: {legacy: a}}}]",
            **scope,
        ),
        rules("require: {spec: {replicas: {$max: 3}}}", name="size", kinds=["Deployment"], **scope),
    )

    def code(path, patch):
        return release.plane.api("PATCH", f"{path}?dryRun=All", patch, **MERGE).status_code

    def resized(memory):
        container = release.get(limited)["spec"]["containers"][0]
        container["resources"]["limits"]["memory"] = memory
        return {"spec": {"containers": [container]}}

    def debugged(**fields):
        return {"spec": {"ephemeralContainers": [{"name": "debug", "image": "a", **fields}]}}

    for path, passing, offending in [
        (f"{workload}/scale", {"spec": {"replicas": 3}}, {"spec": {"replicas": 4}}),
        (f"{limited}/resize", resized("2Gi"), resized("3Gi")),
        (f"{limited}/ephemeralcontainers", debugged(), debugged(tty=True)),
        (f"{old}/status", {"metadata": {"labels": {"a": "b"}}}, {"metadata": {"labels": None}}),
        (old, {"metadata": {"labels": {"a": "b"}}}, {"metadata": {"labels": None}}),
    ]:
        assert (code(path, passing), code(path, offending)) == (200, 403), path
    for each in objects:
        release.delete(each)


def test_an_exemption_for_a_workload_has_what_is_made_for_it_sent_to_be_corrected(release):
    release.apply(exempting := exemption("workloads: [Deployment/billing]"))
    release.wait_for(exempting, "NotFound")
    assert release.rules()["mutate"] == ["/*/pods CREATE,UPDATE", "apps/*/replicasets CREATE,UPDATE"]
