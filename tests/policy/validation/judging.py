"""ValidationPolicies written as short YAML, and what they say of an object."""

from kubegraft.admission.decision import Snapshot
from kubegraft.authz.guards import Guards
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.stages import simulate_request
from tests.harness import objects, reviews
from tests.policy.writing import LOOKUP, load, value


def rules(*written, name="p", kinds=("Pod",), match=None, **spec):
    match = {"kinds": list(kinds), **value(match or {})}
    others = {key: value(member) for key, member in spec.items()}
    return objects.policy(name, match, "ValidationPolicy", rules=[value(each) for each in written], **others)


def decided(request, *policies, lookup=LOOKUP):
    """With the API server's defaults, and through every stage."""
    snapshot = Snapshot(PolicySet(load(*policies, lookup=lookup)), guards=Guards(allow_privileged=True))
    return simulate_request(request, snapshot, lookup).decision


def refusal(obj, *policies, lookup=LOOKUP, **request):
    """The lines under the heading, or nothing if the object is admitted. Nothing may fail."""
    decision = decided(reviews.request(obj, **request), *policies, lookup=lookup)
    assert all(each.outcome != "failed" for each in decision.findings), decision.message
    assert decision.code in (200, 403)
    return decision.message.partition("\n  ")[2]


def broken(obj, *written, **options):
    """By one policy on the object's own kind."""
    return refusal(obj, rules(*written, kinds=[f"{obj['apiVersion']}/{obj['kind']}"]), **options)
