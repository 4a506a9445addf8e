"""Finds the Exemptions that may cover a request, without looking at the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from kubegraft.core import deadline
from kubegraft.core.findings import Source
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.workloads import controller_of
from kubegraft.policy.base import InForce, Policy
from kubegraft.policy.exemptions.exemption import Exemption, RuleNames
from kubegraft.policy.exemptions.ownership import Workload, claimed_workloads
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.index import Index
from kubegraft.policy.values import labels_of


class Exemptions:
    """Those that name one policy."""

    def __init__(self, exemptions: Sequence[Exemption]) -> None:
        self._has_conditions = any(each.match.where for each in exemptions)
        others = []
        by_workload: defaultdict[Workload, list[Exemption]] = defaultdict(list)
        for each in exemptions:
            workloads = each.match.workloads
            if not workloads or any("*" in workload.name for workload in workloads):
                others.append(each)
                continue
            for workload in dict.fromkeys(workloads):
                by_workload[workload].append(each)
        self._others = Index(others)
        self._by_workload = {workload: Index(alike) for workload, alike in by_workload.items()}

    def candidates(self, context: EvalContext) -> Iterator[Exemption]:
        """None of them has expired, and all select `context.target`."""
        for index in self._indexes(context):
            for each in index.candidates(context):
                deadline.check()
                if not each.has_expired:
                    yield each

    def covering(self, context: EvalContext) -> Iterator[Exemption]:
        return (each for each in self.candidates(context) if each.match.matches(context))

    def may_be_left(self, before: Json, after: Json) -> bool:
        """A quick test of an update, which spares most from reading a workload."""
        return (
            self._has_conditions
            or labels_of(before) != labels_of(after)
            or controller_of(before) != controller_of(after)
        )

    def _indexes(self, context: EvalContext) -> Iterator[Index[Exemption]]:
        yield self._others
        for claim in claimed_workloads(context) if self._by_workload else ():
            if claim in self._by_workload:
                yield self._by_workload[claim]


def exemptions_by_policy(in_force: InForce, kind: Source) -> dict[str, Exemptions]:
    """By the policy's name. A policy that none names has no entry."""
    named = _by_policy(in_force.of_kind(Exemption))
    return {name: Exemptions(each) for (its_kind, name), each in named.items() if its_kind == kind}


def widened(policies: Sequence[Policy]) -> Iterator[tuple[Policy, Policy]]:
    """Each policy that must watch more fields because of its Exemptions, with the copy that does."""
    named = _by_policy(each for each in policies if isinstance(each, Exemption))
    for policy in policies:
        matches = [each.match for each in named.get((policy.source, policy.name), ())]
        if matches and (wider := policy.watching(matches)) is not policy:
            yield policy, wider


def _by_policy(exemptions: Iterable[Exemption]) -> dict[tuple[str, str], list[Exemption]]:
    named: defaultdict[tuple[str, str], list[Exemption]] = defaultdict(list)
    for exemption in exemptions:
        for key in {(each.kind, each.name) for each in exemption.references}:
            named[key].append(exemption)
    return named


def rules_by_policy(policies: Iterable[Policy]) -> RuleNames:
    """What an Exemption can name. A file's policy and a stored one of the same name count as one."""
    rules: dict[tuple[str, str], Collection[str]] = {}
    for policy in policies:
        key = policy.source, policy.name
        rules[key] = [*rules.get(key, ()), *policy.rule_names]
    return rules
