"""The six refusals in examples/, against every ordinary way to make the change through a real API server."""

import json
import shlex

import pytest

from kubegraft import manifests
from kubegraft.patch import json_patch
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from tests.harness.control_plane import ControlPlane
from tests.harness.docs import EXAMPLES
from tests.harness.webhook import Webhook

REFUSALS = [
    EXAMPLES / name / "policy.yaml"
    for name in (
        "exec-in-production",
        "replicas-by-autoscaler",
        "protected-objects",
        "no-latest-images",
        "known-registries",
        "pod-security-labels",
    )
]
IMAGE = "registry.example.com/web:1"
LATEST = "registry.example.com/web:latest"
FOREIGN = "docker.io/web:1"
LEVEL = "pod-security.kubernetes.io/enforce"
AUTOSCALER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        plane.kubectl(
            *shlex.split(
                "create clusterrolebinding all --clusterrole=cluster-admin --group=system:authenticated"
            )
        )
        plane.create_namespace("live", {"env": "prod", LEVEL: "baseline"})
        for command in (
            f"run web --image={IMAGE} -n live",
            f"run web --image={IMAGE}",
            f"run db --image={IMAGE} --labels=protected=true",
            "run old --image=nginx",
            f"create deployment web --image={IMAGE} --replicas=2",
        ):
            plane.kubectl(*command.split())
        flags = [f"--kubeconfig={plane.kubeconfig}", *(f"--policies={path}" for path in REFUSALS)]
        with Webhook(*flags) as webhook, webhook.registered(plane, "/validate", rules=narrow_rules()):
            yield plane


def narrow_rules():
    """Only what the policies ask to see, so that a subresource that they forget goes unchecked."""
    rules = []
    for policy in compile_policies(
        manifests.read_paths(map(str, REFUSALS)), StaticLookup(assume_namespaces=True)
    ):
        match = policy.match
        named = [
            (kind.group, kind.kind, subresource, operation)
            for kind in match.kinds
            for subresource in match.subresources or [""]
            for operation in match.operations
        ]
        for group, kind, subresource, operation in (*named, *policy.extra_requests):
            plural = next((r.plural for r in builtin_resources() if (r.group, r.kind) == (group, kind)), "*")
            resource = f"{plural}/{subresource}".rstrip("/")
            rules.append(
                {
                    "apiGroups": [group],
                    "apiVersions": ["*"],
                    "resources": [resource],
                    "operations": [operation],
                }
            )
    return rules


def run(plane, command, user="dev", groups=(), **options):
    return plane.kubectl(*shlex.split(command), user=user, groups=groups, check=False, **options)


def edit(plane, way, path, pointer, value, user="dev", groups=()):
    """Sets one field, or with None removes it, in a dry run."""
    live = plane.api("GET", path).json()
    operations = [
        {"op": "remove", "path": pointer} if value is None else {"op": "add", "path": pointer, "value": value}
    ]
    wanted = json_patch(live, operations)
    target = f"{live['kind']}/{live['metadata']['name']}"
    del wanted["metadata"]["managedFields"]
    if way in ("status", "finalize"):
        command = f"replace --raw {path}/{way}?dryRun=All --validate=false -f-"
    elif way == "patch":
        command = f"patch {target} --dry-run=server --type=json -p {shlex.quote(json.dumps(operations))}"
    else:
        command = f"{way} --dry-run=server -f-"
    return run(plane, command, user, groups, input=wanted)


SETTING = ("apply", "apply --server-side --force-conflicts", "patch", "replace")
DEPLOYMENT = "/apis/apps/v1/namespaces/default/deployments/web"
PODS = "/api/v1/namespaces/default/pods"
NAMESPACE = "/api/v1/namespaces/live"
LEVEL_LABEL = f"/metadata/labels/{LEVEL.replace('/', '~1')}"
POD_IMAGE = "/spec/containers/0/image"

# The policy, the ways, the object, the field, a refused value, and who may all the same.
EDITS = [
    ("replicas-by-autoscaler", SETTING, DEPLOYMENT, "/spec/replicas", 0, {"user": AUTOSCALER}),
    (
        "pod-security-labels",
        (*SETTING, "status", "finalize"),
        NAMESPACE,
        LEVEL_LABEL,
        "privileged",
        {"groups": ["security"]},
    ),
    ("pod-security-labels", ("patch", "finalize"), NAMESPACE, LEVEL_LABEL, None, {"groups": ["security"]}),
    (
        "production-stays-production",
        ("patch", "status"),
        NAMESPACE,
        "/metadata/labels/env",
        None,
        {"groups": ["on-call"]},
    ),
    (
        "protected-label",
        (*SETTING, "status"),
        f"{PODS}/db",
        "/metadata/labels/protected",
        "no",
        {"groups": ["platform"]},
    ),
    ("no-latest-images", SETTING, f"{PODS}/web", POD_IMAGE, LATEST, None),
    ("known-registries", SETTING, DEPLOYMENT, f"/spec/template{POD_IMAGE}", FOREIGN, None),
]


@pytest.mark.parametrize(
    ("policy", "way", "change", "allowed"),
    [(policy, way, change, allowed) for policy, ways, *change, allowed in EDITS for way in ways],
)
def test_an_edit_is_refused_whichever_way_it_is_sent(plane, policy, way, change, allowed):
    assert f'Policy "{policy}" refuses' in edit(plane, way, *change).stderr
    if allowed:
        result = edit(plane, way, *change, **allowed)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("policy", "command"),
    [
        ("exec-in-production", "exec web -n live -- sh"),
        ("exec-in-production", "attach web -n live"),
        ("exec-in-production", "cp live/web:/etc/hosts hosts"),
        ("exec-in-production", f"debug web -n live --image={IMAGE}"),
        ("replicas-by-autoscaler", "scale deployment web --replicas=0"),
        ("replicas-by-autoscaler", "scale deployment web --current-replicas=2 --replicas=3"),
        ("protected-objects", "delete pod db"),
        ("protected-objects", "delete pod db --force --grace-period=0"),
        ("protected-objects", "delete pod db --dry-run=server"),
        ("protected-objects", f"delete --raw {PODS}?labelSelector=protected"),
        ("no-latest-images", "run new --image=registry.example.com/web"),
        ("no-latest-images", f"create cronjob new --schedule=@daily --image={LATEST}"),
        ("no-latest-images", f"debug web --image={LATEST}"),
        ("known-registries", f"debug web --image={FOREIGN}"),
        ("known-registries", f"debug web --copy-to=copy --set-image=web={FOREIGN}"),
        ("known-registries", "debug old --image=nginx"),
    ],
)
def test_a_command_is_refused(plane, policy, command):
    result = run(plane, command)
    assert result.returncode == 1
    assert f'Policy "{policy}" refuses' in result.stderr


@pytest.mark.parametrize(("name", "code"), [("db", 403), ("web", 201), ("gone", 404)])
def test_an_eviction_is_judged_by_its_pod(plane, name, code):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    assert plane.api("POST", f"{PODS}/{name}/eviction?dryRun=All", eviction).status_code == code


def test_a_namespace_under_generate_name_chooses_no_level(plane):
    namespace = {"metadata": {"generateName": "new-", "labels": {LEVEL: "privileged"}}}
    assert "Ask the security team." in plane.api("POST", "/api/v1/namespaces", namespace).json()["message"]


@pytest.mark.parametrize(
    ("command", "identity"),
    [
        ("scale deployment web --replicas=3 --dry-run=server", {"user": AUTOSCALER}),
        ("scale deployment web --replicas=2", {}),
        ("label pod old tier=web", {}),
        (f"debug old --image={IMAGE}", {}),
        ("label namespace live team=web", {}),
        ("delete pod web --dry-run=server", {}),
    ],
)
def test_what_the_policies_are_not_against_passes(plane, command, identity):
    result = run(plane, command, **identity)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("namespace", "group"), [("live", "on-call"), ("default", "dev")])
def test_an_allowed_exec_gets_past_admission(plane, namespace, group):
    assert (
        "does not have a host assigned" in run(plane, f"exec web -n {namespace} -- sh", groups=[group]).stderr
    )
