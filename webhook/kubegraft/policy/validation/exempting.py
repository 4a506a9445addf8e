"""Which of a ValidationPolicy's violations its Exemptions let through."""

from collections.abc import Callable, Iterator
from functools import partial

from kubegraft.kube.constraints import APPARMOR_PREFIX
from kubegraft.policy.base import Policy
from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.exemptions.ownership import may_be_a_fake
from kubegraft.policy.exemptions.selection import Exemptions
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.explaining import Demand, Fault
from kubegraft.policy.validation.places import Item, Place
from kubegraft.policy.validation.violations import Violation, added, not_exempt


def added_under(
    exemptions: Exemptions, policy: Policy, after: list[Violation], before: list[Violation]
) -> list[Violation]:
    """Like `added`, but a violation that was exempt and no longer is counts as new."""
    # What no other Exemption covers, a client's own Pod could not have had.
    has_offended = not_exempt(_marked(before, policy, exemptions, _covers_anyone))
    marked = partial(
        _marked, policy=policy, exemptions=exemptions, covers=_covers if has_offended else _covers_no_fake
    )
    if not before:
        return marked(after)
    if not exemptions.may_be_left(before[0].context.object, after[0].context.object):
        return marked(added(after, before))
    after, before = marked(after), marked(before)
    exempt = [each for each in after if each.exemption]
    return added(not_exempt(after), not_exempt(before)) + added(exempt, before)


def excused(
    failure: Exception, exemptions: Exemptions | None, policy: Policy, rule: str, context: RuleContext
) -> Violation:
    """For a rule, or without one a `match`, that cannot be decided. Raises `failure` unless it is waived."""
    for exemption, state in _candidates(exemptions, context) if exemptions else ():
        if exemption.waives(policy, rule) and not exemption.containers and _covers_no_fake(exemption, state):
            fault = Fault(Place(None, ()), Demand((), str(failure)), [])
            return Violation(rule or "match", "", "", None, fault, context, True).waived_by(exemption.name)
    raise failure


def _container_of(violation: Violation) -> str:
    """An AppArmor annotation is on the Pod, but is for the container that its key names."""
    keys = (each.name if isinstance(each, Item) else each for each in violation.fault.address)
    named = (key.removeprefix(APPARMOR_PREFIX) for key in keys if key.startswith(APPARMOR_PREFIX))
    return violation.container or next(named, "")


def _candidates(exemptions: Exemptions, context: RuleContext) -> Iterator[tuple[Exemption, RuleContext]]:
    for state in filter(None, (context, context.name_prefix)):
        yield from ((each, state) for each in exemptions.candidates(state))


def _covers(exemption: Exemption, state: RuleContext) -> bool:
    return exemption.match.matches(state)


def _covers_anyone(exemption: Exemption, state: RuleContext) -> bool:
    return not exemption.match.workloads and _covers(exemption, state)


def _covers_no_fake(exemption: Exemption, state: RuleContext) -> bool:
    return _covers(exemption, state) and not (exemption.match.workloads and may_be_a_fake(state))


def _marked(
    violations: list[Violation],
    policy: Policy,
    exemptions: Exemptions,
    covers: Callable[[Exemption, RuleContext], bool],
) -> list[Violation]:
    """Each with the Exemption that covers it, if one does. They are all of one state of the object."""
    if not violations:
        return violations
    violations = list(violations)
    for exemption, state in _candidates(exemptions, violations[0].context):
        waived = [
            index
            for index, each in enumerate(violations)
            if not each.exemption
            and exemption.waives(policy, each.rule, each.check)
            and (not exemption.containers or ((name := _container_of(each)) and name in exemption.containers))
        ]
        # Last, since it may have to read a workload.
        for index in waived if waived and covers(exemption, state) else ():
            violations[index] = violations[index].waived_by(exemption.name)
    return violations
