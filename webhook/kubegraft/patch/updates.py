"""Updating a live object from a manifest: `kubectl apply` and `kubectl replace`."""

from typing import Literal, NamedTuple

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch import last_applied
from kubegraft.patch.creation import create_three_way_patch
from kubegraft.patch.errors import Conflict, PatchError, refuses_bad_values
from kubegraft.patch.json_merge import merge_patch, three_way_merge_patch
from kubegraft.patch.objects import metadata_of, require_maps, schema_of, without_nulls
from kubegraft.patch.resources import builtin_resources
from kubegraft.patch.schema import Schema
from kubegraft.patch.strategic import strategic_merge

_SET_BY_SERVER = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
)


class ApplyPatch(NamedTuple):
    """`type` is the word that `kubectl patch --type` takes."""

    type: Literal["strategic", "merge"]
    patch: JsonObject


@refuses_bad_values
def create_apply_patch(live: JsonObject, manifest: JsonObject, schema: Schema | None = None) -> ApplyPatch:
    """What client-side `kubectl apply` sends. For a custom resource that is always a merge patch."""
    require_maps(object=live, manifest=manifest)
    manifest = _addressed_to(live, manifest)
    original, modified = last_applied.recorded_in(live), last_applied.with_record(manifest)
    schema = schema_of(manifest, schema) or schema_of(live, None)
    if schema is None or schema.custom:
        return ApplyPatch("merge", three_way_merge_patch(original, modified, live))
    return ApplyPatch("strategic", create_three_way_patch(original, modified, live, schema))


@refuses_bad_values
def apply(live: JsonObject | None, manifest: JsonObject, schema: Schema | None = None) -> JsonObject:
    """The object after client-side `kubectl apply`. With `live` None, the object that it creates."""
    if live is None:
        require_maps(manifest=manifest)
        created: JsonObject = without_nulls(last_applied.with_record(manifest))
        return created
    patch_type, patch = create_apply_patch(live, manifest, schema)
    if patch_type == "merge":
        # Whether a custom resource's status can be written this way is up to its CRD.
        return _with_server_metadata(live, merge_patch(live, patch))
    updated = _without_new_nulls(live, strategic_merge(live, patch, schema))
    return _with_status(live, _with_server_metadata(live, updated))


@refuses_bad_values
def replace(live: JsonObject, manifest: JsonObject) -> JsonObject:
    """The object after a PUT: the manifest, with the live status and the metadata that the server sets.

    Raises Conflict if the manifest has a `resourceVersion` or `uid` other than the live one.
    """
    require_maps(object=live, manifest=manifest)
    return _with_status(live, _with_server_metadata(live, _addressed_to(live, manifest)))


def _addressed_to(live: JsonObject, manifest: JsonObject) -> JsonObject:
    """The manifest in the live object's namespace, as kubectl fills it in. It must be the same object."""
    live_metadata, metadata = metadata_of(live), dict(metadata_of(manifest))
    if live_metadata.get("namespace"):
        metadata["namespace"] = metadata.get("namespace") or live_metadata["namespace"]
    elif "namespace" in metadata and _is_cluster_scoped(live):
        del metadata["namespace"]
    for key in ("apiVersion", "kind"):
        if key in live and manifest.get(key) != live[key]:
            raise PatchError("must be the same in the manifest as in the live object", key)
    for key in ("name", "namespace"):
        if live_metadata.get(key) and metadata.get(key) != live_metadata[key]:
            raise PatchError("must be the same in the manifest as in the live object", "metadata", key)
    return manifest | {"metadata": metadata}


def _is_cluster_scoped(obj: JsonObject) -> bool:
    kind = obj.get("apiVersion"), obj.get("kind")
    return any((each.api_version, each.kind) == kind and not each.namespaced for each in builtin_resources())


def _with_server_metadata(live: JsonObject, updated: JsonObject) -> JsonObject:
    live_metadata, metadata = metadata_of(live), metadata_of(updated)
    for key in ("resourceVersion", "uid"):
        if metadata.get(key) and live_metadata.get(key) and metadata[key] != live_metadata[key]:
            reason = "is not the live object's; read the object again, and make the change on that"
            raise Conflict(reason, "metadata", key)
    ours = {key: value for key, value in metadata.items() if key not in _SET_BY_SERVER}
    return updated | {
        "metadata": ours | {key: live_metadata[key] for key in _SET_BY_SERVER if key in live_metadata}
    }


def _with_status(live: JsonObject, updated: JsonObject) -> JsonObject:
    if "status" in live:
        return updated | {"status": live["status"]}
    return {key: value for key, value in updated.items() if key != "status"}


def _without_new_nulls(live: Json, merged: Json) -> Json:
    """A patch leaves its nulls in whatever it inserts whole, but the API server stores none of them."""
    if merged is live:
        return merged
    if isinstance(merged, dict) and isinstance(live, dict):
        return {
            key: _without_new_nulls(live.get(key), value)
            for key, value in merged.items()
            if value is not None or (key in live and live[key] is None)
        }
    if isinstance(merged, list) and isinstance(live, list):
        untouched = set(map(id, live))
        return [item if id(item) in untouched else without_nulls(item) for item in merged]
    return without_nulls(merged)
