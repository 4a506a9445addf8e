"""How the items of a merge list are told apart, and the order that kubectl leaves them in."""

from collections.abc import Hashable, Sequence

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch.directives import is_deletion, is_directive, schema_of_items
from kubegraft.patch.errors import PatchError
from kubegraft.patch.objects import type_name
from kubegraft.patch.schema import Schema

# Up to this length, Go's stable sort is a plain insertion sort.
_INSERTION_SORT_LIMIT = 20


def scalar_key(value: Json) -> Hashable:
    """Keeps `1`, `1.0` and `true` apart in a set."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise PatchError(f"{type_name(value)} cannot identify an item of this list")
    return type(value).__name__, value


def sort_text(value: Json) -> str:
    """kubectl sorts scalars as text, so port 443 comes before port 80."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def key_fields(item: Json, schema: Schema) -> JsonObject:
    """The part of `item` that identifies it."""
    if not isinstance(item, dict):
        raise PatchError(f"must be a map with `{schema.merge_keys[0]}`, not {type_name(item)}")
    fields = {}
    for name in schema.merge_keys:
        if name in item:
            fields[name] = item[name]
        elif schema.custom and (field := schema_of_items(schema).child(name)) and field.default is not None:
            fields[name] = field.default
        else:
            raise PatchError(f"has no `{name}`, by which the items of this list are merged")
    return fields


def item_key(item: Json, schema: Schema) -> Hashable:
    names = schema.merge_keys
    if not names:
        return scalar_key(item)
    if len(names) == 1 and isinstance(item, dict) and names[0] in item:
        return scalar_key(item[names[0]])
    keys = tuple(map(scalar_key, key_fields(item, schema).values()))
    return keys if len(keys) > 1 else keys[0]


def item_keys(items: Sequence[Json], schema: Schema) -> list[Hashable]:
    keys: list[Hashable] = []
    try:
        for item in items:
            keys.append(item_key(item, schema))
    except PatchError as error:
        raise error.under(len(keys)) from None
    return keys


def holds_maps(*lists: list[Json]) -> bool:
    """Whether the items are maps or scalars. Lists that are anything else cannot be merged."""
    samples = {type(item): item for items in lists for item in items}
    names = sorted({type_name(item) for item in samples.values()})
    if not names:
        raise PatchError("has no items in the object or in the patch")
    if len(names) > 1:
        raise PatchError(f"cannot be merged, as it mixes {' and '.join(names)}")
    if names[0] in ("a list", "null"):
        raise PatchError(f"cannot be merged, as an item is {names[0]}")
    return names[0] == "a map"


def first_positions(keys: Sequence[Hashable]) -> dict[Hashable, int]:
    return dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))


def arrange(merged: list[Json], wanted: list[Hashable], live: list[Hashable], schema: Schema) -> list[Json]:
    """Puts the items that the patch mentions in the `wanted` order, and weaves the others in."""
    wanted_positions, live_positions = first_positions(wanted), first_positions(live)
    entries = list(zip(item_keys(merged, schema), merged, strict=True))
    mentioned = _in_order([entry for entry in entries if entry[0] in wanted_positions], wanted_positions)
    others = _in_order([entry for entry in entries if entry[0] not in wanted_positions], live_positions)

    # One of the others goes first only if both were in the live list, and in that order.
    arranged, taken = [], 0
    for key, item in mentioned:
        position = live_positions.get(key, -1)
        while taken < len(others) and live_positions.get(others[taken][0], position) < position:
            arranged.append(others[taken][1])
            taken += 1
        arranged.append(item)
    return arranged + [item for _, item in others[taken:]]


def _in_order(
    entries: list[tuple[Hashable, Json]], positions: dict[Hashable, int]
) -> list[tuple[Hashable, Json]]:
    deletions = [entry for entry in entries if is_deletion(entry[1])]
    if deletions:
        entries = [entry for entry in entries if not is_deletion(entry[1])]
    if len(entries) > _INSERTION_SORT_LIMIT or all(key in positions for key, _ in entries):
        return sorted(entries, key=lambda entry: positions.get(entry[0], -1)) + deletions
    # kubectl's comparison says "less" whenever an item has no position, so replay its insertion sort.
    ordered: list[tuple[Hashable, Json]] = []
    for key, item in entries:
        not_greater = (
            index
            for index, (other, _) in enumerate(ordered, 1)
            if key in positions and other in positions and positions[other] <= positions[key]
        )
        ordered.insert(max(not_greater, default=0), (key, item))
    return ordered + deletions


def require_same_order(patch: list[Json], wanted: list[Hashable], schema: Schema) -> None:
    """An order directive must list the patch's items, in the patch's order."""
    remaining = wanted[::-1]
    for index, item in enumerate(patch if wanted else ()):
        if is_deletion(item) or (is_directive(item) and remaining):
            continue
        try:
            key = item_key(item, schema)
        except PatchError as error:
            raise error.under(index) from None
        while remaining and remaining[-1] != key:
            remaining.pop()
        if not remaining or is_directive(item):
            raise PatchError("is missing from $setElementOrder, or is out of order there", index)
        remaining.pop()
