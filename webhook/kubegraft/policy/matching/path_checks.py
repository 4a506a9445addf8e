"""Checks paths against the schemas of a policy's kinds. A misspelt path would just never find anything."""

import functools
from collections.abc import Container, Iterable, Sequence

from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, spell
from kubegraft.core.jsonvalues import Json
from kubegraft.core.suggestions import closest, suggest
from kubegraft.kube.pod_templates import declared_pod_specs
from kubegraft.kube.schemas import (
    ANY_SCHEMA,
    ANYTHING,
    CONNECTION,
    CONNECTIONS,
    NAMESPACE,
    REQUEST,
    holding,
    list_of,
)
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS
from kubegraft.patch import Schema, schema_for
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Copy, Join, nodes_in
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.context import CARRY_THEIR_PARENT
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.criteria import Match
from kubegraft.policy.matching.kinds import ANY, Kind
from kubegraft.policy.matching.lookups import SELECTOR_FIELDS, DeclaredLookup

_NOT_TEXT = frozenset({"array", "object"})
_NO_FIELD = ("",)  # to keep this is to keep only that a value is there
_CARRIED = {
    "scale": ("autoscaling/v1", "Scale"),
    "binding": ("v1", "Binding"),
    "eviction": ("policy/v1", "Eviction"),
}


class PathChecker:
    """With `reads_parent`, `object` may also be the parent of a subresource that does not carry it."""

    def __init__(self, match: Match, lookup: Lookup, *, reads_parent: bool = False) -> None:
        self._match = match
        self._lookup = lookup
        self._entered: list[DeclaredLookup] = []
        own = [schema for kind in match.kinds for schema in _schemas_of(kind, lookup)]
        detached = [name for name in match.subresources if name not in CARRY_THEIR_PARENT]
        carried = [_carried_by(name) for name in detached]
        has_own = reads_parent or not detached or len(detached) < len(match.subresources)
        #: Those that `object` may have.
        self.schemas = list(dict.fromkeys([*(own if has_own else ()), *carried]))
        self._with_containers = self.schemas
        # `*` says nothing about an object, but a container is the same in every kind.
        if has_own and any(kind.kind == ANY for kind in match.kinds):
            known = [schema for schema in self.schemas if schema is not ANY_SCHEMA]
            self._with_containers = [*known, *_schemas_of(Kind("", "v1", "Pod"), lookup)]

    def schemas_for(self, path: Path | None) -> list[Schema]:
        """Those that `object` may have where this path finds anything."""
        return self._with_containers if path and path.root == "containers" else self.schemas

    def check_match(self, diagnostics: Diagnostics) -> None:
        """`diagnostics` points at the policy's `spec`."""
        self.check_conditions(self._match.where, diagnostics.at("match", "where"))
        for index, entry in enumerate(self._match.exclude):
            self.check_conditions(entry.where, diagnostics.at("exclude", index, "where"))

    def check_conditions(
        self, conditions: Sequence[Condition], diagnostics: Diagnostics, items: Sequence[Schema] | None = None
    ) -> None:
        for index, condition in enumerate(conditions):
            path, is_presence = condition.path, condition.operator in ("Exists", "DoesNotExist")
            found = self.check(
                path, diagnostics.at(index, "path"), items, below=[_NO_FIELD if is_presence else ()]
            )
            self.check_computed(condition.computed, items)
            condition.index()
            for each in condition.computed:
                if each.types == {"object"}:
                    each.diagnostics.add(
                        f"{condition.operator} cannot compare with a map; go on to one of its fields"
                    )
            if (
                (condition.values or condition.computed)
                and found
                and all(_holds_maps(schema) for schema in found)
            ):
                remedy = "go on to one of its fields, or use Exists"
                diagnostics.at(index, "path").add(f"{condition.operator} cannot test a map; {remedy}")

    def check_computed(self, template: Json, items: Sequence[Schema] | None = None) -> None:
        """Checks a Computed, or all those in a list or map, and gives each its `types`."""
        for each in nodes_in(template):
            if isinstance(each, Copy):
                found = self.check(each.path, each.diagnostics.at("$from"), items)
                each.infer_types([schema.type for schema in found])
            elif isinstance(each, Join) and not each.as_data and each.mistake:
                each.diagnostics.add(each.mistake)

    def check(
        self,
        path: Path,
        diagnostics: Diagnostics,
        items: Sequence[Schema] | None = None,
        segments: Sequence[Segment] | None = None,
        *,
        below: Iterable[FieldPath] = ((),),
    ) -> list[Schema]:
        """The schemas of what the path finds. `segments` may cut the path short.

        Every path has to pass here, since that ties it to its look-up. The look-up then keeps all that the
        path finds, or only the fields `below` that.
        """
        if path.root == "lookups" and not self._attach(path, diagnostics, items, below):
            return []
        found: list[Schema] = []
        failures: list[_Unreachable] = []
        for key in path.keys.values():
            if (schemas := self.check(key, diagnostics, items)) and all(
                each.type in _NOT_TEXT for each in schemas
            ):
                diagnostics.add(f"`{key}` is a list or a map, and so cannot be a key")
        for start in self._starts(path, items):
            try:
                found.append(
                    _follow(start, path.root, path.segments if segments is None else segments, path.keys)
                )
            except _Unreachable as failure:
                failures.append(failure)
        if failures and not found:
            diagnostics.add(str(max(failures, key=lambda failure: failure.depth)))
        elif not found and path.root == "containers":
            diagnostics.add("none of the kinds has containers")
        return found

    def _attach(
        self, path: Path, diagnostics: Diagnostics, items: Sequence[Schema] | None, below: Iterable[FieldPath]
    ) -> bool:
        name, declared = str(path.segments[0]), self._match.lookups
        if not (entry := declared.get(name)):
            remedy = suggest(name, declared) if declared else "declare it under `spec.lookups`"
            diagnostics.add(f"there is no look-up `{name}`; {remedy}")
            return False
        if entry in self._entered:
            diagnostics.add(f"look-up `{name}` would need itself")
            return False
        self._entered.append(entry)
        self._check_lookup(entry, items)
        self._entered.pop()
        if items is None and any(each.root == "item" for each in entry.paths):
            diagnostics.add(f"look-up `{name}` reads `item`, which exists only with `each`")
        path.attach(entry)
        path.keep(below)
        return True

    def _check_lookup(self, entry: DeclaredLookup, items: Sequence[Schema] | None) -> None:
        entry.schema = _schemas_of(entry.kind, self._lookup)[0]
        if name := entry.computed_name:
            self.check_computed(name, items)
            if name.types and name.types <= _NOT_TEXT:
                name.diagnostics.add("is a list or a map, and so cannot be a name")
        if entry.selects:
            at = entry.diagnostics.at("selects")
            found = self.check(entry.selects, at, items)
            if found and not any(each.values or each.preserves_unknown_fields for each in found):
                at.add("must lead to a map of labels, such as `object.spec.template.metadata.labels`")
            specs = [each.child("spec") or each for each in _schemas_of(entry.kind, self._lookup)]
            if not any(
                it.preserves_unknown_fields or it.child(name) for it in specs for name in SELECTOR_FIELDS
            ):
                at.add(f"a {entry.kind.kind} has no `spec.selector`; to test its labels, use `labelSelector`")

    def _starts(self, path: Path, items: Sequence[Schema] | None) -> Sequence[Schema]:
        if path.root == "item":
            return items or [ANYTHING]
        if path.root == "request":
            return [REQUEST]
        if path.root == "namespace":
            return [NAMESPACE]
        if path.root == "lookups":
            entry = self._match.lookups[str(path.segments[0])]
            schemas = _schemas_of(entry.kind, self._lookup)
            return [holding(entry.name, list_of(each) if entry.is_list else each) for each in schemas]
        return [start for schema in self.schemas_for(path) for start in _starts_in(schema, path.root)]


class _Unreachable(InvalidValue):
    def __init__(self, message: str, depth: int) -> None:
        super().__init__(message)
        self.depth = depth


def exists_in(schema: Schema, path: Path) -> bool:
    """For a path that starts at `object` or `containers`."""
    for start in _starts_in(schema, path.root):
        try:
            _follow(start, path.root, path.segments, path.keys)
        except _Unreachable:
            continue
        return True
    return False


@functools.lru_cache(maxsize=256)
def pod_spec_in(schema: Schema) -> FieldPath | None:
    """Where an object of this schema may keep a Pod's spec, or the first of several."""
    for path in (*declared_pod_specs(schema), *POD_SPECS):
        if exists_in(schema, Path(spell("object", (*path, "containers")))):
            return path
    return None


def remedy_for_field(key: str, schema: Schema) -> str:
    """A field in the wrong place is a more common slip than a misspelt one."""
    if closest(key, schema.fields, cutoff=0.8) is None:
        level: list[tuple[FieldPath, Schema]] = [((), schema)]
        for _ in range(5):
            level = [
                ((*path, name, *([EVERY] if child.items else [])), child.items or child)
                for path, parent in level[:200]
                for name, child in parent.fields.items()
                if name != "status"
            ]
            for path, child in level:
                if key in child.fields:
                    return f"did you mean `{spell('', (*path, key))}`?"
    return suggest(key, schema.fields)


def _carried_by(subresource: str) -> Schema:
    if subresource in CONNECTIONS:
        return CONNECTION
    return (schema_for(*_CARRIED[subresource]) if subresource in _CARRIED else None) or ANY_SCHEMA


def _schemas_of(kind: Kind, lookup: Lookup) -> list[Schema]:
    return kind.schemas(lookup) or [ANY_SCHEMA]


def _starts_in(schema: Schema, root: str) -> list[Schema]:
    if root != "containers":
        return [schema]
    if (path := pod_spec_in(schema)) is None:
        return []
    spec = _follow(schema, root, path)
    return [spec.child(name) or ANYTHING for name in CONTAINER_LISTS if spec.child(name) or not spec.fields]


def _holds_maps(schema: Schema) -> bool:
    return (schema.items or schema).type == "object"


def _follow(schema: Schema, root: str, segments: Sequence[Segment], keys: Container[int] = ()) -> Schema:
    for depth, segment in enumerate(segments):
        if (schema.type is None and schema.preserves_unknown_fields) or (depth in keys and schema.fields):
            return ANYTHING
        if isinstance(segment, str):
            child = schema.child(segment) or (ANYTHING if schema.preserves_unknown_fields else None)
        else:
            child = schema.items or (schema.values if segment is EVERY else None)
            if child is None and (
                schema.type == "array" or (segment is EVERY and schema.preserves_unknown_fields)
            ):
                child = ANYTHING
        if child is None:
            raise _Unreachable(_why_unreachable(schema, root, segments, depth), depth)
        schema = child
    return schema


def _why_unreachable(schema: Schema, root: str, segments: Sequence[Segment], depth: int) -> str:
    before, segment, after = segments[:depth], segments[depth], segments[depth + 1 :]
    parent = spell(root, before)
    if not isinstance(segment, str):
        return f"`{parent}` is not a list"
    if schema.type == "array":
        return f"`{parent}` is a list; did you mean `{spell(root, (*before, EVERY, segment, *after))}`?"
    if root == "request" and not before and segment in ("object", "oldObject"):
        return f"did you mean `{spell(segment, after)}`?"
    if schema.type != "object":
        key = ".".join(each for each in segments[depth - 1 :] if isinstance(each, str))
        return f"`{parent}` has no fields; if a key has dots, write `{spell(root, (*before[:-1], key))}`"
    if root == "namespace" and not before:
        return "only a namespace's `metadata` can be read; start at `namespace.metadata`"
    return f"`{parent}` has no field `{segment}`; {remedy_for_field(segment, schema)}"
