"""Whether a patch would undo what someone else has changed."""

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.patch import directives
from kubegraft.patch.directives import PATCH, RETAIN_KEYS
from kubegraft.patch.errors import Conflict, PatchError
from kubegraft.patch.list_order import item_keys, sort_text
from kubegraft.patch.schema import Schema

_REASON = "someone else has changed it since the original; overwrite it, or take their value"


def require_no_conflict(ours: JsonObject, theirs: JsonObject, schema: Schema) -> None:
    """Both are patches. They conflict where they give one field different values."""
    if ours.get(PATCH) != theirs.get(PATCH):
        raise Conflict(_REASON)
    for key, value in ours.items():
        if key in theirs and key not in (PATCH, RETAIN_KEYS):
            try:
                _compare_field(key, value, theirs[key], schema)
            except PatchError as error:
                raise Conflict(_REASON, key, *error.path) from None


def _compare_field(key: str, ours: Json, theirs: Json, parent: Schema) -> None:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        schema = directives.schema_of_map(parent, key)
        # kubectl puts a `replace` map into every patch, changed or not, so such a map is never a conflict.
        if "replace" not in schema.patch_strategy:
            require_no_conflict(ours, theirs, schema)
    elif isinstance(ours, list) and isinstance(theirs, list):
        _compare_lists(ours, theirs, directives.schema_of_list(parent, key))
    elif not same(ours, theirs):
        raise Conflict(_REASON)


def _compare_lists(ours: list[Json], theirs: list[Json], schema: Schema) -> None:
    if "merge" in schema.patch_strategy:
        if not schema.merge_keys:
            return  # both only add scalars
        their_items = dict(zip(item_keys(theirs, schema), theirs, strict=True))
        last_positions = {key: index for index, key in enumerate(item_keys(ours, schema))}
        pairs = [(index, their_items[key]) for key, index in last_positions.items() if key in their_items]
    elif len(ours) != len(theirs):
        raise Conflict(_REASON)
    elif all(isinstance(item, dict) for item in ours + theirs):
        pairs = list(enumerate(theirs))
    elif same(sorted(ours, key=sort_text), sorted(theirs, key=sort_text)):
        return
    else:
        raise Conflict(_REASON)
    for index, their_item in pairs:
        try:
            require_no_conflict(ours[index], their_item, directives.schema_of_items(schema))
        except Conflict as error:
            raise error.under(index) from None
