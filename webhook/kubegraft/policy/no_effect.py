"""Policies on nothing but kinds that never reach them.

This is no load check, since one that is stored already has to keep loading.
"""

from kubegraft.core.errors import Problem
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.exemptions.writes import names_exemptions
from kubegraft.policy.matching.kinds import Kind
from kubegraft.policy.models import GROUP
from kubegraft.policy.registry import KINDS

_UNSEEN_GROUPS = {
    "admissionregistration.k8s.io": "the API server asks no webhook about webhook configurations, "
    "or about its own admission policies and their bindings",
    GROUP: "policies do not apply to kubegraft's policies, so that a bad one can always be removed",
}


def why_no_effect(policy: Policy) -> str:
    """Empty if it can act."""
    stage = KINDS[policy.source].stage
    reasons = [_why_unseen(kind, stage) for kind in policy.match.kinds] if stage else []
    return "; ".join(dict.fromkeys(reasons)) if all(reasons) else ""


def no_effect_problems(policy: Policy) -> list[Problem]:
    if not (reason := why_no_effect(policy)):
        return []
    message = f"this policy can never act: {reason}; use RBAC to say who may write these"
    return [policy.document.problem(message, "spec", "match", "kinds")]


def _why_unseen(kind: Kind, stage: Stage) -> str:
    return "" if stage is Stage.VALIDATE and names_exemptions(kind) else _UNSEEN_GROUPS.get(kind.group, "")
