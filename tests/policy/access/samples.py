"""Objects, policies and requests for the tests of AccessPolicy."""

import msgspec

from kubegraft import manifests
from kubegraft.kube.request import GroupVersionResource
from kubegraft.patch import merge_patch, strategic_merge
from kubegraft.policy.access.review import AccessEvaluator
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import for_subresource
from tests.harness.objects import crd, pod, policy_yaml
from tests.harness.reviews import request

NO_CLUSTER = StaticLookup(assume_namespaces=False)
POD = pod(namespace="default", labels={"tier": "db"})
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": POD["metadata"],
    "spec": {"replicas": 2, "template": {"spec": POD["spec"]}},
}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"env": "prod"}}}
WIDGET = {"apiVersion": "acme.test/v1", "kind": "Widget", "metadata": POD["metadata"], "spec": {"size": 1}}
SCALE = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
WIDGETS = crd("acme.test", "Widget", subresources={"scale": SCALE})
CLUSTER = StaticLookup([POD, DEPLOYMENT, WIDGET, WIDGETS], assume_namespaces=True)

DATABASES = "objectSelector: {matchLabels: {tier: db}}"
LATEST = "where: [{path: 'containers[*].image', operator: Matches, values: ['.*:latest']}]"
TIER = "fields: [object.metadata.labels.tier]"


def policy_set(access, patch=None):
    text = "\n---\n".join(
        policy_yaml("p", spec, kind)
        for kind, spec in (("AccessPolicy", access), ("PatchPolicy", patch))
        if spec
    )
    return PolicySet(compile_policies(manifests.read(text.encode(), "policy.yaml"), NO_CLUSTER))


def findings(spec, attempt, lookup=CLUSTER, patch=None):
    return AccessEvaluator(policy_set(spec, patch))(attempt, lookup).findings


def outcome(*arguments, **options):
    return "".join(finding.outcome for finding in findings(*arguments, **options)) or "passes"


def edited(obj, patch):
    (document,) = manifests.read(f"patch: {{{patch}}}".encode(), "patch")
    return (merge_patch if obj["kind"] == "Widget" else strategic_merge)(obj, document.value["patch"])


def update(old, patch, subresource="", **details):
    attempt = request(edited(old, patch), old=old, **details)
    return for_subresource(attempt, subresource, {}) if subresource else attempt


def through(parent, subresource, body=None, **details):
    return for_subresource(request(parent, **details), subresource, body or {})


def scale(parent, replicas):
    return through(parent, "scale", {"spec": {"replicas": replicas or None}})


def bind(user="dev", **metadata):
    return through(POD, "binding", {"target": {"name": "node-1"}, "metadata": metadata}, user=user)


def legacy(binding):
    resource = GroupVersionResource(version="v1", resource="bindings")
    return msgspec.structs.replace(binding, resource=resource, sub_resource="")


def images(*references):
    containers = [{"name": f"c{index}", "image": image} for index, image in enumerate(references)]
    return POD | {"spec": {"containers": containers}}


def renamed(attempt, name):
    return msgspec.structs.replace(attempt, name=name)
