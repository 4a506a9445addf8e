"""The shape of a policy. The load checks, the JSON Schema and the CRDs' descriptions all come from here."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from kubegraft.kube.request import Operation

GROUP = "kubegraft.io"
API_VERSION = f"{GROUP}/v1alpha1"
ApiVersion: TypeAlias = Literal["kubegraft.io/v1alpha1"]
VERBS = ("ensure", "default", "strategic", "merge", "json", "images", "remove")

Names: TypeAlias = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        alias_generator=to_camel,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class ConditionModel(Model):
    """A test of one field."""

    path: str
    """Starts at object, oldObject, request, namespace, item or containers, and goes on with .field,
    ['any.key/x'], [0] or [*]. Under [*], the condition holds if it holds for any item."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Matches", "NotMatches", "Gt", "Lt"]
    """An absent field satisfies only NotIn, NotMatches and DoesNotExist."""
    values: list[str | bool | int | float] = []
    """Texts for In and NotIn; RE2 patterns for the whole string for Matches and NotMatches; one number or
    quantity for Gt and Lt."""


class RequirementModel(Model):
    """A test of one label."""

    key: str
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to the values."""
    values: list[str] = []
    """For In and NotIn."""


class SelectorModel(Model):
    """A Kubernetes label selector."""

    match_labels: dict[str, str] = {}
    """Labels that must all be present, with these values."""
    match_expressions: list[RequirementModel] = []
    """Tests that must all hold."""


class CriteriaModel(Model):
    """Selects the requests for which everything given here holds."""

    kinds: Names | None = None
    """Pod, apps/Deployment, apps/v1/Deployment or *. A custom kind needs its group."""
    subresources: Names | None = None
    """Selects requests for these subresources, such as exec or scale, in place of the object's own."""
    operations: Annotated[list[Operation], Field(min_length=1)] | None = None
    """In match, the default is CREATE and UPDATE, or with subresources every operation."""
    namespaces: Names | None = None
    """Names, with * for any text. A Namespace is tested by its own name; no other cluster-scoped object
    matches."""
    names: Names | None = None
    """The object's name, with * for any text. Under generateName, the prefix is tested."""
    namespace_selector: SelectorModel | None = None
    """Tests the namespace's labels, or a Namespace's own. No other cluster-scoped object matches."""
    object_selector: SelectorModel | None = None
    """Tests the object's labels."""
    users: Names | None = None
    """Who makes the request, with * for any text."""
    groups: Names | None = None
    """The user must be in one of these groups, with * for any text."""
    where: list[ConditionModel] = []
    """Conditions that must all hold."""


class MatchModel(CriteriaModel):
    """Selects the requests for which everything given here holds."""

    kinds: Names
    """Pod, apps/Deployment, apps/v1/Deployment or *. A custom kind needs its group."""


class PolicySpecModel(Model):
    mode: Literal["Enforce", "Warn", "Audit"] = "Enforce"
    """Warn only tells the client what would happen, and Audit only records it."""
    match: MatchModel
    """The requests that this policy is for."""
    exclude: list[CriteriaModel] = []
    """A request that any of these entries selects is exempt."""


class MetadataModel(Model):
    """Standard object metadata."""

    model_config = ConfigDict(extra="allow")

    name: str
    """Unique among the policies of one kind."""


class PolicyModel(Model):
    api_version: ApiVersion
    """The version of the policy language."""
    metadata: MetadataModel
    """Standard object metadata. Policies are cluster-scoped."""
    status: dict[str, Any] | None = None
    """Written by the server."""


class ImageRuleModel(Model):
    """Sends one registry or repository to another."""

    from_: str = Field(alias="from")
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
    json_: Annotated[list[dict[str, Any]], Field(min_length=1)] | None = Field(None, alias="json")
    """A patch for kubectl patch --type json."""
    images: Annotated[list[ImageRuleModel], Field(min_length=1)] | None = None
    """Rewrites image references. The longest from wins."""
    remove: Literal[True] | None = None
    """With each: drops the items that where selects. A volume takes its mounts with it."""


class PatchSpecModel(PolicySpecModel):
    """Which objects to change, and how."""

    priority: int = 0
    """Lower runs first, then by name. So the last ensure wins, and the first default."""
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    """When a step fails, Fail refuses the request, and Ignore drops this policy's changes and warns."""
    steps: Annotated[list[StepModel], Field(min_length=1)]
    """The changes, in order."""


class PatchPolicyModel(PolicyModel):
    """Changes objects as they are created or updated."""

    kind: Literal["PatchPolicy"]
    """The kind of policy."""
    spec: PatchSpecModel
    """Which objects to change, and how."""
