"""A value that the PatchPolicies would have put there anyway is not the user's change."""

import pytest

from tests.harness.reviews import request
from tests.policy.access.samples import LATEST, POD, edited, images, outcome

OWNER = "object.metadata.labels.owner"
DEFAULT_OWNER = "steps: [{default: {metadata: {labels: {owner: nobody}}}}]"
CREATOR = "steps: [{ensure: {metadata: {labels: {owner: {$from: request.userInfo.username}}}}}]"
SIDECAR = "{name: proxy, image: 'proxy:1'}"
STORED_SIDECAR = (
    "spec: {containers: [{name: web}, {name: proxy, image: 'proxy:1', imagePullPolicy: IfNotPresent}]}"
)
MIRROR = "steps: [{images: [{from: docker.io, to: m.test}]}]"
NO_HOST_PATHS = """steps: [{each: object.spec.volumes, remove: true,
    where: [{path: item.hostPath, operator: Exists}]}]"""


def owned(name):
    return edited(POD, f"metadata: {{labels: {{owner: {name}}}}}")


def with_volume(source):
    return edited(POD, f"spec: {{volumes: [{{name: data, {source}}}]}}")


@pytest.mark.parametrize(
    ("field", "patch", "old", "new", "expected"),
    [
        (OWNER, DEFAULT_OWNER, None, owned("nobody"), "passes"),
        (OWNER, DEFAULT_OWNER, POD, owned("nobody"), "passes"),
        (OWNER, DEFAULT_OWNER, None, owned("me"), "refused"),
        (OWNER, DEFAULT_OWNER, owned("ann"), owned("nobody"), "refused"),
        (OWNER, f"mode: Warn, {DEFAULT_OWNER}", None, owned("nobody"), "refused"),
        (OWNER, CREATOR, owned("ann"), owned("dev"), "passes"),
        ("object.metadata.labels", DEFAULT_OWNER, POD, owned("nobody"), "passes"),
        ("object.metadata.labels[*]", DEFAULT_OWNER, POD, owned("nobody"), "passes"),
        ("object.metadata.labels", DEFAULT_OWNER, None, owned("nobody"), "refused"),
        ("containers[*].image", MIRROR, images("a:1"), images("m.test/library/a:1"), "passes"),
        ("containers[*].image", MIRROR, images("a:1"), images("m.test/library/a:2"), "refused"),
        ("containers[*].image", MIRROR, None, images("m.test/library/a:1"), "refused"),
        ("object.spec.volumes[*].hostPath", NO_HOST_PATHS, with_volume("hostPath: {path: /}"), POD, "passes"),
        ("object.spec.volumes[*].nfs", NO_HOST_PATHS, with_volume("nfs: {path: /}"), POD, "refused"),
    ],
)
def test_a_field_that_a_patch_policy_writes(field, patch, old, new, expected):
    # In a template, where nothing is immutable.
    new, old = (pod and template_of(pod) for pod in (new, old))
    access = f"match: {{kinds: [PodTemplate]}}, fields: ['{field}']".replace(
        "object.spec", "object.template.spec"
    )
    patch = f"match: {{kinds: [PodTemplate]}}, {patch}".replace("object.spec", "object.template.spec")
    assert outcome(access, request(new, old=old), patch=patch) == expected


def template_of(pod):
    return {
        "apiVersion": "v1",
        "kind": "PodTemplate",
        "metadata": pod["metadata"],
        "template": {"spec": pod["spec"]},
    }


@pytest.mark.parametrize("field", ["image", "imagePullPolicy"])
@pytest.mark.parametrize(
    "step",
    [
        f"ensure: {{template: {{spec: {{containers: [{SIDECAR}]}}}}}}",
        f"json: [{{op: add, path: /template/spec/containers/-, value: {SIDECAR}}}]",
    ],
)
def test_an_injected_container_brings_its_fields_and_their_defaults(step, field):
    access = f"match: {{kinds: [PodTemplate]}}, fields: ['containers[*].{field}']"
    attempt = request(template_of(edited(POD, STORED_SIDECAR)), old=template_of(POD))
    assert outcome(access, attempt) == "refused"
    assert outcome(access, attempt, patch=f"match: {{kinds: [PodTemplate]}}, steps: [{{{step}}}]") == "passes"


@pytest.mark.parametrize(("name", "expected"), [("a", "passes"), ("b", "refused")])
def test_an_old_violation_that_a_patch_policy_rewrites_is_not_new(name, expected):
    attempt = request(
        template_of(images(f"m.test/library/{name}:latest")), old=template_of(images("a:latest"))
    )
    patch = f"match: {{kinds: [PodTemplate]}}, {MIRROR}"
    assert outcome(f"match: {{kinds: [PodTemplate], {LATEST}}}", attempt, patch=patch) == expected


@pytest.mark.parametrize("field", ["object", "object.metadata", "object.spec", "containers"])
def test_a_whole_part_of_a_new_pod_is_its_creators(field):
    access, patch = f"match: {{kinds: [Pod]}}, fields: [{field}]", f"match: {{kinds: [Pod]}}, {DEFAULT_OWNER}"
    assert outcome(access, request(owned("nobody")), patch=patch) == "refused"
