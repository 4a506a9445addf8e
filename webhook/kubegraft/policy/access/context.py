"""A request as what it would do to an object, whichever subresource it comes through."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from kubegraft.core.fieldpaths import FieldPath, follow, with_value
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.names import generating_prefix
from kubegraft.kube.request import GroupVersionResource, Request
from kubegraft.policy.expressions.context import EvalContext, Target, once
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.lookup import Lookup, LookupFailed, with_name_label
from kubegraft.policy.matching.subresources import (
    ANNOTATIONS,
    LABELS,
    NODE_NAME,
    REPLICAS,
    SUBRESOURCES,
    any_overlap,
    fields_of,
    replicas_field,
)
from kubegraft.policy.values import labels_of

_PODS = GroupVersionResource(version="v1", resource="pods")
_OBJECT_FIELDS = ("apiVersion", "kind", "metadata", "spec", "status")
_ABOUT_THE_OBJECT = ("object", "oldObject", "containers")


class ParentMissing(LookupFailed):
    """The object that the request is about does not exist."""


class States(NamedTuple):
    """None where the object does not exist."""

    before: Json
    after: Json


class _Parent:
    """Shared by the copies of a context, so that it is read at most once."""

    def __init__(self, request: Request, lookup: Lookup) -> None:
        self._request = request
        self._lookup = lookup

    @once
    def object(self) -> JsonObject | None:
        return self._lookup.parent(self._request)


class AccessContext(EvalContext):
    """Selectors see the labels from both before and after the request."""

    _sides = slice(None)

    def __init__(self, request: Request, lookup: Lookup) -> None:
        super().__init__(_named(request), lookup)
        self.subresource = SUBRESOURCES.get(request.sub_resource)
        #: What happens to the object. An eviction is a DELETE.
        self.effect = self.subresource.effect if self.subresource else request.operation
        self._parent = _Parent(self.request, lookup)

    @once
    def target(self) -> Target:
        """The kind is empty if it cannot be told from the resource."""
        try:
            return super().target
        except LookupFailed:
            request, resource = self.request, self.request.resource
            return Target(resource.group, resource.version, "", request.sub_resource, request.operation)

    def object_labels(self) -> list[JsonObject]:
        before, after = self.whole_states
        states = [before or after, after or before]
        return [labels_of(state) for state in states[self._sides]]

    def namespace_labels(self) -> list[JsonObject]:
        if not self.is_namespace:
            return super().namespace_labels()
        named = labels_of(with_name_label({}, self.name))
        return [labels | named for labels in self.object_labels()]

    def one_side(self, *, after: bool) -> "AccessContext":
        """Shows selectors only the labels from before the request, or only those from after it."""
        side = copy.copy(self)
        side._sides = slice(after, after + 1)
        return side

    @once
    def name_prefix(self) -> "AccessContext | None":
        """The same request under its `generateName`, if it has one that the name could have come from."""
        if self.request.operation != "CREATE" or not (prefix := generating_prefix(self.object, self.name)):
            return None
        alias = copy.copy(self)
        alias.name = prefix
        return alias

    @once
    def as_plain_request(self) -> "AccessContext":
        """For a policy that names no subresource: `request.operation` is what happens to the object."""
        if self.effect == self.request.operation:
            return self
        plain = copy.copy(self)
        plain.request_fields = self.request_fields | {"operation": self.effect}
        if self.effect == "DELETE":
            plain.request_fields["options"] = dig(self.request.object, "deleteOptions")
        return plain

    def may_change(self, path: Path) -> bool:
        return self.may_write(fields_of(path))

    def may_write(self, fields: Sequence[FieldPath]) -> bool:
        return not self.request.sub_resource or any_overlap(fields, self._writes)

    def as_creation(self) -> "AccessContext":
        """The request that would create the object as this one leaves it."""
        request = msgspec.structs.replace(
            self.request, operation="CREATE", sub_resource="", object=self.whole_states.after, old_object=None
        )
        return AccessContext(request, self.lookup)

    def states(self, path: Path) -> States:
        """The object before and after, exact only at the path. The parent is fetched only if need be."""
        if self.is_detached and path.root != "containers":
            known = (*self._given, ("metadata", "name"), ("metadata", "namespace"))
            if any(path.segments[: len(field)] == field for field in known):
                return self._applied_to({"metadata": {"name": self.name}})
        return self.whole_states

    def reading(self, paths: Sequence[Path]) -> "AccessContext":
        """One in which these paths find the parent, if the request carries something else."""
        if not self.is_detached or not (paths := [each for each in paths if each.root in _ABOUT_THE_OBJECT]):
            return self
        before, after = self.states(paths[0]) if len(paths) == 1 else self.whole_states
        context = self.with_object(after or before)
        context.old_object = before
        return context

    def with_object(self, obj: Json) -> "AccessContext":
        context = copy.copy(self)
        context.object = obj
        return context

    @property
    def whole_states(self) -> States:
        if not self.is_detached:
            return States(self.request.old_object, self.request.object)
        if self._parent.object is None:
            raise ParentMissing(
                f"the {self.target.kind or 'object'} that this request is about was not found"
            )
        return self._applied_to(self._parent.object)

    @once
    def _writes(self) -> tuple[FieldPath, ...]:
        if self.request.sub_resource == "scale":
            return self._given
        if self.request.sub_resource == "binding":
            body = self.request.object
            keys = [(*field, key) for field in (LABELS, ANNOTATIONS) for key in follow(body, field)[0] or ()]
            return NODE_NAME, *keys
        return self.subresource.writes if self.subresource else ()

    @once
    def _given(self) -> tuple[FieldPath, ...]:
        """The fields of the parent whose values the request itself gives, as a Scale gives `replicas`."""
        if self.request.sub_resource == "scale":
            return REPLICAS, replicas_field(self.request.resource, self.lookup)
        own = [(name,) for name in self.request.object or () if name not in _OBJECT_FIELDS]
        return (*own, NODE_NAME) if self.request.sub_resource == "binding" else (*own,)

    def _applied_to(self, parent: JsonObject) -> States:
        """The request's own fields, such as an exec's `command`, stand beside the parent's."""
        request, body = self.request, self.request.object or {}
        before = after = parent | {key: value for key, value in body.items() if key not in _OBJECT_FIELDS}
        if request.sub_resource == "scale":
            for field in self._given:  # a Scale leaves out a zero
                before = with_value(before, field, dig(request.old_object, "spec", "replicas") or 0)
                after = with_value(after, field, dig(body, "spec", "replicas") or 0)
        elif request.sub_resource == "binding":
            before = with_value(parent, NODE_NAME, None)
            after = with_value(after, NODE_NAME, dig(body, "target", "name"))
            for field in (LABELS, ANNOTATIONS):
                if added := follow(body, field)[0]:
                    after = with_value(after, field, (follow(parent, field)[0] or {}) | added)
        return States(before, None if self.effect == "DELETE" else after)


def contexts_of(request: Request, lookup: Lookup) -> list[AccessContext]:
    """A write to the legacy `bindings` resource is also checked as one to `pods/binding`."""
    context = AccessContext(request, lookup)
    if request.resource.resource == "bindings" and not request.resource.group:
        binding = msgspec.structs.replace(context.request, resource=_PODS, sub_resource="binding")
        return [context, AccessContext(binding, lookup)]
    return [context]


def _named(request: Request) -> Request:
    """A deletecollection sends no name, and a proxy's is `[scheme:]name[:port]`."""
    if request.sub_resource == "proxy":
        parts = request.name.split(":")
        return msgspec.structs.replace(request, name=parts[len(parts) == 3])
    if not request.name and (name := dig(request.old_object or request.object, "metadata", "name")):
        return msgspec.structs.replace(request, name=name)
    return request
