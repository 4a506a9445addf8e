"""What only a real API server can show: its defaults, its conversions and its subresources."""

import re

import pytest

from kubegraft.patch import merge_patch, strategic_merge
from tests.harness.objects import pod, policy_yaml
from tests.harness.processes import wait_until
from tests.harness.tools import KUBERNETES_VERSION
from tests.harness.webhook import Webhook
from tests.policy.access.samples import WIDGET, WIDGETS

PODS = "/api/v1/namespaces/access/pods"
WIDGET_PATH = "/apis/acme.test/v1/namespaces/access/widgets/web"
MERGE = "application/merge-patch+json"

POLICIES = {
    "AccessPolicy": {
        "size": """match: {kinds: [acme.test/Widget], objectSelector: {matchLabels: {tier: db}}},
            fields: [object.spec.size]""",
        "placement": "match: {kinds: [Pod], names: [placed]}, fields: [object.spec.nodeName]",
        "owner": "match: {kinds: [Pod]}, fields: [object.metadata.annotations.owner]",
        "resources": "match: {kinds: [Pod]}, fields: ['containers[*].resources.requests']",
        "init": "match: {kinds: [Pod]}, fields: [object.spec.initContainers]",
        "account": "match: {kinds: [Deployment]}, fields: [object.spec.template.spec.serviceAccountName]",
    },
    "PatchPolicy": {
        "setup": """match: {kinds: [Pod], objectSelector: {matchLabels: {setup: 'yes'}}}, steps: [
            {ensure: {spec: {initContainers: [
                {name: setup, image: "setup:1", ports: [{containerPort: 80}]}]}}},
            {each: containers, default: {resources: {requests: {cpu: 0.5}}}}]""",
        "team": "match: {kinds: [Deployment]}, steps: [{ensure: {metadata: {labels: {team: web}}}}]",
    },
}


@pytest.fixture(scope="module")
def plane(control_plane, tmp_path_factory):
    policies = tmp_path_factory.mktemp("access") / "policies.yaml"
    policies.write_text(
        "\n---\n".join(
            policy_yaml(name, spec, kind) for kind, specs in POLICIES.items() for name, spec in specs.items()
        )
    )
    control_plane.create_namespace("access")
    control_plane.kubectl("create", "-n", "access", "-f-", input=[WIDGETS, pod("placed"), pod("free")])
    widget = merge_patch(WIDGET, {"metadata": {"namespace": "access"}})
    wait_until(lambda: control_plane.api("POST", WIDGET_PATH.removesuffix("/web"), widget).ok, "the CRD")
    with (
        Webhook(f"--policies={policies}", f"--kubeconfig={control_plane.kubeconfig}") as webhook,
        webhook.registered(control_plane, "/mutate", "/validate"),
    ):
        yield control_plane
    control_plane.kubectl("delete", "crd", "widgets.acme.test")


def refusers(plane, method, path, body, **options):
    reply = plane.api(method, f"{path}?dryRun=All", body, **options)
    assert reply.ok or reply.status_code == 403, reply.text
    return [] if reply.ok else re.findall(r'AccessPolicy "(\w+)" refuses', reply.json()["message"])


@pytest.mark.parametrize(("replicas", "policies"), [(1, []), (0, ["size"]), (2, ["size"])])
def test_scale_reaches_the_field_that_the_crd_names(plane, replicas, policies):
    patch = {"spec": {"replicas": replicas}}
    assert refusers(plane, "PATCH", f"{WIDGET_PATH}/scale", patch, content_type=MERGE) == policies


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    ("name", "annotations", "policies"),
    [("free", {}, []), ("placed", {}, ["placement"]), ("free", {"owner": "me"}, ["owner"])],
)
def test_both_binding_resources_write_the_node_and_annotations(plane, legacy, name, annotations, policies):
    path = "/api/v1/namespaces/access/bindings" if legacy else f"{PODS}/{name}/binding"
    binding = {"metadata": {"name": name, "annotations": annotations}, "target": {"name": "node-1"}}
    assert refusers(plane, "POST", path, binding) == policies


@pytest.mark.skipif(KUBERNETES_VERSION < "1.33", reason="Pods have no resize subresource yet")
def test_resize_reaches_resources(plane):
    added = [{"op": "add", "path": "/spec/containers/0/resources/requests/cpu", "value": "2"}]
    with_requests = pod("sized", labels={"setup": "yes"})
    plane.api("POST", PODS, with_requests).raise_for_status()
    options = {"content_type": "application/json-patch+json"}
    assert refusers(plane, "PATCH", f"{PODS}/sized/resize", added, **options) == ["resources"]


@pytest.mark.parametrize(
    ("spec", "policies"),
    [
        ({}, []),
        ({"containers": [{"name": "web", "resources": {"requests": {"cpu": "500m"}}}]}, []),
        ({"containers": [{"name": "web", "resources": {"requests": {"cpu": "2"}}}]}, ["resources"]),
        ({"containers": [{"name": "web", "resources": {"limits": {"cpu": "2"}}}]}, ["resources"]),
        ({"initContainers": [{"name": "setup", "image": "setup:1", "imagePullPolicy": "Never"}]}, ["init"]),
        ({"initContainers": [{"name": "mine", "image": "mine:1"}]}, ["init"]),
    ],
)
def test_what_patch_policies_add_is_not_the_users_even_after_the_servers_defaults(plane, spec, policies):
    generated = strategic_merge(pod(None, generateName="web-", labels={"setup": "yes"}), {"spec": spec})
    assert refusers(plane, "POST", PODS, generated) == policies


def test_a_default_that_copies_the_users_own_value_is_the_users(plane):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod()["spec"] | {"serviceAccount": "admin"}}
    body = {
        "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template},
    }
    assert refusers(plane, "POST", "/apis/apps/v1/namespaces/access/deployments", body) == ["account"]
