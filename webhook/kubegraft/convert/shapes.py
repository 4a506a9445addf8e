"""The schemas of the kinds that a rule selects, by which the converter learns the type of a field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.logic import ITEM, Location
from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube.schemas import ANY_SCHEMA, ANYTHING, REQUEST
from kubegraft.patch.resources import ApiResource, builtin_resources
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.kinds import ANY, Kind, is_builtin_group, parse_kind
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot


@dataclass(frozen=True)
class Shapes:
    roots: Sequence[Slot]
    is_builtin: bool
    #: The list of which `item` is one.
    each: Location = ()

    @classmethod
    def of(cls, kinds: Iterable[str], lookup: Lookup) -> "Shapes":
        parsed = [kind for text in kinds for kind in parsed_kind(text)]
        roots = [Slot(schema) for kind in parsed for schema in kind.schemas(lookup) or [ANY_SCHEMA]]
        return cls(roots, all(is_builtin_group(kind.group) for kind in parsed))

    def can_default(self, path: Location) -> bool:
        """Whether `default` fills this scalar whenever it is absent.

        `default` adds no resource request where there is a limit. That is the same only in a Pod, where
        Kubernetes has already copied the limit to the request.
        """
        is_pod = all(root.definition == "Pod" for root in self.roots)
        return is_pod or path[-3:-1] != ("resources", "requests")

    def within(self, each: Location) -> "Shapes":
        return replace(self, each=absolute(each, self.each))

    def at(self, path: Location) -> Slot:
        """The schema at the path, from the first of the kinds that has it."""
        root, *segments = absolute(path, self.each)
        slots = (slot_at(start, segments) for start in ([Slot(REQUEST)] if root == "request" else self.roots))
        return next((slot for slot in slots if slot.schema.type), Slot(ANYTHING))

    def type_at(self, path: Location) -> str | None:
        return self.at(path).schema.type


def absolute(path: Location, each: Location) -> Location:
    return (*each, EVERY, *path[1:]) if path[:1] == ITEM else path


def parsed_kind(text: str) -> list[Kind]:
    try:
        return parse_kind(text)
    except InvalidValue as error:
        raise Declined(f"kind `{text}`: {error}") from None


def kind_text(group: str, version: str, kind: str, lookup: Lookup) -> str:
    """The shortest spelling, which for most built-in kinds is the bare name."""
    served = {each.version for each in lookup.resources(group) if each.kind == kind}
    if is_builtin_group(group) and served and (version == ANY or served == {version}):
        return kind if len(parsed_kind(kind)) == 1 else f"{group or 'core'}/{kind}"
    return "/".join([group or "core", *([] if version == ANY else [version]), kind])


def is_builtin_kind(name: str) -> bool:
    return any(resource.kind == name for resource in builtin_resources())


def is_namespaced(text: str, lookup: Lookup) -> bool | None:
    """None if that is not known."""
    scopes = {resource.namespaced for resource in _resources(text, lookup)}
    return scopes.pop() if len(scopes) == 1 and not text.endswith(ANY) else None


def _resources(text: str, lookup: Lookup) -> list[ApiResource]:
    return [
        each
        for kind in parsed_kind(text)
        for each in lookup.resources(kind.group)
        if kind.covers(each.group, each.version, each.kind)
    ]
