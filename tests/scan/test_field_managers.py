"""The owner's next deployment after `scan --fix`, with the real tools."""

import json
from pathlib import Path

import pytest

from kubegraft.cluster.client import JSON_PATCH, MERGE_PATCH, Client
from tests.harness.helm import helm
from tests.harness.objects import deployment, policy_yaml

MIRROR = policy_yaml(
    "mirror",
    "match: {kinds: [Deployment]}, steps: [{images: [{from: docker.io, to: m.test}]}, "
    "{each: containers, ensure: {workingDir: /fixed, stdin: true}}]",
)


def deploy(space, tool, **container):
    obj = deployment(pod_spec={"containers": [{"name": "web", **container}]})
    if tool.startswith("helm"):
        Path("chart/templates").mkdir(parents=True, exist_ok=True)
        Path("chart/Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
        Path("chart/templates/web.yaml").write_text(json.dumps(obj))
        environment = space.plane.environment
        helm(
            "upgrade",
            "--install",
            "web",
            "chart",
            "-n",
            space.name,
            version=tool[-1],
            environment=environment,
        )
    else:
        space.plane.kubectl(*tool.split(), "-n", space.name, "-f-", input=obj)


def url(space):
    return f"/apis/apps/v1/namespaces/{space.name}/deployments/web"


def stored(space):
    obj = space.plane.api("GET", url(space)).json()
    managers = {each["manager"]: each["fieldsV1"] for each in obj["metadata"]["managedFields"]}
    return obj["spec"]["template"]["spec"]["containers"][0], managers


@pytest.mark.parametrize(
    "tool",
    [
        "apply --server-side",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("apply", "helm3", "helm4")),
    ],
)
def test_the_owner_can_still_change_and_remove_what_was_fixed(space, tool):
    deploy(space, tool, image="nginx:1", workingDir="/own")
    _, managers = stored(space)
    assert space.scan([MIRROR], "--fix --yes").exit_code == 0
    container, managers_after = stored(space)
    assert (container["image"], managers_after) == ("m.test/library/nginx:1", managers)
    deploy(space, tool, image="nginx:2", stdin=False)
    container, _ = stored(space)
    assert (container["image"], container.get("workingDir"), container.get("stdin")) == (
        "nginx:2",
        None,
        None,
    )


def test_a_write_between_the_two_keeps_its_own_record(space, monkeypatch):
    deploy(space, "apply --server-side", image="nginx:1")
    _, managers = stored(space)
    patch = Client.patch

    def then_another(self, path, body, content_type=MERGE_PATCH):
        answer = patch(self, path, body, content_type)
        if content_type == JSON_PATCH:
            label = {"metadata": {"labels": {"a": "b"}}}
            space.plane.api("PATCH", f"{url(space)}?fieldManager=other", label, content_type=MERGE_PATCH)
        return answer

    monkeypatch.setattr(Client, "patch", then_another)
    assert space.scan([MIRROR], "--fix --yes").exit_code == 0
    _, after = stored(space)
    assert (after.keys(), after["kubectl"]) == ({"kubectl", "other"}, managers["kubectl"])
