"""Why a policy did nothing to an object."""

from collections.abc import Iterator, Sequence

from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.request import GroupVersionKind
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.registry import KINDS
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Simulator


def reasons(
    simulator: Simulator, simulation: Simulation, family: Sequence[Simulation]
) -> Iterator[tuple[str, str]]:
    """A policy is explained under the objects of its kinds or, if there is none, under the manifest."""
    spoke = {finding.key for finding in simulation.decision.findings}
    for policy in simulator.snapshot.policies.policies:
        of_its_kinds = [each for each in family if _is_for_kind(policy, each.request.kind)]
        if (
            policy.key in spoke
            or not KINDS[policy.source].stage
            or simulation not in (of_its_kinds or family[:1])
        ):
            continue
        if not of_its_kinds and _judges_its_pod(policy, simulation.request.kind):
            yield policy.name, "judges the Pod that this would make, and does not refuse it"
            continue
        context = EvalContext(simulation.request, simulator.lookup)
        if validates := KINDS[policy.source].stage is Stage.VALIDATE:
            context.object = simulation.admitted or simulation.patched
        try:
            reason = policy.match.why_not(context)
        except (LookupFailed, StepFailed) as failure:  # it was passed over before that mattered
            reason = str(failure)
        if reason:
            yield policy.name, f"does not apply: {reason}"
        elif validates:
            yield policy.name, "applies, and allows this"
        else:
            yield policy.name, "applies, and finds nothing to change"


def empty_lookups(simulator: Simulator) -> Iterator[str]:
    """Says which look-ups have found nothing so far."""
    named: dict[object, str] = {
        declared: f"look-up `{name}` of {policy.name}"
        for policy in simulator.snapshot.policies.policies
        for name, declared in policy.match.lookups.items()
    }
    for declared, sought in simulator.lookup.misses:
        yield f"{named[declared]} found no {sought}"


def _judges_its_pod(policy: Policy, kind: GroupVersionKind) -> bool:
    return (kind.group, kind.kind) in WORKLOADS and (
        kind.group,
        kind.kind,
        "",
        "CREATE",
    ) in policy.extra_requests


def _is_for_kind(policy: Policy, kind: GroupVersionKind) -> bool:
    return any(each.covers(kind.group, kind.version, kind.kind) for each in policy.match.kinds)
