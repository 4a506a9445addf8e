"""One policy of each kind against `:latest`, and Exemptions from them."""

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.authz.guards import Guards
from kubegraft.policy.models import API_VERSION
from kubegraft.policy.policy_set import PolicySet
from tests.harness import objects
from tests.policy.writing import LOOKUP, load, policy, value

LATEST = "nginx:latest"
_IS_LATEST = {"path": "containers[*].image", "operator": "Matches", "values": [".*:latest"]}
POLICIES = {
    "PatchPolicy": policy(
        "{each: containers, where: [{path: item.image, operator: Matches, values: ['.*:latest']}], "
        "ensure: {workingDir: /latest}}"
    ),
    "AccessPolicy": objects.policy("p", {"kinds": ["Pod"], "where": [_IS_LATEST]}, "AccessPolicy"),
    "ValidationPolicy": objects.policy(
        "p",
        "Pod",
        "ValidationPolicy",
        rules=[{"name": "tag", "each": "containers", "forbid": {"image": {"$matches": ".*:latest"}}}],
    ),
}
ACTS = {"PatchPolicy": "patched", "AccessPolicy": "refused", "ValidationPolicy": "refused"}


def exemption(match="{namespaces: [default]}", *kinds, name="e", **spec):
    references = [{"kind": kind, "name": "p"} for kind in kinds or POLICIES]
    spec = {"policies": references, "match": value(match), "reason": "SEC-12"} | spec
    return objects.manifest(API_VERSION, "Exemption", name, spec=spec)


def decided(request, *policies, lookup=LOOKUP):
    return decide(request, Snapshot(PolicySet(load(*policies)), guards=Guards(allow_privileged=True)), lookup)


def outcome(*arguments, **options):
    return " ".join(finding.outcome for finding in decided(*arguments, **options).findings) or "passes"
