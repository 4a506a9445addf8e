"""Whether a request that a policy selects does what the policy is against, and where."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from kubegraft.core.fieldpaths import FieldPath, follow, spell
from kubegraft.core.jsonvalues import Json
from kubegraft.kube import constraints
from kubegraft.kube.workloads import CONTAINER_LISTS, forbidden_on, pod_specs_of
from kubegraft.policy.access.changes import first_change, located, undone
from kubegraft.policy.access.context import AccessContext, States
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.matching.subresources import fields_of
from kubegraft.policy.values import fingerprint

# What the PatchPolicies would make of an object, were it sent in this request.
Patcher: TypeAlias = Callable[[Json], Json]
_WHOLE_OBJECT = Path("object")
_FORBIDDEN_SOMEWHERE = {field for fields in constraints.FORBIDDEN.values() for field in fields}


def changed_field(
    paths: Sequence[Path], context: AccessContext, patched: Patcher | None = None
) -> str | None:
    """The first that is set, changed or removed. With `patched`, PatchPolicies' values do not count."""
    changes = []
    for path in filter(context.may_change, paths):
        states = context.states(path)
        # A key that is read from the object may differ before and after, and both fields count.
        bound = (
            [path.bound(context.reading(path.reads).with_object(obj)) for obj in states]
            if path.keys
            else [path]
        )
        for field in dict.fromkeys(field for each in bound for field in _fields(each, states, context)):
            if (change := first_change(*states, field)) is not None:
                changes.append((states, field, _named(path, change)))
    # No PatchPolicy supplies a whole object.
    if changes and patched and all(field for _, field, _ in changes):
        before, after = changes[0][0]
        for keep_new_items in (True, False):
            untouched = after
            for _, field, _ in changes:
                untouched = undone(before, untouched, field, keep_new_items=keep_new_items)
            anyway = patched(untouched)
            if all(first_change(anyway, after, field) is None for _, field, _ in changes):
                return None
    return changes[0][2] if changes else None


def new_violation(
    conditions: Sequence[Condition], context: AccessContext, patched: Patcher | None = None
) -> str | None:
    """Where an update adds a value for which a condition holds. Such a value may stay, move or go."""
    for condition in conditions:
        if not any(
            context.may_change(path) for path in condition.paths if path.root in ("object", "containers")
        ):
            continue
        before, after = _states(condition, context)
        excused = Counter(value for _, value in _violating(condition, before, context))
        if patched:
            excused |= Counter(value for _, value in _violating(condition, patched(before), context))
        for field, value in _violating(condition, after, context):
            excused[value] -= 1
            if excused[value] < 0:
                return _named(condition.path, field)
    return None


def first_violation(conditions: Sequence[Condition], context: AccessContext) -> str | None:
    for condition in conditions:
        before, after = _states(condition, context)
        for field, _ in _violating(condition, after or before, context):
            return _named(condition.path, field)
    return None


def may_be_forbidden(path: Path) -> bool:
    """Whether it leads to a field that some containers cannot have. A condition passes over those."""
    return path.root == "containers" and len(path.segments) > 1 and path.segments[1] in _FORBIDDEN_SOMEWHERE


def has_any(condition: Condition, context: AccessContext) -> bool:
    return any(_violating(condition, context.object, context))


def _named(path: Path, field: FieldPath) -> str:
    """A `[PATH]` key is a value, from an object or a look-up."""
    return path.text if path.keys else spell("object", field)


def _states(condition: Condition, context: AccessContext) -> States:
    return context.states(condition.path if condition.is_plain else _WHOLE_OBJECT)


def _violating(condition: Condition, obj: Json, context: AccessContext) -> Iterator[tuple[FieldPath, bytes]]:
    if not condition.is_plain:
        condition = condition.bound(context.reading(condition.paths).with_object(obj))
    is_lenient = may_be_forbidden(condition.path)
    for field in _fields(condition.path, States(obj, obj), context):
        for found_at, value in located(obj, field):
            if not condition.accepts(value) or (is_lenient and _is_forbidden(obj, found_at)):
                continue
            if type(value) is list and condition.operator in ("NotIn", "NotMatches"):
                violating: list[Json] = [None]  # the violation is what the list lacks
            elif type(value) is list:
                violating = [item for item in value if condition.accepts(item)] or [value]
            else:
                violating = [value]
            for each in violating:
                # An absence or a boolean looks the same everywhere, so it counts as new in another item.
                owner = _item_names(obj, found_at) if each is None or type(each) is bool else None
                yield found_at, fingerprint((owner, each))


def _is_forbidden(obj: Json, field: FieldPath) -> bool:
    """For a field of a container."""
    depth = next((at for at, step in enumerate(field) if step in CONTAINER_LISTS), 0)
    [container] = follow(obj, field[: depth + 2])
    return len(field) > depth + 2 and field[depth + 2] in forbidden_on(container, str(field[depth]))


def _item_names(obj: Json, field: FieldPath) -> list[Json]:
    ends = [end for end, step in enumerate(field, 1) if type(step) is int]
    return [follow(obj, (*field[:end], "name"))[0] for end in ends]


def _fields(path: Path, states: States, context: AccessContext) -> list[FieldPath]:
    if path.root != "containers":
        return [path.segments]
    pod_specs = dict.fromkeys(
        each for obj in states for each in pod_specs_of(obj, context.declared_pod_specs)
    )
    return [field for pod_spec in pod_specs for field in fields_of(path, pod_spec)]
