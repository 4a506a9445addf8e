"""Warnings for an Exemption that exempts more or less than it seems to."""

from collections.abc import Iterator, Sequence

from kubegraft.core.errors import Problem
from kubegraft.core.suggestions import closest
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.exemptions.selection import rules_by_policy


def check_containers(exemption: Exemption, diagnostics: Diagnostics) -> None:
    for index, each in enumerate(exemption.references):
        if exemption.containers and each.kind != "ValidationPolicy":
            diagnostics.at("policies", index).add(
                "`containers` does not narrow this policy, so the whole object is exempt from it; "
                "give it an Exemption of its own"
            )


def dangling_rules(policies: Sequence[Policy]) -> Iterator[Problem]:
    """A policy that is not among these may be elsewhere, unless one of them has nearly its name."""
    rules = rules_by_policy(policies)
    names = [name for kind, name in rules if kind != Exemption.source]
    for exemption in (each for each in policies if isinstance(each, Exemption)):
        for index, message in exemption.dangling(rules):
            if closest(exemption.references[index].name, names, cutoff=0.85):
                yield exemption.document.problem(message, "spec", "policies", index)


def already_expired(policy: Policy) -> list[Problem]:
    """For `kubectl apply`. `lint` does not look at the clock, so its answer depends on the files alone."""
    if isinstance(policy, Exemption) and policy.has_expired:
        return [policy.document.problem("has passed, so this exempts nothing", "spec", "expires")]
    return []
