"""Any client can sign its writes as the controller manager, in `managedFields`."""

import pytest

from kubegraft.patch import merge_patch
from kubegraft.policy.lookup import StaticLookup
from tests.harness import objects
from tests.harness.reviews import request
from tests.policy.exemptions.samples import LATEST, POLICIES, exemption, outcome

TIME = "2027-01-01T00:00:00Z"
FIELDS = {"f:metadata": {"f:ownerReferences": {}}, "f:spec": {"f:template": {}}}
RECORD = {"manager": "kube-controller-manager", "time": TIME, "fieldsV1": FIELDS}
EXEMPTION = exemption("workloads: [Deployment/billing]")
REFUSING = ["ValidationPolicy", "AccessPolicy"]


def stored(obj, owner=None):
    metadata = {"uid": obj["metadata"]["name"], "creationTimestamp": TIME, "managedFields": [RECORD]}
    if owner:
        name = owner["metadata"]["name"]
        reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "uid": name}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    return merge_patch(obj, {"metadata": metadata})


def replica_set(name, image, owner):
    return stored(objects.deployment(name, image=image) | {"kind": "ReplicaSet"}, owner)


@pytest.mark.parametrize("kind", REFUSING)
@pytest.mark.parametrize("subresource", ["", "ephemeralcontainers"])
@pytest.mark.parametrize(
    ("in_template", "in_pod", "expected"),
    [
        (LATEST, "fine:1", "refused"),
        ("other:1", "fine:1", "refused"),
        (LATEST, f"mirror.test/{LATEST}", "exempt"),  # no client could have created it
        ("fine:1", "fine:1", "exempt"),
    ],
)
def test_a_pod_that_only_says_so_gets_no_violation(kind, subresource, in_template, in_pod, expected):
    workload = stored(objects.deployment("billing", image=in_template))
    link = replica_set("billing-1", in_template, workload)
    old = stored(objects.pod("billing-1-a", image=in_pod), link)
    field = "ephemeralContainers" if subresource else "containers"
    new = merge_patch(old, {"spec": {field: [{"name": "evil", "image": "evil:latest"}]}})
    lookup = StaticLookup([workload, link], assume_namespaces=True)
    update = request(new, old=old, subresource=subresource)
    assert outcome(update, POLICIES[kind], EXEMPTION, lookup=lookup) == expected


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("kinds", [["Pod"], ["ReplicaSet"]])
def test_a_client_cannot_write_an_earlier_revision(kinds, is_new):
    workload = stored(objects.deployment("billing", image=LATEST))
    old, new = (replica_set("billing-1", image, workload) for image in ("fine:1", "evil:latest"))
    judging = merge_patch(POLICIES["ValidationPolicy"], {"spec": {"match": {"kinds": kinds}}})
    lookup = StaticLookup([workload, old], assume_namespaces=True)
    assert outcome(request(new, old=None if is_new else old), judging, EXEMPTION, lookup=lookup) == "refused"
