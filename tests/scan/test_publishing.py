"""Reports, against the real OpenReports CRDs."""

import pytest

from tests.cli.commands import kubegraft, parsed, write
from tests.harness.helm import CHART, render
from tests.harness.objects import deployment, manifest, pod, policy_yaml
from tests.harness.processes import wait_until
from tests.harness.scanning import Namespace

API = "/apis/openreports.io/v1alpha1"
_RULE = "{name: team, require: {metadata: {labels: {team: shop}}}}"


def needs_team(kinds, *spaces, name="team", rules=_RULE):
    match = f"kinds: [{kinds}], namespaces: [{', '.join(each.name for each in spaces)}]"
    return policy_yaml(name, f"match: {{{match}}}, rules: [{rules}]", "ValidationPolicy")


def report(plane, namespace=""):
    reply = plane.api(
        "GET", f"{API}/{f'namespaces/{namespace}/' if namespace else 'cluster'}reports/kubegraft"
    )
    return reply.json() if reply.ok else None


def listed(space):
    results = (report(space.plane, space.name) or {}).get("results", ())
    return [f"{it['kind']}/{it['name']}" for each in results for it in each.get("resources", ())]


def publish(space, policies, flags=""):
    write("p.yaml", *policies)
    return kubegraft(f"scan --kubeconfig {space.plane.kubeconfig} --policies p.yaml --publish {flags}")


def test_without_the_crds_the_error_says_what_to_install(space):
    result = space.scan([needs_team("Pod", space)], "--publish")
    assert result.exit_code == 2
    assert "Install the CRDs reports.openreports.io and clusterreports.openreports.io" in result.stderr


@pytest.fixture(scope="class")
def crds(control_plane, shared_data):
    folder = shared_data / "openreports"
    control_plane.kubectl("create", "-f", folder)
    for plural in ("reports", "clusterreports"):
        wait_until(lambda: f'"{plural}"' in control_plane.api("GET", API).text, "the CRDs")  # noqa: B023
    yield
    control_plane.kubectl("delete", "-f", folder)
    wait_until(lambda: not control_plane.api("GET", API).ok, "the CRDs to go")


@pytest.fixture
def no_reports(control_plane, crds):
    for each in control_plane.api("GET", f"{API}/reports").json()["items"]:
        control_plane.api("DELETE", f"{API}/namespaces/{each['metadata']['namespace']}/reports")
    control_plane.api("DELETE", f"{API}/clusterreports")


@pytest.mark.usefixtures("no_reports")
class TestWithTheCrds:
    def test_the_printed_reports_are_accepted_and_hold_no_pass_and_no_value(self, space):
        space.add("bad", team="hunter2")
        space.add("good", team="shop")
        space.create(deployment())
        patch = policy_yaml(
            "patch", "match: {kinds: [Deployment]}, steps: [{ensure: {spec: {paused: true}}}]"
        )
        result = space.scan([needs_team("ConfigMap, Namespace, Pod", space), patch], "-o report")
        assert (result.exit_code, "hunter2" in result.stdout, "good" in result.stdout) == (1, False, False)
        assert [each["kind"] for each in parsed(result.stdout)] == ["ClusterReport", "Report"]
        space.plane.kubectl("create", "--validate=strict", "-f-", input=result.stdout)
        stored = report(space.plane, space.name)
        assert stored["summary"] == {"pass": 0, "fail": 2, "warn": 1, "error": 0, "skip": 0}
        assert [(it["policy"], it.get("rule"), it["result"], it["message"]) for it in stored["results"]] == [
            ("team", "team", "fail", "team: metadata.labels.team must be shop"),
            ("team", "team", "fail", "team: spec.template.metadata.labels.team must be shop"),
            ("patch", None, "warn", "the next update would change /spec/paused"),
        ]

    def test_a_report_follows_the_cluster_and_is_written_only_when_it_changes(self, space):
        policies = [needs_team("ConfigMap, Namespace", space)]
        space.add("a")
        space.add("b")
        result = publish(space, policies)
        assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "reports: 2 created")
        before = report(space.plane), report(space.plane, space.name)
        assert publish(space, policies).stdout.endswith("reports: 2 unchanged\n")
        assert (report(space.plane), report(space.plane, space.name)) == before
        space.relabel("a", team="shop")
        publish(space, policies)
        assert listed(space) == ["ConfigMap/b"]
        space.relabel("b", team="shop")
        assert publish(space, policies).stdout.endswith("reports: 1 deleted, 1 unchanged\n")
        assert report(space.plane, space.name) is None

    def test_a_partial_scan_keeps_what_it_did_not_see(self, space):
        other = Namespace(space.plane)
        for each in (space, other):
            each.add("a")
            each.create(pod())
        policies = [needs_team("ConfigMap, Namespace, Pod", space, other)]
        publish(space, policies)
        untouched = report(space.plane), report(space.plane, other.name)
        for flags in (f"-n {space.name}", f"--exclude-namespace {other.name}", "-l a=b"):
            publish(space, policies, flags)
            assert (report(space.plane), report(space.plane, other.name)) == untouched

        reader = space.reader()
        space.plane.kubectl("create", "role", "w", "-n", space.name, "--verb=*", "--resource=reports")
        account = f"--serviceaccount={space.name}:default"
        space.plane.kubectl("create", "rolebinding", "w", "-n", space.name, "--role=w", account)
        space.relabel("a", team="shop")
        result = space.scan(policies, f"{reader} --publish")
        assert (result.exit_code, listed(space)) == (2, ["Pod/web"])
        assert any("cannot list pods" in it["message"] for it in report(space.plane, space.name)["results"])
        publish(space, policies)
        assert len(report(space.plane, space.name)["results"]) == 1

    def test_a_full_report_says_so_and_still_counts_everything(self, space):
        for number in range(21):
            space.add(f"c{number}")
        rules = ", ".join(_RULE.replace("name: team", f"name: r{number}") for number in range(50))
        policies = [needs_team("ConfigMap", space, rules=rules)]
        result = space.scan(policies, "--publish")
        stored = report(space.plane, space.name)
        assert (len(stored["results"]), stored["summary"]["fail"]) == (1000, 1050)
        assert stored["results"][0]["message"].startswith("51 more are not listed")
        assert f"warning: the report of {space.name} is full, and only counts 51 results" in result.stderr
        assert space.scan(policies, "--publish").stdout.endswith("reports: 1 unchanged\n")

    @pytest.mark.slow
    def test_the_charts_account_scans_everything_but_secrets_and_says_so(self, space, request):
        plane, own = space.plane, Namespace(space.plane)
        values = {"scan": {"schedule": "@hourly"}, "allowPrivileged": False}
        objects = [it for name, it in render(values, namespace=own.name).items() if name.endswith("-scan")]
        plane.kubectl("create", "-f", CHART / "crds", "-f-", input=objects)
        request.addfinalizer(lambda: plane.kubectl("delete", "-f", CHART / "crds", "-f-", input=objects))
        plane.kubectl("wait", "--for=condition=Established", "-f", CHART / "crds")
        token = plane.kubectl("create", "token", "kubegraft-scan", "-n", own.name).stdout.strip()
        (job,) = (each["spec"]["jobTemplate"] for each in objects if each["kind"] == "CronJob")
        arguments = " ".join(job["spec"]["template"]["spec"]["containers"][0]["args"])
        line = arguments.replace("--in-cluster", f"--kubeconfig {plane.write_kubeconfig('scan', token)}")

        privileged = {"containers": [{"name": "a", "image": "a", "securityContext": {"privileged": True}}]}
        for each in (space, own):
            each.create(manifest("v1", "Secret"), deployment(pod_spec=privileged))
        assert kubegraft(line).exit_code == 0  # with no policy at all
        assert (listed(space), listed(own)) == (["Deployment/web"], [])

        plane.kubectl("create", "-f-", input=needs_team("'*'", space))
        result = kubegraft(line)
        assert (result.exit_code, result.stderr.count("warning: ")) == (0, 1)
        assert "cannot list secrets" in result.stderr
        assert {*listed(space)} == {"Deployment/web", "ServiceAccount/default"}
        gap = report(plane)["results"][0]
        assert (gap["policy"], gap["result"], "cannot list secrets" in gap["message"]) == (
            "team",
            "skip",
            True,
        )
        assert kubegraft(line).stdout.endswith(" unchanged\n")
        account = f"system:serviceaccount:{own.name}:kubegraft-scan"
        for path in ("secrets", "secrets/web", "secrets?watch=true"):
            assert plane.api("GET", f"/api/v1/namespaces/{own.name}/{path}", user=account).status_code == 403

        # A policy that no longer loads leaves its results as they are.
        plane.kubectl("patch", "vpol/team", "--type=merge", '-p={"spec": {"rules": [{"each": "?"}]}}')
        result = kubegraft(line)
        assert (result.exit_code, "ValidationPolicy team is left out" in result.stderr) == (2, True)
        assert "ServiceAccount/default" in listed(space)
