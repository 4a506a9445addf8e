"""The object while policies work on it."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.request import GroupVersionKind, Request
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.kube.workloads import pod_spec_path
from kubegraft.patch import Schema
from kubegraft.patch.operations import MAX_COPIED_BYTES
from kubegraft.policy.expressions.context import EvalContext, StepFailed, once
from kubegraft.policy.expressions.conversions import TOO_LARGE
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.mutation.positions import Positions

_CONSTRAINED = (
    ("spec",),
    ("metadata", "annotations"),
    ("metadata", "finalizers"),
    ("metadata", "ownerReferences"),
)


class Layout(NamedTuple):
    """What steps are compiled against."""

    schema: Schema = ANY_SCHEMA
    pod_spec: FieldPath | None = None


class Draft(EvalContext):
    def __init__(self, request: Request, lookup: Lookup) -> None:
        super().__init__(request, lookup)
        #: The pointers that the running step has set.
        self.written: list[str] = []
        #: The most segments in the pointer of a value that it has set whole.
        self.written_depth = 0
        #: Whether it has done more than overwrite and append, so that only a diff can tell what.
        self.is_reshaped = False
        self.may_be_deeper = False
        #: What policies have added by copying a value, or by repeating one for each item.
        self.added_bytes = 0
        #: The pointers that the running step has left alone, each with the reason.
        self.held: dict[str, str] = {}
        #: The fragments that the running step has applied, with their values computed, and their pointers.
        self.fragments: list[Json] = []
        self.fragments_at: list[str] = []
        #: The conflicts that it has made. Given the final object, each gives a failure's text, or none.
        self.unresolved: list[Callable[[Json], str]] = []
        #: Given an object and a change to it, takes back what an update may not do. None if all is allowed.
        self.allowed: Callable[[Json, Json], Json] | None = None
        #: Whether a conflict can lie in what a step leaves as it is. An update can mix an earlier patch with
        #: what the owner sends, and the verbs that take a patch know no constraints.
        self.may_conflict = request.old_object is not None and any(
            dig(request.object, *path) != dig(request.old_object, *path) for path in _CONSTRAINED
        )
        self.positions = Positions()
        self._layout: Layout | None = None

    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout(self._schema, pod_spec_path(self.request.object))
        return self._layout

    @once
    def _schema(self) -> Schema:
        return self.lookup.schema(self.request.kind) or ANY_SCHEMA

    def note_write(self, at: str, leaves: list[str] | None = None) -> None:
        """`leaves` are the pointers inside the value, if each counts as a change of its own."""
        self.written_depth = max(self.written_depth, at.count("/"))
        if leaves is None:
            self.written.append(at)
        else:
            for leaf in leaves:
                self.written.append(at + leaf)

    def appended(self, items: list[Json], new: list[Json], at: str) -> list[Json]:
        result = items + new
        for index in range(len(items), len(result)):
            self.note_write(f"{at}/{index}")
        self.positions.appended(items, result, at)
        return result

    def hold_back(self, at: str, reason: str) -> None:
        """Reports that the running step leaves this pointer alone. The reason holds no value of an object."""
        self.held[at] = reason

    def copied(self, value: Json) -> Json:
        """Counts the value against the limit on what policies may add."""
        if value is not None:
            self.may_be_deeper |= isinstance(value, dict | list)
            self.grow(len(value) if type(value) is str else len(msgspec.json.encode(value)))
        return value

    def grow(self, size: int) -> None:
        self.added_bytes += size
        if self.added_bytes > MAX_COPIED_BYTES:
            raise StepFailed(TOO_LARGE)


class ParentDraft(Draft):
    """Policies select it as a plain UPDATE, while `exclude` and `request` still see the subresource."""

    def __init__(self, context: EvalContext, obj: Json, old: Json) -> None:
        target = context.target
        kind = GroupVersionKind(group=target.group, version=target.version, kind=target.kind)
        plain = msgspec.structs.replace(
            context.request, kind=kind, sub_resource="", object=obj, old_object=old
        )
        super().__init__(plain, context.lookup)
        self.target = target
        self.request_fields = context.request_fields
