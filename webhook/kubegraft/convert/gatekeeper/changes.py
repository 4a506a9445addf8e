"""What each kind of mutator does at the end of its location."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from kubegraft.convert.declining import Declined
from kubegraft.convert.gatekeeper.models import AssignImageParameters, AssignParameters, ModifySetParameters
from kubegraft.convert.locations import ITEM, OBJECT, Copy, Location
from kubegraft.convert.logic import Check, checks_in
from kubegraft.convert.shapes import absolute
from kubegraft.convert.steps import Step, nested
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.constraints import REPLACED_WHOLE
from kubegraft.patch import pointer

_IMAGE = r"^((?:[^/]*[.:][^/]*|localhost)/)?([^:@]*)(.*)$"


class Change(ABC):
    #: The value that it writes if the location is absent. None if it then does nothing.
    fresh: Json = None

    @abstractmethod
    def steps(self, base: Step, fields: Sequence[str]) -> list[Step]:
        """`base` gives the steps their `each` and `where`. `fields` is the rest of the location."""

    def is_ensurable(self, field: str) -> bool:
        """Whether to `ensure` the fresh value is the whole change."""
        return False


class Assign(Change):
    def __init__(self, parameters: AssignParameters) -> None:
        assign = parameters.assign
        if assign.external_data is not None:
            raise Declined("`externalData` asks a provider, which a PatchPolicy cannot do")
        if (assign.value is None) == (assign.from_metadata is None):
            raise Declined("`assign` needs either a `value` or `fromMetadata`")
        source = assign.from_metadata
        self.fresh = Copy((*OBJECT, "metadata", source.field)) if source else assign.value

    def is_ensurable(self, field: str) -> bool:
        return not isinstance(self.fresh, dict | list)

    def steps(self, base: Step, fields: Sequence[str]) -> list[Step]:
        """An assigned map or list replaces the old one, and is not merged into it."""
        if isinstance(self.fresh, dict):
            operation = {"op": "add" if fields else "replace", "path": pointer.join(fields)}
            return [_at(base, "json", [operation | {"value": self.fresh}])]
        return [_at(base, "merge" if isinstance(self.fresh, list) else "ensure", nested(fields, self.fresh))]


class MergeIntoSet(Change):
    def __init__(self, parameters: ModifySetParameters) -> None:
        self.fresh = parameters.values.from_list

    def is_ensurable(self, field: str) -> bool:
        return field not in REPLACED_WHOLE and not any(isinstance(item, dict) for item in self.fresh)

    def steps(self, base: Step, fields: Sequence[str]) -> list[Step]:
        if fields[-1] not in REPLACED_WHOLE:
            return [_at(base, "ensure", nested(fields, self.fresh))]
        # One step for each item: a step that finds one of its items missing would add them all.
        end = pointer.join([*fields, "-"])
        return [_at(base, "json", [{"op": "add", "path": end, "value": item}]) for item in self.fresh]


class PruneFromSet(Change):
    def __init__(self, parameters: ModifySetParameters) -> None:
        self._values = tuple(parameters.values.from_list)
        if any(isinstance(value, dict | list) for value in self._values):
            raise Declined("it prunes items that are not scalars, and a `where` cannot compare those whole")

    def steps(self, base: Step, fields: Sequence[str]) -> list[Step]:
        # Where there is no list there is nothing to prune, so a MustExist needs no condition.
        if any(check.operator != "Exists" for check in checks_in(base.where)):
            raise Declined("it prunes a list inside one named item, and `each` cannot pick that item")
        each: Location = absolute((*base.root, *fields), base.each)
        return [Step("remove", True, each, Check(ITEM, "In", self._values))]


class AssignImage(Change):
    def __init__(self, parameters: AssignImageParameters) -> None:
        domain = f"{parameters.assign_domain}/" if parameters.assign_domain else ""
        path, tag = parameters.assign_path, parameters.assign_tag
        first, slash, _ = path.partition("/")
        if not (domain or path or tag) or tag[:1] not in ":@" or "$" in domain + path + tag:
            raise Declined("it needs an assignDomain, an assignPath, or an assignTag that starts with : or @")
        if not domain and slash and ("." in first or first == "localhost"):
            raise Declined("its assignPath would be read as a domain")
        self._replacement = (domain or "${1}") + (path or "${2}") + (tag or "${3}")
        self.fresh = domain + path + tag if path else None

    def steps(self, base: Step, fields: Sequence[str]) -> list[Step]:
        image = Copy((*base.root, *fields), self.fresh, _IMAGE, self._replacement)
        return [_at(base, "ensure", nested(fields, image))]


def _at(base: Step, verb: str, argument: Json) -> Step:
    return Step(verb, argument, base.each, base.where)
