"""The shape of a PatchPolicy."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from kubegraft.policy.models import ConditionModel, Model, PolicyModel, PolicySpecModel

VERBS = ("ensure", "default", "strategic", "merge", "json", "images", "remove")


class ImageRuleModel(Model):
    """Sends one registry or repository to another."""

    from_: str
    """A registry, or a registry and leading path segments. * is any other registry."""
    to: str
    """What takes its place. The rest of the path, the tag and the digest stay."""


class StepModel(Model):
    """One verb, applied to the object or to each item of a list."""

    each: str | None = None
    """A path to a list, or through [*] to several. The verb applies to each item as if it were the object."""
    where: list[ConditionModel] = []
    """Conditions that must all hold. With each, they are tested for every item."""
    ensure: Any = None
    """A fragment that the object must contain. Values are overwritten, and lists are added to."""
    default: Any = None
    """A fragment that fills only what the object leaves out."""
    strategic: dict[str, Any] | None = None
    """A patch for kubectl patch --type strategic."""
    merge: Any = None
    """A patch for kubectl patch --type merge."""
    json_: Annotated[list[dict[str, Any]], Meta(min_length=1)] | None = None
    """A patch for kubectl patch --type json."""
    images: Annotated[list[ImageRuleModel], Meta(min_length=1)] | None = None
    """Rewrites image references. The longest from wins."""
    remove: Literal[True] | None = None
    """With each: drops the items that where selects. A volume takes its mounts with it."""


class PatchSpecModel(PolicySpecModel):
    """Which objects to change, and how."""

    priority: int = 0
    """Lower runs first, then by name. So the last ensure wins, and the first default."""
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    """When a step fails, Fail refuses the request, and Ignore drops this policy's changes and warns."""
    steps: Annotated[list[StepModel], Meta(min_length=1)]
    """The changes, in order."""


class PatchPolicyModel(PolicyModel):
    """Changes objects as they are created or updated."""

    kind: Literal["PatchPolicy"]
    """The kind of policy."""
    spec: PatchSpecModel
    """Which objects to change, and how."""
