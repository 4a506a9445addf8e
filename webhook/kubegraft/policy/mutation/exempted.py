"""A PatchPolicy under its Exemptions. Each acts as one more entry of `exclude`, and leaves a record."""

import copy

from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.exemptions.selection import Exemptions
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.mutation.policy import PatchPolicy


class _ExemptedMatch(Match):
    def __init__(self, policy: PatchPolicy, exemptions: Exemptions) -> None:
        vars(self).update(vars(policy.match))
        self._policy, self._exemptions = policy, exemptions

    def matches(self, context: EvalContext) -> bool:
        try:
            if not super().matches(context):
                return False
        except (LookupFailed, StepFailed):
            if not any(self._exemptions.covering(context)):
                raise
        if exemption := next(self._exemptions.covering(context), None):
            passed_over(context)[self._policy] = exemption
        return exemption is None


def under(exemptions: Exemptions | None, policy: PatchPolicy) -> PatchPolicy:
    """Runs in the policy's place."""
    if exemptions is None:
        return policy
    exempted = copy.copy(policy)
    exempted.match = _ExemptedMatch(policy, exemptions)
    exempted.match_reads_object, exempted.always_matches = True, False
    return exempted


def passed_over(context: EvalContext) -> dict[PatchPolicy, Exemption]:
    """The policies that matched this request, but that an Exemption kept from running."""
    found: dict[PatchPolicy, Exemption] = vars(context).setdefault("passed_over", {})
    return found
