"""All the policies in force."""

from collections.abc import Iterable
from typing import NamedTuple

from kubegraft.findings import Author, Finding
from kubegraft.jsonvalues import JsonObject
from kubegraft.policy.base import Policy
from kubegraft.policy.index import Index
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.patch_policy import PatchPolicy
from kubegraft.request import Request


class Mutation(NamedTuple):
    #: The request's own object if nothing changed. Otherwise it shares parts with that and with the policies.
    object: JsonObject | None
    #: One for each policy that changed the object, would have changed it, or failed.
    findings: list[Finding]


class PolicySet:
    """Immutable, and safe across threads."""

    def __init__(self, policies: Iterable[Policy] = ()) -> None:
        self.policies = tuple(policies)
        self._patching = Index(each for each in self.policies if isinstance(each, PatchPolicy))
        self.access = Index(each for each in self.policies if each.author is Author.ACCESS_POLICY)

    def mutate(self, request: Request, lookup: Lookup) -> Mutation:
        return Mutation(request.object, [])
