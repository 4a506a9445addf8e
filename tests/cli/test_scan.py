"""`scan` against a real API server. No webhook runs, so whatever changes was changed by `--fix`."""

import json

import click
import pytest

from tests.cli.commands import kubegraft, write
from tests.harness.objects import deployment, manifest, pod, policy_yaml
from tests.harness.processes import free_port, wait_until
from tests.harness.scanning import Namespace

TEAM = policy_yaml(
    "team", "match: {kinds: [ConfigMap, Deployment]}, steps: [{ensure: {metadata: {labels: {team: shop}}}}]"
)
MIRROR = policy_yaml("mirror", "match: {kinds: [Pod]}, steps: [{images: [{from: docker.io, to: m.test}]}]")
NAMED = policy_yaml("named", "match: {kinds: [Pod], names: [bad]}, message: Rename it.", kind="AccessPolicy")


@pytest.fixture
def space(control_plane, workspace):
    return Namespace(control_plane)


def test_the_table_says_what_would_change_need_a_restart_or_be_refused(space):
    space.create(pod("bad"), pod("good", image="m.test/a:1"), deployment())
    space.add("a")
    result = space.scan([TEAM, MIRROR, NAMED])
    assert result.exit_code == 1
    assert result.stdout.replace(space.name, "scan-nn").splitlines() == [
        "NAMESPACE  NAME                       RESULT    POLICIES",
        "scan-nn    configmap/a                change    team",
        "scan-nn    pod/bad                    restart   mirror",
        "scan-nn    pod/bad                    refused   named",
        "scan-nn    deployment/web             change    team",
        "scan-nn    deployment/web (next Pod)  upcoming  mirror",
        "",
        "POLICY  RULE  RESULT    OBJECTS",
        "mirror  -     restart   1",
        "mirror  -     upcoming  1",
        "named   -     refused   1",
        "team    -     change    2",
        "",
        "4 objects scanned: 2 would change, 1 would need a restart, 1 would be refused, "
        "1 would make changed Pods",
    ]
    assert space.labels("a") == {}


def test_json_pages_through_everything_and_holds_paths_but_no_values(space):
    for number in range(205):
        space.add(f"c{number:03}", other="x")
    result = space.scan([TEAM], "-o json")
    report = json.loads(result.stdout)
    assert (report["scanned"], len(report["items"])) == (205, 205)
    assert report["items"][-1] == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": space.name,
        "name": "c204",
        "findings": [
            {"result": "change", "policy": "team", "mode": "Enforce", "paths": ["/metadata/labels/team"]}
        ],
    }


def test_a_clean_selection_exits_with_0(space):
    space.add("a", team="shop", picked="x")
    space.add("b")
    result = space.scan([TEAM], "-l picked")
    assert (result.exit_code, result.stdout) == (0, "1 object scanned: nothing to change or refuse\n")


def test_every_kind_and_namespace_is_scanned_except_those_that_the_webhooks_skip(space):
    space.add("a")
    write(
        "p.yaml",
        policy_yaml("all", "match: {kinds: ['*']}, steps: [{ensure: {metadata: {labels: {seen: x}}}}]"),
    )
    items = json.loads(
        kubegraft(f"scan --kubeconfig {space.plane.kubeconfig} --policies p.yaml -o json").stdout
    )["items"]
    found = {(item["kind"], item["namespace"], item["name"]) for item in items}
    assert {
        ("ConfigMap", space.name, "a"),
        ("Namespace", "", space.name),
        ("ClusterRole", "", "view"),
    } <= found
    assert not [each for each in found if "kube-system" in each]


def test_without_files_it_takes_the_policies_in_the_cluster(space, request):
    crds = request.config.rootpath / "charts/kubegraft/crds"
    line = f"scan --kubeconfig {space.plane.kubeconfig} -n {space.name}"
    space.add("a")
    space.plane.kubectl("apply", "-f", crds)
    request.addfinalizer(lambda: space.plane.kubectl("delete", "-f", crds))
    space.plane.kubectl("wait", "--for=condition=Established", "-f", crds)
    assert "holds no PatchPolicy" in kubegraft(line).stderr
    space.plane.kubectl("create", "-f", "-", input=TEAM)
    assert "configmap/a  change  team" in kubegraft(line).stdout


def test_a_rule_about_who_may_set_a_field_finds_no_fault_with_an_object(space):
    space.add("a", team="shop")
    guard = policy_yaml("guard", "match: {kinds: [ConfigMap]}, fields: [object.data]", kind="AccessPolicy")
    assert space.scan([TEAM, guard]).exit_code == 0
    assert "refused" in space.scan([TEAM, guard], "--as ann").stdout


@pytest.mark.parametrize(
    ("flags", "answer", "fixed"),
    [("", "y\n", True), ("--yes", "", True), ("", "n\n", False), ("", "", False)],
)
def test_fix_shows_its_plan_and_asks(space, flags, answer, fixed):
    space.add("a")
    result = space.scan([TEAM], f"--fix {flags}", answer)
    assert f"ConfigMap {space.name}/a\n  metadata:\n+   labels:" in result.stdout
    assert "hunter2" not in result.output
    assert (result.exit_code, space.labels("a")) == ((0, {"team": "shop"}) if fixed else (1, {}))


def test_fix_leaves_what_needs_a_restart_and_what_is_not_enforced_and_makes_up_no_user(space):
    space.create(pod())
    space.add("a")
    owner = "{default: {metadata: {annotations: {owner: {$from: request.userInfo.username}}}}}"
    policies = [
        MIRROR,
        TEAM.replace("match:", "mode: Warn, match:"),
        policy_yaml(
            "owner",
            f"match: {{kinds: [Pod]}}, steps: [{owner}, {{ensure: {{metadata: {{labels: {{a: b}}}}}}}}]",
        ),
    ]
    result = space.scan(policies, "--fix --yes -o json")
    config_map, fixed_pod = json.loads(result.stdout)["items"]
    assert ("fix" in config_map, space.labels("a")) == (False, {})
    assert (fixed_pod["fix"], [each["result"] for each in fixed_pod["findings"]]) == ("fixed", ["restart"])
    stored = space.plane.api("GET", f"/api/v1/namespaces/{space.name}/pods/web").json()["metadata"]
    assert (result.exit_code, stored["labels"], stored.get("annotations")) == (1, {"a": "b"}, None)


def test_fix_makes_no_change_that_a_rule_would_refuse(space):
    space.add("a")
    rule = "match: {kinds: [ConfigMap]}, rules: [{forbid: {metadata: {labels: {team: shop}}}}]"
    result = space.scan([TEAM, policy_yaml("rule", rule, "ValidationPolicy")], "--fix --yes")
    assert (result.exit_code, space.labels("a")) == (1, {})


def test_fix_never_overwrites_what_someone_changed_after_the_plan(space, monkeypatch):
    for name in ("elsewhere", "same-field", "deleted", "recreated"):
        space.add(name, team="old")
    space.add("first-label")

    def meanwhile(*_, **__):
        space.relabel("elsewhere", theirs="x")
        space.relabel("first-label", theirs="x")
        space.relabel("same-field", team="theirs")
        for name in ("deleted", "recreated"):
            space.plane.api("DELETE", f"{space.config_maps}/{name}")
        space.add("recreated", team="old")
        return True

    monkeypatch.setattr(click, "confirm", meanwhile)
    result = space.scan([TEAM], "--fix -o json")
    skipped = "someone else changed it first; scan again"
    assert {item["name"]: item["fix"] for item in json.loads(result.stdout)["items"]} == {
        "elsewhere": "fixed",
        "first-label": "fixed",
        "same-field": skipped,
        "deleted": "gone",
        "recreated": skipped,
    }
    assert space.labels("elsewhere") == space.labels("first-label") == {"team": "shop", "theirs": "x"}
    assert (result.exit_code, space.labels("same-field")) == (1, {"team": "theirs"})


def test_what_may_not_be_listed_or_written_is_reported_and_the_rest_is_done(space):
    space.add("a")
    result = space.scan([TEAM], f"{space.reader()} --fix --yes")
    assert result.exit_code == 2
    assert "error: cannot list deployments" in result.stderr
    assert 'not fixed: configmaps "a" is forbidden' in result.stdout


@pytest.mark.slow
def test_an_api_that_is_down_is_a_warning_unless_a_policy_names_it(space, request):
    spec = {"group": "down.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": space.name, "name": "absent"}
    service = manifest("apiregistration.k8s.io/v1", "APIService", "v1.down.test", spec=spec)
    space.plane.kubectl("create", "-f-", input=service)
    request.addfinalizer(lambda: space.plane.kubectl("delete", "apiservice/v1.down.test"))
    wait_until(lambda: space.plane.api("GET", "/apis/down.test/v1").status_code == 503, "the API to be down")
    for policy, status, label in (
        (MIRROR, 0, "warning"),
        (TEAM.replace("ConfigMap", "down.test/A"), 2, "error"),
    ):
        result = space.scan([policy])
        assert (result.exit_code, result.stderr) == (
            status,
            f"{label}: the API group down.test does not answer\n",
        )


def test_a_misspelt_namespace_is_an_error(space):
    result = space.scan([TEAM], "-n sohp")
    assert (result.exit_code, result.stderr) == (2, "error: there is no namespace sohp\n")


def test_an_unreachable_cluster_is_an_error(workspace):
    write("p.yaml", TEAM)
    result = kubegraft(
        f"scan --policies p.yaml --server 127.0.0.1:{free_port()}", env={"KUBECONFIG": "absent"}
    )
    assert result.exit_code == 2
    assert "cannot reach the API server" in result.stderr


UNIQUE = policy_yaml(
    "unique",
    "match: {kinds: [ConfigMap]}, lookups: {others: {kind: ConfigMap}}, rules: [{at: lookups.others, "
    "forbid: [{metadata: {labels: {id: {$from: object.metadata.labels.id}}}}]}]",
    kind="ValidationPolicy",
)


def test_duplicates_that_got_past_a_uniqueness_rule_are_found(space):
    for name, label in (("a", "same"), ("b", "same"), ("c", "own")):
        space.add(name, id=label)
    items = json.loads(space.scan([UNIQUE], "-o json").stdout)["items"]
    assert [(each["name"], each["findings"][0]["result"]) for each in items] == [
        ("a", "refused"),
        ("b", "refused"),
    ]


def test_a_look_up_that_may_not_be_listed_is_an_error_and_not_a_clean_result(space):
    space.add("a")
    result = space.scan([UNIQUE, TEAM.replace(", Deployment", "")], space.reader())
    assert result.exit_code == 2
    assert "ValidationPolicy unique is left out: you may not list configmaps" in result.stderr
    assert "configmap/a" in result.stdout.lower()
