"""The kinds of policy. Whatever handles every kind reads this table, and names none itself."""

from collections.abc import Callable
from typing import NamedTuple

from kubegraft.manifests import Document
from kubegraft.policy.base import Evaluator, InForce, Policy, Stage
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import PolicyModel


class Code(NamedTuple):
    model: type[PolicyModel]
    compiler: Callable[[Document, Lookup, Diagnostics], Policy]
    evaluator: Callable[[InForce], Evaluator] | None = None


class PolicyKind(NamedTuple):
    plural: str
    short_name: str
    #: Imports it, so that a command does not wait for the kinds that it has no policy of.
    code: Callable[[], Code]
    #: A kind that only other kinds consult has no stage and no evaluator, and gets no webhook rules.
    stage: Stage | None = None


def _patch() -> Code:
    from kubegraft.policy.mutation import evaluator, models, policy

    return Code(models.PatchPolicyModel, policy.PatchPolicy, evaluator.PatchEvaluator)


def _validation() -> Code:
    from kubegraft.policy.validation import evaluator, models, policy

    return Code(models.ValidationPolicyModel, policy.ValidationPolicy, evaluator.ValidationEvaluator)


def _access() -> Code:
    from kubegraft.policy.access import models, policy, review

    return Code(models.AccessPolicyModel, policy.AccessPolicy, review.AccessEvaluator)


def _exemption() -> Code:
    from kubegraft.policy.exemptions import exemption, models

    return Code(models.ExemptionModel, exemption.Exemption)


#: By name. The kinds of one stage are evaluated in this order.
KINDS = {
    "PatchPolicy": PolicyKind("patchpolicies", "ppol", _patch, Stage.MUTATE),
    "ValidationPolicy": PolicyKind("validationpolicies", "vpol", _validation, Stage.VALIDATE),
    "AccessPolicy": PolicyKind("accesspolicies", "apol", _access, Stage.VALIDATE),
    "Exemption": PolicyKind("exemptions", "exempt", _exemption),
}
NO_POLICY = f"holds no {' or '.join(name for name, kind in KINDS.items() if kind.stage)}"
