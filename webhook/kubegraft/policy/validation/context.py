"""One state of an object, as rules see it."""

import copy
from typing import Any

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.names import generating_prefix, with_generated_name
from kubegraft.kube.request import Request
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.kube.workloads import containers_of, forbidden_by_id, pod_specs_of
from kubegraft.patch import Schema
from kubegraft.policy.expressions.context import EvalContext, once
from kubegraft.policy.lookup import Lookup


class RuleContext(EvalContext):
    """Its `object` never changes, so what follows from that is worked out once."""

    #: Where the workload that was applied keeps the template of this Pod. Empty for any other object.
    template: tuple[str, ...] = ()
    #: Whether its violations may be compared with those of another state.
    needs_evidence = True
    #: Kept by `places`, for the next rule that a container violates.
    container_places: list[Any] | None = None

    def __init__(self, request: Request, lookup: Lookup) -> None:
        super().__init__(request, lookup)
        if not request.name:
            self.object = with_generated_name(self.object)
        self.is_workload = (request.kind.group, request.kind.kind) in WORKLOADS
        #: The computed operands that do not depend on the item.
        self.operands: dict[object, Json] = {}
        #: By the id of a list and a field: the list, and where each text stands in that field.
        self.list_indexes: dict[tuple[int, str], tuple[list[Json], dict[str | None, list[int]]]] = {}

    @once
    def containers(self) -> Json:
        return containers_of(self.object, self.declared_pod_specs)

    @once
    def schema(self) -> Schema:
        return self.lookup.schema(self.request.kind) or ANY_SCHEMA

    @once
    def pod_specs(self) -> list[FieldPath]:
        return pod_specs_of(self.object, self.declared_pod_specs)

    @once
    def forbidden(self) -> dict[int, tuple[str, ...]]:
        """By the id of a container: the fields that Kubernetes does not let it have."""
        return forbidden_by_id(self.object, self.pod_specs)

    @once
    def name_prefix(self) -> "RuleContext | None":
        """The same under its `generateName`, which is what `names` is promised to test."""
        if not (prefix := generating_prefix(self.object, self.name)):
            return None
        alias = copy.copy(self)
        alias.name = prefix
        return alias


class ParentContext(RuleContext):
    """The object that a scale, binding or eviction changes, standing in the request's own place."""

    is_detached = False
