"""One request, as paths, conditions and selectors see it."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.pod_templates import declared_pod_specs
from kubegraft.kube.request import Request
from kubegraft.kube.workloads import containers_of
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.lookup import Lookup, LookupFailed, with_name_label
from kubegraft.policy.values import labels_of

#: The subresources whose requests hold the whole object.
CARRY_THEIR_PARENT = frozenset({"", "status", "ephemeralcontainers", "resize", "finalize", "approval"})

_Value = TypeVar("_Value")


class StepFailed(Exception):
    """A step, rule or condition cannot be carried out. The text names paths, and never a value."""


class once(Generic[_Value]):  # noqa: N801
    """A cached property that also remembers a failed lookup, so that no policy waits for it again.

    Python 3.11's own holds one lock for all instances: a review that waits would hold up the others.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self._failure = f"{self._name} failed"

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        known = instance.__dict__
        if self._failure in known:
            raise LookupFailed(known[self._failure])
        try:
            value = known[self._name] = self._compute(instance)
        except LookupFailed as failure:
            known[self._failure] = str(failure)
            raise
        return value


class Target(NamedTuple):
    """What a request is for. With a subresource, the kind is the parent's: `Pod` for an exec."""

    group: str
    version: str
    kind: str
    subresource: str
    operation: str


class EvalContext:
    """`object`, `old_object`, `item` and `target` may be assigned, to ask how a policy sees something else.

    Whatever needs the lookup is read on first use, and may raise LookupFailed.
    """

    item: Json = None

    def __init__(self, request: Request, lookup: Lookup) -> None:
        self.request = request
        self.lookup = lookup
        self.object: Json = request.old_object if request.operation == "DELETE" else request.object
        self.old_object: Json = request.old_object
        resource = request.resource
        self.is_namespace = resource.resource == "namespaces" and not resource.group

    @once
    def target(self) -> Target:
        request, resource = self.request, self.request.resource
        kind = request.kind.kind
        if self.is_detached:
            group, plural = resource.group, resource.resource
            kind = _builtin_kinds().get((group, plural)) or next(
                (each.kind for each in self.lookup.resources(group) if each.plural == plural), ""
            )
        return Target(resource.group, resource.version, kind, request.sub_resource, request.operation)

    @property
    def is_detached(self) -> bool:
        """Whether the request carries something other than its parent, such as a Scale or an Eviction."""
        return self.request.sub_resource not in CARRY_THEIR_PARENT

    @once
    def name(self) -> str:
        """The prefix, under `generateName`."""
        metadata = dig(self.object, "metadata")
        name = self.request.name or dig(metadata, "name") or dig(metadata, "generateName")
        return name if type(name) is str else ""

    @property
    def namespace_name(self) -> str:
        """A Namespace's own name, and empty for any other cluster-scoped object."""
        return self.name if self.is_namespace else self.request.namespace

    @property
    def namespace(self) -> JsonObject | None:
        if self.is_namespace:
            return with_name_label(self.object or {}, self.name)
        return self._enclosing_namespace

    @once
    def _enclosing_namespace(self) -> JsonObject | None:
        name = self.request.namespace
        return (self.lookup.namespace(name) or with_name_label({}, name)) if name else None

    @once
    def parent(self) -> JsonObject:
        if (parent := self.lookup.parent(self.request)) is None:
            raise LookupFailed(f"the {self.target.kind or 'object'} that this request is about was not found")
        return parent

    @property
    def containers(self) -> list[JsonObject] | None:
        return containers_of(self.object, self.declared_pod_specs)

    @property
    def declared_pod_specs(self) -> tuple[FieldPath, ...]:
        """Only a custom kind has any, and the name of its group has a dot."""
        return self._pod_specs_of_crd if "." in self.request.kind.group else ()

    @once
    def _pod_specs_of_crd(self) -> tuple[FieldPath, ...]:
        return declared_pod_specs(self.lookup.schema(self.request.kind))

    @once
    def request_fields(self) -> JsonObject:
        bare = msgspec.structs.replace(self.request, object=None, old_object=None)
        fields: JsonObject = msgspec.to_builtins(bare)
        return fields | {"dryRun": bare.dry_run}

    @once
    def looked_up(self) -> dict[Hashable, Json]:
        """What look-ups have found for this request so far."""
        return {}

    def object_labels(self) -> list[JsonObject]:
        """The sets of labels of which `objectSelector` must match one."""
        return [labels_of(self.parent if self.is_detached else self.object)]

    def namespace_labels(self) -> list[JsonObject]:
        """The same for `namespaceSelector`."""
        namespace = self.namespace
        return [] if namespace is None else [labels_of(namespace)]


@functools.cache
def _builtin_kinds() -> dict[tuple[str, str], str]:
    return {(each.group, each.plural): each.kind for each in builtin_resources()}
