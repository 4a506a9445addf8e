"""The kinds of policy. Whatever handles every kind reads this table, and names none itself."""

from collections.abc import Callable
from typing import NamedTuple

from kubegraft.manifests import Document
from kubegraft.policy.access.models import AccessPolicyModel
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.access.review import AccessEvaluator
from kubegraft.policy.base import Evaluator, InForce, Policy, Stage
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.exemptions.models import ExemptionModel
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import PolicyModel
from kubegraft.policy.mutation.evaluator import PatchEvaluator
from kubegraft.policy.mutation.models import PatchPolicyModel
from kubegraft.policy.mutation.policy import PatchPolicy
from kubegraft.policy.validation.evaluator import ValidationEvaluator
from kubegraft.policy.validation.models import ValidationPolicyModel
from kubegraft.policy.validation.policy import ValidationPolicy


class PolicyKind(NamedTuple):
    plural: str
    short_name: str
    model: type[PolicyModel]
    compiler: Callable[[Document, Lookup, Diagnostics], Policy]
    #: A kind that only other kinds consult has no stage and no evaluator, and gets no webhook rules.
    stage: Stage | None = None
    evaluator: Callable[[InForce], Evaluator] | None = None


#: By name. The kinds of one stage are evaluated in this order.
KINDS = {
    "PatchPolicy": PolicyKind(
        "patchpolicies", "ppol", PatchPolicyModel, PatchPolicy, Stage.MUTATE, PatchEvaluator
    ),
    "ValidationPolicy": PolicyKind(
        "validationpolicies",
        "vpol",
        ValidationPolicyModel,
        ValidationPolicy,
        Stage.VALIDATE,
        ValidationEvaluator,
    ),
    "AccessPolicy": PolicyKind(
        "accesspolicies", "apol", AccessPolicyModel, AccessPolicy, Stage.VALIDATE, AccessEvaluator
    ),
    "Exemption": PolicyKind("exemptions", "exempt", ExemptionModel, Exemption),
}
NO_POLICY = f"holds no {' or '.join(name for name, kind in KINDS.items() if kind.stage)}"
