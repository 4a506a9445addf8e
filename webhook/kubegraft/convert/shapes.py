"""The schemas of the kinds that a rule selects, by which the converter learns the type of a field."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import COUNT, ENTRIES, ITEM, Element, Location
from kubegraft.convert.logic import ALWAYS, Check, Formula
from kubegraft.core.fieldpaths import EVERY, Segment
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.schemas import ANY_SCHEMA, ANYTHING, NAMESPACE, REQUEST
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.kinds import ANY, Kind, is_builtin_group, parse_kind
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation.views import SIZE, entries_slot, list_of

_IN_EVERY_OBJECT = ("apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace", "metadata.uid")
_IN_EVERY_REQUEST = ("operation", "userInfo", "username", "groups", "namespace", "kind")
#: Beside what a schema requires. The API server fills these in, or refuses an object without them.
_ALWAYS_THERE = {
    **dict.fromkeys(("Container", "EphemeralContainer"), ("name", "image")),
    **dict.fromkeys(("PodTemplateSpec", "JobTemplateSpec"), ("spec",)),
    **dict.fromkeys(("DeploymentSpec", "StatefulSetSpec"), ("replicas",)),
    "PodSpec": ("containers",),
}


@dataclass(frozen=True)
class Shapes:
    roots: Sequence[Slot]
    is_builtin: bool
    lookup: Lookup
    #: The entries of `spec.lookups` that the rule may read.
    declared: dict[str, JsonObject] = field(default_factory=dict)
    #: The list of which `item` is one.
    each: Location = ()

    @classmethod
    def of(cls, kinds: Iterable[str], lookup: Lookup, declared: JsonObject | None = None) -> "Shapes":
        parsed = [kind for text in kinds for kind in parsed_kind(text)]
        roots = [Slot(schema) for kind in parsed for schema in kind.schemas(lookup) or [ANY_SCHEMA]]
        return cls(roots, all(is_builtin_group(kind.group) for kind in parsed), lookup, declared or {})

    def can_default(self, path: Location) -> bool:
        """Whether `default` fills this scalar whenever it is absent.

        `default` adds no resource request where there is a limit. That is the same only in a Pod, where
        Kubernetes has already copied the limit to the request.
        """
        is_pod = all(root.definition == "Pod" for root in self.roots)
        return is_pod or path[-3:-1] != ("resources", "requests")

    def within(self, each: Location) -> "Shapes":
        return replace(self, each=absolute(each, self.each))

    def declare(self, name: str, entry: JsonObject) -> Location:
        """Adds a look-up, and returns where its result is."""
        while self.declared.setdefault(name, entry) != entry:
            name += "2"
        return ("lookups", name)

    def at(self, path: Location) -> Slot:
        """The schema at the path, from the first of the kinds that has it."""
        root, *segments = absolute(path, self.each)
        starts = {"request": [Slot(REQUEST)], "namespace": [Slot(NAMESPACE)]}.get(str(root), self.roots)
        if root == "containers":
            starts = [Shapes.of(["Pod"], self.lookup).at(("object", "spec", "containers"))]
        elif root == "lookups" and segments:
            entry = self.declared[str(segments.pop(0))]
            found = Shapes.of([entry["kind"]], self.lookup).roots
            starts = found if "name" in entry else [*map(list_of, found)]
        slots = (functools.reduce(_step, segments, start) for start in starts)
        return next((slot for slot in slots if slot.schema.type), Slot(ANYTHING))

    def type_at(self, path: Location) -> str | None:
        return self.at(path).schema.type

    def exists(self, path: Location, *, by_schema: bool = True) -> Formula:
        """A field that is always in its map is there if that map is."""
        if len(path) == 1:
            return Check(path, "Exists") if path == ("oldObject",) else ALWAYS
        if path[0] == "lookups" and len(path) == 2:
            return Check(path, "Exists") if "name" in self.declared[str(path[1])] else ALWAYS
        is_required = by_schema and path[-1] in self.at(path[:-1]).schema.required
        if is_required or self._is_given(absolute(path, self.each)):
            return self.exists(path[:-1], by_schema=by_schema)
        return Check(path, "Exists")

    def _is_given(self, path: Location) -> bool:
        inner = path[3 if path[2:3] == (EVERY,) else 2 :] if path[0] == "lookups" else path[1:]
        if path[0] == "request" or path[-3:-1] == (ENTRIES, EVERY):
            return path[-1] in (*_IN_EVERY_REQUEST, "key", "value")
        if inner == ("spec",):
            return self.is_builtin and self.type_at(path) is not None
        if inner in (("spec", "template", "metadata"), ("spec", "template", "metadata", "labels")):
            return "selector" in self.at((*path[: -len(inner)], "spec")).schema.required
        in_owner = _ALWAYS_THERE.get(self.at(path[:-1]).definition, ())
        return path[-1] in in_owner or ".".join(map(str, inner)) in _IN_EVERY_OBJECT


def _step(slot: Slot, segment: Segment) -> Slot:
    if segment == COUNT:
        return SIZE
    return entries_slot(slot) if segment == ENTRIES else slot_at(slot, [segment])


def absolute(path: Location, each: Location) -> Location:
    if path and isinstance(path[0], Element):
        return absolute((*path[0].items, EVERY, *path[1:]), each)
    return (*each, EVERY, *path[1:]) if each and path[:1] == ITEM else path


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
    served = ((kind, each) for kind in parsed_kind(text) for each in lookup.resources(kind.group))
    scopes = {each.namespaced for kind, each in served if kind.covers(each.group, each.version, each.kind)}
    return scopes.pop() if len(scopes) == 1 and not text.endswith(ANY) else None
