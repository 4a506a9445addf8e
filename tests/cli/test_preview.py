import json
import subprocess
import sys

import pytest

from kubegraft.patch import apply
from tests.cli.commands import kubegraft, parsed, write
from tests.harness.objects import crd, deployment, pod, policy_yaml

pytestmark = pytest.mark.usefixtures("workspace")

MIRROR = policy_yaml("mirror", "match: {kinds: [Pod]}, steps: [{images: [{from: docker.io, to: m.test}]}]")
TEAM = policy_yaml(
    "team", "match: {kinds: [Deployment]}, steps: [{ensure: {metadata: {labels: {team: shop}}}}]"
)
NO_LATEST = policy_yaml(
    "no-latest",
    "match: {kinds: [Pod], where: [{path: 'containers[*].image', operator: Matches, values: ['.*:latest']}]},"
    "message: Pin the image.",
    kind="AccessPolicy",
)


def on_pods(step, name="p", extra=""):
    return policy_yaml(name, f"match: {{kinds: [Pod]}}, steps: [{{{step}}}], {extra}")


def preview(policies, objects, flags="", **options):
    write("policies/all.yaml", *policies)
    write("objects.yaml", *objects)
    return kubegraft(f"preview -f objects.yaml --policies policies {flags}", **options)


def test_the_diff_names_the_policy_behind_each_change_and_goes_on_to_the_pod():
    sidecar = on_pods("ensure: {spec: {containers: [{name: log, image: 'log:1', args: [-v]}]}}", "sidecar")
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    result = preview([MIRROR, TEAM, sidecar], [deployment(), config_map], "-n shop")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == (
        """\
Deployment shop/web
  metadata:
+   labels:                                         # team
+     team: shop

Pod shop/web-xxxxx-* (made by Deployment web)
  spec:
    containers:
    - name: web
-     image: nginx:1.27                             # mirror
+     image: m.test/library/nginx:1.27
+   - name: log                                     # sidecar
+     image: m.test/library/log:1                   # mirror
+     args:                                         # sidecar
+     - -v

2 objects: 1 changed, 1 unchanged
"""
    )


def test_objects_come_out_as_they_were_written_plus_the_changes():
    spot = {"key": "spot", "operator": "Exists"}
    policies = [MIRROR, on_pods(f"ensure: {{spec: {{tolerations: [{json.dumps(spot)}]}}}}")]
    written = pod(spec={"hostPID": False, "nodeSelector": {}, "overhead": {"cpu": 0.5}}, annotations=None)
    expected = written | {
        "spec": written["spec"] | pod(image="m.test/library/nginx:1.27")["spec"] | {"tolerations": [spot]}
    }
    assert json.loads(preview(policies, [written], "-o json").stdout) == expected
    assert parsed(preview(policies, [written, deployment()], "-o yaml").stdout) == [expected, deployment()]


@pytest.mark.parametrize(
    ("step", "container"),
    [
        ("each: containers, default: {imagePullPolicy: Always}", {}),
        ("default: {spec: {enableServiceLinks: false, terminationGracePeriodSeconds: 5}}", {}),
        (
            "each: containers, default: {resources: {requests: {cpu: 1m}}}",
            {"resources": {"limits": {"cpu": 1}}},
        ),
        ("default: {spec: {tolerations: [{key: spot, operator: Exists}]}}", {}),
    ],
)
def test_it_promises_no_change_that_the_api_servers_defaults_rule_out(step, container):
    written = pod(spec={"containers": [{"name": "web", "image": "nginx:1.27"} | container]})
    assert preview([on_pods(step)], [written]).stdout == "1 object: 1 unchanged\n"
    assert parsed(preview([on_pods(step)], [written], "-o yaml").stdout) == [written]


def test_the_diff_shows_none_of_the_api_servers_defaults_and_still_knows_the_authors():
    policies = [
        on_pods(
            "ensure: {spec: {priorityClassName: low, dnsPolicy: Default, tolerations: [{key: a}]}}", "one"
        ),
        on_pods("ensure: {spec: {automountServiceAccountToken: false, tolerations: [{key: b}]}}", "two"),
    ]
    assert [" ".join(line.split()) for line in preview(policies, [pod()]).stdout.splitlines()[2:-2]] == [
        "+ dnsPolicy: Default # one",
        "+ tolerations:",
        "+ - key: a # one",
        "+ - key: b # two",
        "+ priorityClassName: low # one",
        "+ automountServiceAccountToken: false # two",
    ]


def test_an_empty_value_is_absent_to_the_api_server():
    policies = [on_pods("default: {spec: {priorityClassName: low}}")]
    (result,) = parsed(preview(policies, [pod(spec={"priorityClassName": ""})], "-o yaml").stdout)
    assert result == pod(spec={"priorityClassName": "low"})


def test_an_ensured_value_that_is_the_default_anyway_is_spelt_out_but_is_no_change():
    policies = [on_pods("each: containers, ensure: {imagePullPolicy: Always}")]
    assert preview(policies, [pod(image="nginx")]).stdout == "1 object: 1 unchanged\n"
    (result,) = parsed(preview(policies, [pod(image="nginx")], "-o yaml").stdout)
    assert result["spec"]["containers"] == [{"name": "web", "image": "nginx", "imagePullPolicy": "Always"}]


def test_a_refusal_exits_with_1_and_keeps_the_object_out_of_the_output():
    objects = [pod("good"), pod("bad", image="nginx:latest")]
    shown = preview([NO_LATEST], objects)
    assert shown.exit_code == 1
    assert shown.stdout.startswith('Pod default/bad\n  refused: AccessPolicy "no-latest" refuses this: ')
    assert shown.stdout.endswith("2 objects: 1 refused, 1 unchanged\n")
    listed = preview([NO_LATEST], objects, "-o json")
    assert (listed.exit_code, json.loads(listed.stdout)["items"]) == (1, [pod("good")])
    assert "Pin the image." in listed.stderr


def test_a_cron_job_whose_pods_would_be_refused_is_a_refusal():
    job = {"spec": {"template": deployment(image="a:latest")["spec"]["template"]}}
    cron_job = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "a"},
        "spec": {"jobTemplate": job},
    }
    result = preview([NO_LATEST], [cron_job])
    assert result.exit_code == 1
    assert "(made by CronJob a)\n  refused:" in result.stdout


IN_PROD = policy_yaml(
    "prod",
    "match: {kinds: [Pod], namespaceSelector: {matchLabels: {env: prod}}},"
    "steps: [{ensure: {spec: {hostname: a}}}]",
)
SHOP = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}


def test_objects_see_the_labels_that_policies_give_their_namespace_whatever_the_order():
    enrol = policy_yaml(
        "enrol", "match: {kinds: [Namespace]}, steps: [{ensure: {metadata: {labels: {env: prod}}}}]"
    )
    result = preview([enrol, IN_PROD], [pod(namespace="shop"), SHOP], "-o yaml")
    assert (parsed(result.stdout)[0]["spec"]["hostname"], result.stderr) == ("a", "")


LABEL = "steps: [{ensure: {metadata: {labels: {a: X}}}}]"
NO_HOST = "rules: [{forbid: {spec: {hostNetwork: true}}}]"
PROD = "namespaceSelector: {matchLabels: {env: prod}}"
BY_NAME = PROD.replace("env", "kubernetes.io/metadata.name")
COPYING = "match: {kinds: [Pod]}, " + LABEL.replace("X", "{$from: namespace.metadata.X, $else: x}")


@pytest.mark.parametrize(
    ("kind", "spec", "is_needed"),
    [
        ("ValidationPolicy", f"match: {{kinds: [Pod], {PROD}}}, {NO_HOST}", True),
        ("AccessPolicy", f"mode: Audit, match: {{kinds: [Pod], {PROD}}}, message: No.", True),
        ("PatchPolicy", f"match: {{kinds: [Pod]}}, exclude: [{{{PROD}}}], {LABEL}", True),
        ("PatchPolicy", COPYING.replace("X", "labels.team"), True),
        ("PatchPolicy", COPYING.replace("X", "name"), False),
        ("PatchPolicy", f"match: {{kinds: [Pod], {BY_NAME}}}, {LABEL}", False),
        ("PatchPolicy", f"match: {{kinds: [Pod], namespaces: [bank], {PROD}}}, {LABEL}", False),
        ("PatchPolicy", f"match: {{kinds: [Service], {PROD}}}, {LABEL}", False),
    ],
)
def test_a_namespace_that_was_not_given_is_an_error_only_if_a_policy_needs_it(kind, spec, is_needed):
    result = preview([policy_yaml("p", spec, kind)], [deployment()], "-n shop")
    error = "Namespace shop was not given, and is needed by p; add its manifest with -f or --live"
    assert (result.exit_code, error in result.stderr) == (2 * is_needed, is_needed), result.output


@pytest.mark.parametrize("text", ["", "# none yet"])
def test_policies_that_hold_none_are_an_error(text):
    result = preview([text], [pod()])
    assert (result.exit_code, "policies" in result.stderr) == (2, True)


def test_a_custom_workload_needs_its_crd_under_a_policy_on_pods():
    rollout = deployment() | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    result = preview([policy_yaml("p", f"match: {{kinds: [Pod]}}, {NO_HOST}", "ValidationPolicy")], [rollout])
    assert (result.exit_code, "give that with --crd" in result.stderr) == (2, True)


def test_live_gives_a_namespace_its_labels():
    write("live.yaml", SHOP | {"metadata": {"name": "shop", "labels": {"env": "prod"}}})
    result = preview([IN_PROD], [pod()], "-n shop --live live.yaml")
    assert ("hostname: a" in result.stdout, result.stderr) == (True, "")


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("v1", "Deployment"), ("apps/v1", "deployment"), ("extensions/v1beta1", "Deployment")],
)
def test_it_says_when_no_policy_can_match_because_the_kind_is_miswritten(api_version, kind):
    result = preview([TEAM], [deployment() | {"apiVersion": api_version, "kind": kind}])
    assert f"{api_version} has no kind {kind}" in result.stderr


def test_a_crd_in_the_input_gives_its_kind_a_scope_and_defaults():
    sized = policy_yaml(
        "size", "match: {kinds: [cli.test/Cache]}, steps: [{default: {spec: {size: 1, ttl: 2}}}]"
    )
    cache = {"apiVersion": "cli.test/v1", "kind": "Cache", "metadata": {"name": "a"}, "spec": {}}
    definition = crd(
        "cli.test",
        "Cache",
        {"size": {"type": "integer", "default": 9}, "ttl": {"type": "integer"}},
        scope="Cluster",
    )
    assert preview([sized], [cache, definition]).stdout.startswith("Cache a\n  spec:\n+   ttl: 2  ")
    assert "give --crd" in preview([sized], [cache]).stderr


def test_with_live_it_is_the_update_that_kubectl_apply_would_make():
    write("live.yaml", pod(namespace="default", labels={"theirs": "x"}) | {"status": {"phase": "Running"}})
    label = on_pods("ensure: {metadata: {labels: {seen: x}}}")
    (result,) = parsed(preview([MIRROR, label], [pod()], "--live live.yaml -o yaml").stdout)
    assert result["metadata"]["labels"] == {"theirs": "x", "seen": "x"}
    assert result["spec"] == pod()["spec"]  # a running Pod keeps its image
    assert "Pod default/web (update)" in preview([label], [pod()], "--live live.yaml").stdout


def test_no_policy_sees_a_manifest_that_kubectl_apply_would_not_send():
    write("live.yaml", apply(deployment(namespace="default"), deployment(namespace="default")))
    assert preview([TEAM], [deployment()], "--live live.yaml").stdout == "1 object: 1 unchanged\n"


def test_explain_says_why_each_other_policy_did_nothing():
    result = preview([TEAM, IN_PROD, MIRROR, NO_LATEST], [pod(image="m.test/a:1")], "--explain")
    lines = result.stdout.splitlines()
    assert "  team: does not apply: it is for apps/Deployment" in lines
    assert "  prod: does not apply: `namespaceSelector` does not match" in lines
    assert "  mirror: applies, and finds nothing to change" in lines


@pytest.mark.parametrize(("mode", "label"), [("Warn", "warning"), ("Audit", "audit")])
def test_a_policy_that_is_not_enforced_changes_nothing_unless_asked_to(mode, label):
    policies = [on_pods("ensure: {spec: {hostname: a}}", extra=f"mode: {mode}")]
    result = preview(policies, [pod()])
    assert result.exit_code == 0
    assert f'  {label}: PatchPolicy "p" would change /spec/hostname\n' in result.stdout
    assert "+   hostname: a" in preview(policies, [pod()], "--enforce").stdout


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--allow-privileged", 0),
        ("--allow_privileged=true --authorization-mode AlwaysDeny", 1),
        ("--allow-privileged --authorization-mode AlwaysDeny --as ann --as-group system:masters", 0),
    ],
)
def test_it_takes_the_servers_authorization_flags(flags, status):
    privileged = pod(spec={"containers": [{"name": "a", "securityContext": {"privileged": True}}]})
    assert preview([TEAM], [privileged], flags).exit_code == status


def test_a_workload_s_pod_may_be_as_privileged_as_its_template_was_and_no_more():
    agent = {"name": "agent", "image": "agent:1", "securityContext": {"privileged": True}}
    write("live.yaml", deployment(pod_spec={"containers": [agent]}))
    update = deployment(pod_spec={"containers": [agent | {"image": "agent:2"}]})
    assert preview([TEAM], [update], "--live live.yaml").exit_code == 0
    injection = on_pods(json.dumps({"ensure": {"spec": {"containers": [agent]}}})[1:-1])
    assert "privileged containers are not allowed" in preview([injection], [deployment()]).stdout


def test_a_faulty_policy_among_the_manifests_is_refused():
    result = preview([TEAM], [on_pods("ensur: {}")])
    assert result.exit_code == 1
    assert result.stdout.startswith("PatchPolicy p\n  refused: spec.steps[0].ensur")


def test_colour_is_for_terminals_only():
    assert "\x1b[" not in preview([MIRROR], [pod()]).stdout
    assert "\x1b[32m+" in preview([MIRROR], [pod()], color=True).stdout


def test_a_name_cannot_send_commands_to_the_terminal():
    assert "\x1b]" not in preview([MIRROR], [pod("a\x1b]0;b\x07", image="\x1b]")], color=True).stdout


@pytest.mark.parametrize(
    ("policies", "text", "message"),
    [
        (
            [TEAM],
            "apiVersion: v1\nkind: Pod\nmetadata:\n  labels: {debug: on}",
            "objects.yaml:4: metadata.labels.debug",
        ),
        (
            [TEAM],
            "apiVersion: v1\nkind: Pod\nspec:\n  containers: a",
            "objects.yaml:4: spec.containers: the API",
        ),
        ([TEAM], "# nothing was rendered", "objects.yaml: holds no objects"),
        ([deployment()], pod(), "policies: holds no PatchPolicy"),
        ([on_pods("ensur: {}")], pod(), "policies/all.yaml:4: spec.steps[0].ensur"),
    ],
)
def test_bad_input_exits_with_2(policies, text, message):
    result = preview(policies, [text])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_changed_key_of_a_secret_is_not_overruled_by_its_old_text():
    write("p.yaml", policy_yaml("p", "match: {kinds: [Secret]}, steps: [{ensure: {data: {a: bmV3}}}]"))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}
    write("s.yaml", secret | {"stringData": {"a": "old", "b": "kept"}})
    [result] = parsed(kubegraft("preview -f s.yaml --policies p.yaml -o yaml").stdout)
    assert (result["data"], result["stringData"]) == ({"a": "bmV3"}, {"b": "kept"})


def test_it_imports_no_server_and_only_the_kinds_of_policy_that_it_is_given():
    write("policy.yaml", NO_LATEST)
    write("pod.yaml", pod())
    script = (
        "import sys; from kubegraft.cli.main import main;"
        "main('preview -f pod.yaml --policies policy.yaml'.split(), standalone_mode=False);"
        "print(*sys.modules)"
    )
    loaded = {*subprocess.check_output([sys.executable, "-c", script], text=True).split()}
    assert "kubegraft.policy.access.review" in loaded
    assert not {"kubegraft.policy.mutation.policy", "kubegraft.policy.validation.policy"} & loaded
    assert not {"cryptography", "flask", "kubernetes", "logging", "pydantic", "rich", "urllib3"} & loaded
