"""The shape of an AccessPolicy."""

from typing import Annotated, Literal

from msgspec import Meta

from kubegraft.policy.models import Model, Names, PolicyModel, PolicySpecModel


class AllowModel(Model):
    """Who may do it all the same."""

    users: list[Annotated[str, Meta(min_length=1)]] = []
    """User names, with * for any text."""
    groups: list[Annotated[str, Meta(min_length=1)]] = []
    """Group names, with * for any text."""


class AccessSpecModel(PolicySpecModel):
    """Which requests to refuse."""

    fields: Names | None = None
    """Paths that start at object or containers. Only a request that sets, changes or removes one of them is
    refused."""
    allow: AllowModel | None = None
    """Who may do it all the same. Nobody else is exempt, not even administrators and controllers."""
    message: Annotated[str, Meta(max_length=1024)] = ""
    """Tells whoever is refused why, and what to do next."""


class AccessPolicyModel(PolicyModel):
    """Refuses requests by name, label, content or changed field."""

    kind: Literal["AccessPolicy"]
    """The kind of policy."""
    spec: AccessSpecModel
    """Which requests to refuse."""
