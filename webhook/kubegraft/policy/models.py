"""The fields that all kinds share. The load checks, the JSON Schema and the CRDs come from the models."""

from typing import Annotated, Any, Literal, TypeAlias, dataclass_transform

from msgspec import NODEFAULT, Meta, Struct, StructMeta, field, structs

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Operation

GROUP = "kubegraft.io"
API_VERSION = f"{GROUP}/v1alpha1"
ApiVersion: TypeAlias = Literal["kubegraft.io/v1alpha1"]

Names: TypeAlias = Annotated[list[Annotated[str, Meta(min_length=1)]], Meta(min_length=1)]


class _ByKeyword(StructMeta):
    """So that a required field may follow one with a default. msgspec does not hand this setting down."""

    def __new__(cls, *arguments: Any, **settings: Any) -> Any:
        return super().__new__(cls, *arguments, kw_only=True, **settings)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Model(Struct, metaclass=_ByKeyword, rename="camel", forbid_unknown_fields=True):
    """A field `from_` is written `from`. Each instance gets its own copy of an empty default."""

    def as_written(self, without: str) -> JsonObject:
        """Less that field, and those that have their defaults."""
        written = {}
        for each in structs.fields(self):
            default = each.default if each.default_factory is NODEFAULT else each.default_factory()
            if each.name != without and (value := getattr(self, each.name)) != default:
                written[each.encode_name] = value
        return written


def otherwise(message: str) -> Meta:
    """What to tell an author who gives none of a union's types."""
    return Meta(extra={"otherwise": message})


Value: TypeAlias = Annotated[
    str | bool | int | float | dict[str, Any],
    otherwise("must be a string, a number, a boolean, a `$from` or a `$join`"),
]


class ConditionModel(Model):
    """A test of one field."""

    path: str
    """Starts at object, oldObject, request, namespace, item, containers or lookups, and goes on with .field,
    ['any.key/x'], [0], [*] or [PATH]. Under [*], the condition holds if it holds for any item."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Matches", "NotMatches", "Gt", "Lt"]
    """An absent field satisfies only NotIn, NotMatches and DoesNotExist."""
    written: list[Value] | dict[str, Any] = field(default_factory=list, name="values")
    """Texts for In and NotIn; RE2 patterns for the whole string for Matches and NotMatches; one number or
    quantity for Gt and Lt. A $from or $join may stand for any of them, or for all."""

    @property
    def values(self) -> list[Value]:
        return [self.written] if isinstance(self.written, dict) else self.written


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
    operations: Annotated[list[Operation], Meta(min_length=1)] | None = None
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


class LookupModel(Model):
    """Other objects in the cluster, kept up to date by a watch."""

    kind: str
    """ConfigMap, apps/Deployment or example.com/v1/Team. Secrets cannot be looked up."""
    name: Any = None
    """A name, a $from or a $join. With it, the look-up is that object, or absent. Without it, it is a list,
    which never holds the request's own object."""
    namespace: str | None = None
    """A name, or * for all. The default is the request's."""
    label_selector: SelectorModel | None = None
    """Keeps the objects that have these labels."""
    selects: str | None = None
    """A path to labels. Keeps the objects whose own selector matches them."""


class PolicySpecModel(Model):
    mode: Literal["Enforce", "Warn", "Audit"] = "Enforce"
    """Warn only tells the client what would happen, and Audit only records it."""
    match: MatchModel
    """The requests that this policy is for."""
    exclude: list[CriteriaModel] = []
    """A request that any of these entries selects is exempt."""
    lookups: dict[str, LookupModel] = {}
    """By name. A path reads one as lookups.NAME."""


class MetadataModel(Model, forbid_unknown_fields=False):
    """Standard object metadata."""

    name: str
    """Unique among the policies of one kind."""


class PolicyModel(Model):
    api_version: ApiVersion
    """The version of the policy language."""
    metadata: MetadataModel
    """Standard object metadata. Policies are cluster-scoped."""
    status: dict[str, Any] | None = None
    """Written by the server."""
