"""Which of a ValidationPolicy's violations its Exemptions let through."""

from kubegraft.policy.base import Policy
from kubegraft.policy.exemptions.selection import Exemptions
from kubegraft.policy.validation.violations import Violation


def marked(violations: list[Violation], policy: Policy, exemptions: Exemptions | None) -> list[Violation]:
    """Each with the Exemption that covers it, if one does. They are all of one state of the object."""
    if not violations or not exemptions:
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
