"""JSON Merge Patch (RFC 7386), as kubectl applies and creates it."""

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.patch.errors import refuses_bad_values
from kubegraft.patch.objects import require_still_an_object, without_nulls


@refuses_bad_values
def merge_patch(obj: Json, patch: Json) -> Json:
    """`kubectl patch --type merge`: maps merge, null deletes, and anything else is replaced."""
    merged = _merge(obj, patch)
    require_still_an_object(obj, merged)
    return merged


def _merge(live: Json, patch: Json) -> Json:
    if not isinstance(live, dict):
        # The RFC would keep the nulls inside a list. kubectl does so only for one that replaces a map.
        return without_nulls(patch)
    if not isinstance(patch, dict):
        return patch
    merged = dict(live)
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(live.get(key), value)
    return merged


def two_way_merge_patch(original: JsonObject, modified: JsonObject) -> JsonObject:
    patch: JsonObject = {key: None for key in original if key not in modified}
    for key, new in modified.items():
        old = original.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if changes := two_way_merge_patch(old, new):
                patch[key] = changes
        elif key not in original or not same(old, new):
            patch[key] = new
    return patch


def three_way_merge_patch(original: JsonObject, modified: JsonObject, current: JsonObject) -> JsonObject:
    """Deletes what `modified` dropped from `original`, and sets whatever differs in `current`."""
    deletions = _only(two_way_merge_patch(original, modified), deletions=True)
    changes = _only(two_way_merge_patch(current, modified), deletions=False)
    patch: JsonObject = _merge(deletions, changes)
    return patch


def _only(patch: JsonObject, *, deletions: bool) -> JsonObject:
    """Either the nulls of a patch, or all the rest."""
    half = {}
    for key, value in patch.items():
        if isinstance(value, dict) and value:
            if inner := _only(value, deletions=deletions):
                half[key] = inner
        elif (value is None) == deletions:
            half[key] = value
    return half
