"""What each kind of mutator does at the end of its location."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from kubegraft.convert.declining import Declined
from kubegraft.convert.gatekeeper.models import (
    AssignImageParameters,
    AssignParameters,
    ModifySetParameters,
)
from kubegraft.convert.logic import ITEM, OBJECT, Check, Location, checks_in
from kubegraft.convert.shapes import absolute
from kubegraft.convert.steps import Copy, Step, nested
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.constraints import REPLACED_WHOLE
from kubegraft.patch import pointer

_IMAGE = r"^((?:[^/]*[.:][^/]*|localhost)/)?([^:@]*)(.*)$"


class Change(ABC):
    #: What it puts where there was nothing. None if it leaves that alone.
    fresh: Json = None

    @abstractmethod
    def steps(self, place: Step, fields: Sequence[str]) -> list[Step]:
        """`place` has the `each` and the `where`, and the fields lead on from there."""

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

    def steps(self, place: Step, fields: Sequence[str]) -> list[Step]:
        """A map or a list takes the place of what was there."""
        if isinstance(self.fresh, dict):
            operation = {"op": "add" if fields else "replace", "path": pointer.join(fields)}
            return [_at(place, "json", [operation | {"value": self.fresh}])]
        return [_at(place, "merge" if isinstance(self.fresh, list) else "ensure", nested(fields, self.fresh))]


class MergeIntoSet(Change):
    def __init__(self, parameters: ModifySetParameters) -> None:
        self.fresh = parameters.values.from_list

    def is_ensurable(self, field: str) -> bool:
        return field not in REPLACED_WHOLE and not any(isinstance(item, dict) for item in self.fresh)

    def steps(self, place: Step, fields: Sequence[str]) -> list[Step]:
        if fields[-1] not in REPLACED_WHOLE:
            return [_at(place, "ensure", nested(fields, self.fresh))]
        # A step each, since a step adds all its items unless all are there.
        end = pointer.join([*fields, "-"])
        return [_at(place, "json", [{"op": "add", "path": end, "value": item}]) for item in self.fresh]


class PruneFromSet(Change):
    def __init__(self, parameters: ModifySetParameters) -> None:
        self._values = tuple(parameters.values.from_list)
        if any(isinstance(value, dict | list) for value in self._values):
            raise Declined("it prunes items that are not scalars, and a `where` cannot compare those whole")

    def steps(self, place: Step, fields: Sequence[str]) -> list[Step]:
        # Where there is no list there is nothing to prune, so a MustExist needs no condition.
        if any(check.operator != "Exists" for check in checks_in(place.where)):
            raise Declined("it prunes a list inside one named item, and `each` cannot pick that item")
        each: Location = absolute((*place.root, *fields), place.each)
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

    def steps(self, place: Step, fields: Sequence[str]) -> list[Step]:
        image = Copy((*place.root, *fields), self.fresh, _IMAGE, self._replacement)
        return [_at(place, "ensure", nested(fields, image))]


def _at(place: Step, verb: str, argument: Json) -> Step:
    return Step(verb, argument, place.each, place.where)
