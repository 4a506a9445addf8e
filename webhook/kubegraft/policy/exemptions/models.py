"""The shape of an Exemption."""

from typing import Annotated, Literal

from msgspec import Meta

from kubegraft.policy.models import CriteriaModel, Model, Names, PolicyModel


class ReferenceModel(Model):
    """A policy, or some of its rules."""

    kind: Literal["PatchPolicy", "ValidationPolicy", "AccessPolicy"]
    """The policy's kind."""
    name: Annotated[str, Meta(min_length=1)]
    """The policy's name."""
    rules: Names | None = None
    """Only these rules of a ValidationPolicy, by name, or these Pod Security checks, by id."""


class ExemptionMatchModel(CriteriaModel):
    """Selects the requests for which everything given here holds. It must narrow something."""

    workloads: Names | None = None
    """KIND/NAME, such as Deployment/billing, with * for any text in the name. It covers the workload and
    what Kubernetes' controllers make for it."""


class ExemptionSpecModel(Model):
    """What is exempt, from what, until when and why."""

    policies: Annotated[list[ReferenceModel], Meta(min_length=1)]
    """The policies that let it through."""
    match: ExemptionMatchModel
    """The requests that are exempt."""
    containers: Names | None = None
    """Narrows a ValidationPolicy's rules to these containers, with * for any text."""
    expires: str | None = None
    """When it ends, such as 2027-02-01T00:00:00Z. Without this, it never does."""
    reason: str
    """Why, for whoever reviews it later."""


class ExemptionModel(PolicyModel):
    """Lets some requests past some policies, and records that it did."""

    kind: Literal["Exemption"]
    """The kind of policy."""
    spec: ExemptionSpecModel
    """What is exempt, from what, until when and why."""
