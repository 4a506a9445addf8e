"""All the policies in force, with an evaluator for each kind that has any."""

import functools
from collections.abc import Iterable

from kubegraft.core.findings import Source
from kubegraft.kube.request import Request
from kubegraft.policy.base import AnyPolicy, Evaluation, Evaluator, Policy, Stage
from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.exemptions.selection import widened
from kubegraft.policy.exemptions.writes import names_exemptions
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.registry import KINDS


class PolicySet:
    """Immutable, and safe across threads."""

    def __init__(self, policies: Iterable[Policy] = ()) -> None:
        self.policies = tuple(policies)
        #: What is evaluated in a policy's place, where its Exemptions make it need more requests.
        self.widened = dict(widened(self.policies))
        self.exempts_workloads = any(each.match.workloads for each in self.of_kind(Exemption))
        readers = {KINDS[each.source].stage for each in self.policies if each.reads_managed_fields}
        #: Those that can do without a new object's `managedFields`. An Exemption has a say in both.
        self.lean_stages = {Stage.MUTATE, Stage.VALIDATE} - readers
        if self.exempts_workloads or None in readers:
            self.lean_stages = set()
        used = {policy.source for policy in self.policies}
        self.evaluators: dict[Stage, dict[Source, Evaluator]] = {stage: {} for stage in Stage}
        for name, kind in KINDS.items():
            if name in used and kind.stage and (evaluator := kind.code().evaluator):
                self.evaluators[kind.stage][Source(name)] = evaluator(self)

    @functools.cached_property
    def about_exemptions(self) -> "PolicySet":
        """Those that have a say in the write of an Exemption."""
        return PolicySet(
            policy
            for policy in self.policies
            if policy.source is Source.EXEMPTION or any(map(names_exemptions, policy.match.kinds))
        )

    def of_kind(self, kind: type[AnyPolicy]) -> list[AnyPolicy]:
        policies = (self.widened.get(policy, policy) for policy in self.policies)
        return [policy for policy in policies if isinstance(policy, kind)]

    def mutate(self, request: Request, lookup: Lookup) -> Evaluation:
        """One kind mutates: its fixpoint has to take in every change, so a second could not run beside it."""
        for evaluate in self.evaluators[Stage.MUTATE].values():
            return evaluate(request, lookup)
        return Evaluation(request.object, [])
