"""The shape of a ValidationPolicy."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from kubegraft.policy.models import ConditionModel, Model, PolicyModel, PolicySpecModel

VERBS = ("require", "forbid")


class PodSecurityModel(Model):
    """One of the Pod Security Standards."""

    level: Literal["baseline", "restricted"]
    """The standard to meet."""
    version: str = "latest"
    """The release of Kubernetes whose checks apply, from v1.25 on, or latest."""


class RuleModel(Model):
    """One verb, tested on the object or on each item of a list."""

    name: Annotated[str, Meta(min_length=1)] | None = None
    """Starts this rule's line in a refusal. Unique within the policy."""
    message: str = ""
    """Ends this rule's line in a refusal. Say what to do next."""
    each: str | None = None
    """A path to a list, or through [*] to several. The verb tests each item as if it were the object."""
    where: list[ConditionModel] = []
    """Conditions that must all hold for the rule to apply. With each, they are tested for every item."""
    at: str | None = None
    """A path to what the verb tests, in place of the object or the item."""
    require: Any = None
    """A pattern that must fit: a fragment of the object, with operators such as $in in place of any value."""
    forbid: Any = None
    """A pattern that must not fit."""
    pod_security: PodSecurityModel | None = None
    """Refuses the Pods that Kubernetes' Pod Security admission would."""


class ValidationSpecModel(PolicySpecModel):
    """Which objects to judge, and by which rules."""

    workloads: bool = True
    """For a policy on Pods: also refuses a Deployment, Job or other workload whose Pod it would refuse."""
    rules: Annotated[list[RuleModel], Meta(min_length=1)]
    """All of them must hold."""


class ValidationPolicyModel(PolicyModel):
    """Refuses objects that break its rules."""

    kind: Literal["ValidationPolicy"]
    """The kind of policy."""
    spec: ValidationSpecModel
    """Which objects to judge, and by which rules."""
