"""Gives the fields that a fix has changed back to their managers.

The API server makes whoever changes a field its manager, and the owner's next server-side apply, as by
Helm 4, then fails with a conflict. Only a write that changes no field can set `managedFields` freely, so it
takes a second one. Afterwards the record is as if a webhook had made the change.
"""

from kubegraft.cluster.client import Client, Conflict
from kubegraft.core.jsonvalues import JsonObject

MANAGER = "kubegraft"

_ATTEMPTS = 20  # a controller reports the rollout that the fix has begun in many quick writes
_OURS = (MANAGER, "Update", "")


def hand_back(before: JsonObject, after: JsonObject, url: str, client: Client) -> JsonObject:
    """`before` and `after` are the object on each side of the fix. Returns it as it is stored."""
    old, fixed, current = _entries(before), _entries(after), after
    for attempts_left in reversed(range(_ATTEMPTS)):
        now = _entries(current)
        if current["metadata"]["uid"] != after["metadata"]["uid"]:
            break
        # A manager that has written since the fix has a newer entry, which stays.
        restored = now | {key: entry for key, entry in old.items() if now.get(key) == fixed.get(key)}
        restored = {key: entry for key, entry in restored.items() if key[:3] != _OURS}
        if restored == now:
            break
        # An empty list would leave the record as it is.
        record = {"managedFields": [*restored.values()] or [{}]}
        try:
            lock = {"resourceVersion": current["metadata"]["resourceVersion"]}
            return client.patch(f"{url}?fieldManager={MANAGER}", {"metadata": record | lock})
        except Conflict:
            if not attempts_left:
                raise
            current = client.get(url)
    return current


def _entries(obj: JsonObject) -> dict[tuple[str, ...], JsonObject]:
    """By what tells them apart for the API server: an applier has one entry for all versions."""
    return {
        (
            *(entry.get(field, "") for field in ("manager", "operation", "subresource")),
            entry.get("apiVersion", "") if entry.get("operation") == "Update" else "",
        ): entry
        for entry in obj["metadata"].get("managedFields") or ()
    }
