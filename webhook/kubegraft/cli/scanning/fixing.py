"""Writes a change that the user has seen, and nothing else."""

import hashlib

import msgspec

from kubegraft.cli.scanning.judging import Item, Judge
from kubegraft.cluster.client import JSON_PATCH, ApiError, Client, Conflict, NotFound
from kubegraft.jsonvalues import Json, JsonObject
from kubegraft.patch import pointer

FIXED = "fixed"
GONE = "gone"

_ATTEMPTS = 5


class Plan(msgspec.Struct):
    url: str
    version: str
    patch: list[JsonObject]
    footing: str

    @classmethod
    def of(cls, url: str, obj: JsonObject, patch: list[JsonObject]) -> "Plan":
        return cls(url, obj["metadata"]["resourceVersion"], patch, _footing(obj, patch))


def carry_out(plan: Plan, item: Item, client: Client, judge: Judge) -> Item:
    """The item as it stands afterwards. After a conflict, the plan holds if its fields are as they were."""
    version = plan.version
    try:
        for _ in range(_ATTEMPTS):
            lock = {"op": "replace", "path": "/metadata/resourceVersion", "value": version}
            try:
                stored = client.patch(f"{plan.url}?fieldManager=kubegraft", [lock, *plan.patch], JSON_PATCH)
            except ApiError as error:
                # A patch that no longer applies is refused before the versions are compared.
                current = client.get(plan.url)
                if not isinstance(error, Conflict) and current["metadata"]["resourceVersion"] == version:
                    raise
            else:
                update = judge.update(stored)
                return _with(judge.item(stored, update), "the cluster undid it" if update.patch else FIXED)
            update = judge.update(current)
            if _footing(current, update.patch) != plan.footing:
                item = judge.item(current, update)
                return _with(item, "someone else changed it first; scan again" if update.patch else FIXED)
            version = current["metadata"]["resourceVersion"]
    except NotFound:
        return msgspec.structs.replace(item, findings=[], fix=GONE)
    except ApiError as error:
        return _with(item, _safe_reason(error))
    return _with(item, "it keeps changing; scan again")


def _with(item: Item, fix: str) -> Item:
    return msgspec.structs.replace(item, fix=fix)


def _safe_reason(error: ApiError) -> str:
    """A validation error quotes the object, and reports end up in logs."""
    return str(error) if error.code == 403 else f"the API server refused the change with code {error.code}"


def _footing(obj: JsonObject, patch: list[JsonObject]) -> str:
    """A digest of the object's identity, the patch, and whatever the patch replaces or goes beside."""
    touched = [_touched(obj, operation["path"]) for operation in patch]
    return hashlib.sha256(
        msgspec.json.encode([obj["metadata"]["uid"], patch, touched], order="sorted")
    ).hexdigest()


def _touched(value: Json, path: str) -> Json:
    """Stops at the first list, since another order would give an index another meaning."""
    for key in pointer.split(path):
        if not isinstance(value, dict):
            break
        value = value.get(key)
    return value
