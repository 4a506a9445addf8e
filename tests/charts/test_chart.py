import json
import re

import pytest
import yaml
from prometheus_client import REGISTRY

import kubegraft
from kubegraft.authz.authorizer import ADMIN_GROUPS, EXEMPT_GROUPS, EXEMPT_USERS
from kubegraft.authz.guards import Guards
from kubegraft.cli.scan import scan
from kubegraft.cli.serve import serve
from scripts import generate_crds
from tests.cluster.objects import labelling
from tests.harness.helm import CHART, helm, render, template
from tests.policy.validation.judging import rules

EVERYTHING = {
    "policies": [labelling("team", "Pod", "{{ .Values }} $(HOME)"), rules("forbid: {spec: {hostPID: true}}")],
    "authorization": {
        "mode": "ABAC",
        "policy": ' # note\r\n{"user": "ann"}\n',
        "exemptUsers": ["a,b $(HOME)"],
    },
    "allowPrivileged": False,
    "portalNet": "10.96.0.0/12,fd00::/108",
    "scan": {"schedule": "17 * * * *"},
    "autoscaling": {"enabled": True},
    "certManager": {"enabled": True},
    "monitoring": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")},
    "imagePullSecrets": [{"name": "registry"}],
    "tolerations": [{"operator": "Exists"}],
    "image": {"tag": 20270102},
}


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def full():
    return render(EVERYTHING)


def container(objects):
    return objects["Deployment/kubegraft"]["spec"]["template"]["spec"]["containers"][0]


def entries(objects):
    kinds = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
    return [entry for kind in kinds for entry in objects[f"{kind}/kubegraft"]["webhooks"]]


@pytest.mark.parametrize("version", ["3", "4"])
@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_the_chart_lints_and_renders_the_same_bytes_every_time(version, values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values, version=version).stdout
    assert template(values, version=version).stdout == template(values, version=version).stdout


def test_rules_and_ca_bundle_are_left_to_the_server(full):
    assert not [entry for entry in entries(full) if "rules" in entry or "caBundle" in entry["clientConfig"]]


def test_with_no_cluster_the_paths_are_left_to_the_server_unless_they_have_no_keys(default):
    def paths(objects):
        return {entry["clientConfig"]["service"].get("path") for entry in entries(objects)}

    assert paths(default) == {None, "/probe"}
    assert paths(render({"webhook": {"pathKeys": False}})) == {"/mutate", "/validate", "/authorize", "/probe"}


def test_the_exemptions_are_the_servers(default):
    def names_in(entry):
        (found,) = (each for each in entries(default) if each["name"] == f"{entry}.kubegraft.io")
        return [
            set(json.loads(text))
            for text in re.findall(r'\[".*?"\]', found["matchConditions"][-1]["expression"])
        ]

    assert names_in("authorize") == [
        EXEMPT_USERS | {"system:serviceaccount:kubegraft:kubegraft"},
        EXEMPT_GROUPS,
    ]
    assert names_in("control-plane.mutate") == [EXEMPT_USERS, EXEMPT_GROUPS - ADMIN_GROUPS]


def test_the_releases_own_namespace_is_always_skipped():
    objects = render({"excludeNamespaces": []}, namespace="123")
    assert entries(objects)[0]["namespaceSelector"]["matchExpressions"][0]["values"] == ["123"]


def test_the_server_takes_the_flags_that_the_chart_gives(full):
    flags = serve.make_context("serve", container(full)["args"][1:]).params
    assert flags["tls_secret"] == "kubegraft-cert-manager"
    assert flags["issue_certificate"] is False
    assert "--exempt-user=a,b $$(HOME)" in container(full)["args"]
    assert container(full)["image"] == "localhost/kubegraft:20270102"


def test_the_users_text_arrives_as_typed(full):
    (file,) = (obj for name, obj in full.items() if name.startswith("ConfigMap/kubegraft-abac-"))
    assert file["data"]["abac.jsonl"] == EVERYTHING["authorization"]["policy"]
    assert full["PatchPolicy/team"] == EVERYTHING["policies"][0]
    assert full["ValidationPolicy/p"] == EVERYTHING["policies"][1]


def test_a_new_abac_file_replaces_the_pods_and_a_new_policy_does_not(full):
    other_file = EVERYTHING["authorization"] | {"policy": '{"user": "bob"}'}
    assert container(render(EVERYTHING | {"authorization": other_file})) != container(full)
    assert container(render(EVERYTHING | {"policies": []})) == container(full)


def test_by_default_nothing_is_granted_refused_or_waited_for(default):
    assert "--allow-privileged=true" in container(default)["args"]
    assert not [flag for flag in container(default)["args"] if flag.startswith("--authorization")]
    assert "Job/kubegraft-check" not in default


def test_on_a_managed_cluster():
    objects = render({"hostNetwork": True, "ports": {"https": 9443}, "controlPlane": {"users": ["cloud"]}})
    pod = objects["Deployment/kubegraft"]["spec"]["template"]["spec"]
    assert pod["hostNetwork"]
    assert [each["topologyKey"] for each in pod["topologySpreadConstraints"]] == ["kubernetes.io/hostname"]
    assert "--secure-port=9443" in container(objects)["args"]
    assert container(objects)["ports"][0]["containerPort"] == 9443
    conditions = [
        each["expression"] for entry in entries(objects) for each in entry.get("matchConditions", ())
    ]
    assert {'"cloud"' in text and '"eks:"' in text for text in conditions if "userInfo" in text} == {True}
    for kind in ("Mutating", "Validating"):
        annotations = objects[f"{kind}WebhookConfiguration/kubegraft"]["metadata"]["annotations"]
        assert annotations["admissions.enforcer/disabled"] == "true"


def test_the_longest_release_name_gives_valid_names():
    for obj in render(EVERYTHING, name="x" * 53).values():
        assert len(obj["metadata"]["name"]) <= (52 if obj["kind"] == "CronJob" else 63)


def test_the_scan_has_the_releases_settings_and_the_mode_lets_it_publish(default, full):
    assert "CronJob/kubegraft-scan" not in default
    pod = full["CronJob/kubegraft-scan"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    flags = scan.make_context("scan", pod["containers"][0]["args"][1:]).params
    served = serve.make_context("serve", container(full)["args"][1:]).params
    assert (flags["allow_privileged"], flags["portal_nets"]) == (False, served["portal_nets"])
    assert flags["excluded_namespaces"] == ("kube-system", "kube-node-lease", "kubegraft")
    assert f"system:serviceaccount:kubegraft:{pod['serviceAccountName']}" in served["exempt_users"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"replicas": 3}, "replicas"),
        ({"authorization": {"mode": "abac"}}, "mode"),
        ({"authorization": {"mode": "ABAC"}}, "needs authorization.policy"),
        ({"authorization": {"policy": "{}"}}, "only with authorization.mode=ABAC"),
        ({"policies": [{"apiVersion": "v1", "kind": "Pod"}]}, "policies"),
        ({"excludeNamespaces": ["kube-*"]}, "excludeNamespaces"),
        ({"extraArgs": ["--secure-port=9443"]}, "ports.https"),
        ({"ports": {"https": 8080}}, "must differ"),
        (
            {"scan": {"schedule": "@daily", "extraRules": [{"apiGroups": ["*"], "resources": ["*"]}]}},
            "Secrets",
        ),
        ({"portalNet": "10.0.0.1"}, "portalNet"),
        ({"tls": {"existingSecret": "mine"}, "certManager": {"enabled": True}}, "only one of"),
        ({"autoscaling": {"enabled": True, "minReplicas": 9}}, "more than autoscaling.maxReplicas"),
    ],
)
def test_impossible_values_are_refused(values, message):
    result = template(values, check=False)
    assert result.returncode
    assert message in result.stderr


def test_the_dashboard_and_the_alerts_use_only_metrics_that_exist(full):
    from kubegraft.cluster import manager  # noqa: F401  (defines the cluster's metrics)
    from kubegraft.server import metrics  # noqa: F401

    defined = {family.name for family in REGISTRY.collect()}
    dashboard = json.loads(full["ConfigMap/kubegraft-dashboard"]["data"]["kubegraft.json"])
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [rule["expr"] for rule in full["PrometheusRule/kubegraft"]["spec"]["groups"][0]["rules"]]
    used = {re.sub("_(total|bucket)$", "", name) for name in re.findall(r"kubegraft_\w+", " ".join(queries))}
    assert used == {name for name in defined if name.startswith("kubegraft_")}


def test_the_crds_are_up_to_date():
    assert {
        path.name: path.read_text() for path in generate_crds.FOLDER.iterdir()
    } == generate_crds.files(), "run `make crds`"
    assert generate_crds.LISTS.read_text() == generate_crds.lists(), "run `make crds`"


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == kubegraft.__version__


def test_every_value_is_explained_and_the_schema_has_no_other():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    schema = json.loads((CHART / "values.schema.json").read_text())

    def leaves(values, schema, prefix=""):
        assert (
            schema["properties"].keys() - {"global", "enabled"} <= values.keys()
        )  # those two: as a subchart
        for key, value in values.items():
            if value and "properties" in schema["properties"][key]:
                yield from leaves(value, schema["properties"][key], f"{prefix}{key}.")
            else:
                yield prefix + key, value

    explained = re.findall(r"^ *# .*\n *(\w+):", (CHART / "values.yaml").read_text(), re.MULTILINE)
    assert explained == [name.rpartition(".")[2] for name, _ in leaves(values, schema)]


def test_it_may_read_every_workload_that_the_guards_see(full):
    def readable(objects):
        rules = objects["ClusterRole/kubegraft"]["rules"]
        return {resource for rule in rules if "get" in rule["verbs"] for resource in rule["resources"]}

    assert {resource for _, resource in Guards().resources} - readable(full) == {
        "podtemplates",
        "pods/ephemeralcontainers",
    }


def test_decisions_have_no_port_on_a_network_that_other_pods_share(default):
    def ways_in(objects):
        [container] = objects["Deployment/kubegraft"]["spec"]["template"]["spec"]["containers"]
        return {each["name"].rpartition("_")[2] for each in container["env"] if "DECISIONS" in each["name"]}

    assert ways_in(default) == {"SOCKET", "PORT"}
    assert ways_in(render({"hostNetwork": True})) == {"SOCKET"}
