"""Which of a ValidationPolicy's violations its Exemptions let through."""

from kubegraft.policy.base import Policy
from kubegraft.policy.exemptions.selection import Exemptions
from kubegraft.policy.validation.violations import Violation, added


def added_under(
    exemptions: Exemptions, policy: Policy, after: list[Violation], before: list[Violation]
) -> list[Violation]:
    """Like `added`, but a violation that was exempt and no longer is counts as new."""
    if not before:
        return _marked(after, policy, exemptions)
    if not exemptions.may_be_left(before[0].context.object, after[0].context.object):
        return _marked(added(after, before), policy, exemptions)
    after, before = _marked(after, policy, exemptions), _marked(before, policy, exemptions)
    exempt = [each for each in after if each.exemption]
    return added(not_exempt(after), not_exempt(before)) + added(exempt, before)


def not_exempt(violations: list[Violation]) -> list[Violation]:
    return [each for each in violations if not each.exemption]


def _marked(violations: list[Violation], policy: Policy, exemptions: Exemptions) -> list[Violation]:
    """Each with the Exemption that covers it, if one does. They are all of one state of the object."""
    if not violations:
        return violations
    context = violations[0].context
    violations = list(violations)
    for state in filter(None, (context, context.name_prefix)):
        for exemption in exemptions.candidates(state):
            waived = [
                index
                for index, each in enumerate(violations)
                if not each.exemption
                and exemption.waives(policy, each.rule, each.check)
                and (not exemption.containers or (each.container and each.container in exemption.containers))
            ]
            # Last, since it may have to read a workload.
            for index in waived if waived and exemption.match.matches(state) else ():
                violations[index] = violations[index]._replace(exemption=exemption.name)
    return violations
