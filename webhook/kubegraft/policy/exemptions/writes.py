"""Writing an Exemption is the one request for a policy object that policies can refuse.

Nothing is lost by that: the policy that refuses can itself always be changed or deleted.
"""

from kubegraft.core.findings import Source
from kubegraft.core.jsonvalues import dig
from kubegraft.kube.request import Request
from kubegraft.policy.matching.kinds import Kind
from kubegraft.policy.models import GROUP

EXEMPTIONS = "exemptions"


def names_exemptions(kind: Kind) -> bool:
    """`*` does not: its author had other objects in mind."""
    return (kind.group, kind.kind) == (GROUP, Source.EXEMPTION)


def writes_an_exemption(request: Request) -> bool:
    """For a request in kubegraft's group. A deletion is no write, nor is a finalizer's removal after it."""
    old, new = request.old_object, request.object
    if request.resource.resource != EXEMPTIONS or request.sub_resource or new is None:
        return False
    return not (dig(old, "metadata", "deletionTimestamp") and dig(old, "spec") == new.get("spec"))
