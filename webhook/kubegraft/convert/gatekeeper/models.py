"""The fields of a mutator that are understood."""

from typing import Any, Literal

from kubegraft.policy.models import Model


class ApplyTo(Model):
    groups: list[str]
    versions: list[str]
    kinds: list[str]


class Kinds(Model):
    api_groups: list[str] = []
    kinds: list[str] = []


class Match(Model):
    source: Literal["All", "Original"] = "All"
    scope: Literal["*", "Namespaced", "Cluster"] = "*"
    kinds: list[Kinds] = []
    name: str = ""
    namespaces: list[str] = []
    excluded_namespaces: list[str] = []
    label_selector: dict[str, Any] | None = None
    namespace_selector: dict[str, Any] | None = None


class PathTest(Model):
    sub_path: str
    condition: Literal["MustExist", "MustNotExist"]


class FromMetadata(Model):
    field: Literal["namespace", "name"]


class Assigned(Model):
    value: Any = None
    from_metadata: FromMetadata | None = None
    external_data: Any = None


class Values(Model):
    from_list: list[Any]


class Parameters(Model):
    path_tests: list[PathTest] = []


class AssignParameters(Parameters):
    assign: Assigned


class ModifySetParameters(Parameters):
    operation: Literal["merge", "prune"] = "merge"
    values: Values


class AssignImageParameters(Parameters):
    assign_domain: str = ""
    assign_path: str = ""
    assign_tag: str = ""


class Spec(Model):
    apply_to: list[ApplyTo] = []
    match: Match | None = None
    location: str
    parameters: dict[str, Any]
