"""Generated objects and patches, through the real `kubectl patch --local`."""

import json
import os

import pytest

from kubegraft.patch import schema_for
from kubegraft.patch.resources import builtin_resources
from tests.patch.generators import KINDS, Generator
from tests.patch.kubectl import REFUSED, by_kubectl, by_kubegraft

PATCHES = int(os.environ.get("PATCHES", 84))


@pytest.mark.parametrize("seed", range(PATCHES))
def test_the_result_is_kubectls_or_both_refuse(seed):
    generator = Generator(seed)
    obj = generator.object(*KINDS[seed % len(KINDS)])
    patch_type = generator.random.choices(["strategic", "merge", "json"], [7, 1, 2])[0]
    patch = getattr(generator, f"{patch_type}_patch")(obj)

    ours, theirs = by_kubegraft(obj, patch, patch_type), by_kubectl(obj, patch, patch_type)

    assert ours == theirs, f"--type={patch_type} --patch={json.dumps(patch)} on {json.dumps(obj)}"


@pytest.mark.parametrize("batch", range(max(3, PATCHES // 50)))
def test_hundreds_of_merge_lists_end_in_kubectls_order(batch):
    def pod(volumes):
        return {"apiVersion": "v1", "kind": "Pod", "spec": {"volumes": volumes}}

    metadata = schema_for("v1", "Pod").fields["metadata"]
    volumes, patches = [], []
    for seed in range(batch * 200, (batch + 1) * 200):
        field = ("finalizers", "ownerReferences")[seed % 2]
        volume, patch = (
            {"name": str(seed), "ephemeral": {"volumeClaimTemplate": {"metadata": part}}}
            for part in Generator(seed).list_and_patch(field, metadata.fields[field])
        )
        if by_kubegraft(pod([volume]), pod([patch]), "strategic") != REFUSED:
            volumes.append(volume)
            patches.append(patch)

    assert len(volumes) > 150
    case = pod(volumes), pod(patches), "strategic"
    assert by_kubegraft(*case) == by_kubectl(*case)


def everything(schema, mark):
    """Every field filled. Each keyed list has an item that both marks share, and one of its own."""
    if schema.type == "array":
        if not schema.merge_keys:
            return [mark]
        return [everything(schema.items, mark) | dict.fromkeys(schema.merge_keys, key) for key in ("0", mark)]
    if schema.type == "object":
        return {name: everything(field, mark) for name, field in schema.fields.items()} | {mark: mark}
    return mark


# kubectl knows these two groups only when it has a server.
LOCAL = [
    each for each in builtin_resources() if not each.group.startswith(("apiextensions", "apiregistration"))
]


@pytest.mark.parametrize(
    "resource", LOCAL[:: max(1, 1000 // PATCHES)], ids=lambda each: each.kind + each.version
)
def test_every_field_of_a_kind_has_kubectls_strategy(resource):
    identity = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {}}
    schema = schema_for(resource.api_version, resource.kind)
    case = everything(schema, "live") | identity, everything(schema, "patch") | identity, "strategic"
    assert by_kubegraft(*case) == by_kubectl(*case) != REFUSED
