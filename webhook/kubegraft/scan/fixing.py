"""Writes a change that the user has seen, and nothing else."""

import hashlib
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from kubegraft.admission.decision import Decision
from kubegraft.cluster.client import JSON_PATCH, ApiError, Client, Conflict, NotFound
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.policy.values import fingerprint
from kubegraft.scan.results import Item, item_for
from kubegraft.simulation.writes import Simulator

FIXED = "fixed"
GONE = "gone"

_ATTEMPTS = 5


class Plan(msgspec.Struct):
    url: str
    version: str
    patch: list[JsonObject]
    digest: str

    @classmethod
    def of(cls, url: str, obj: JsonObject, update: Decision) -> "Plan":
        return cls(url, obj["metadata"]["resourceVersion"], update.patch, _digest(obj, update))


def carry_out(plan: Plan, item: Item, client: Client, simulator: Simulator) -> Item:
    """The item as it stands afterwards. After a conflict, the plan holds if its fields are as they were."""
    version, patch = plan.version, plan.patch
    try:
        for _ in range(_ATTEMPTS):
            lock = {"op": "replace", "path": "/metadata/resourceVersion", "value": version}
            try:
                stored = client.patch(f"{plan.url}?fieldManager=kubegraft", [lock, *patch], JSON_PATCH)
            except ApiError as error:
                # A patch that no longer applies is refused before the versions are compared.
                current = client.get(plan.url)
                if not isinstance(error, Conflict) and current["metadata"]["resourceVersion"] == version:
                    raise
            else:
                update = simulator.write(stored, stored, stored=True).decision
                item = item_for(stored, update, simulator)
                return replace(item, fix="the cluster undid it" if update.patch else FIXED)
            update = simulator.write(current, current, stored=True).decision
            if _digest(current, update) != plan.digest:
                item = item_for(current, update, simulator)
                return replace(
                    item, fix="someone else changed it first; scan again" if update.patch else FIXED
                )
            version, patch = current["metadata"]["resourceVersion"], update.patch
    except NotFound:
        return replace(item, findings=[], fix=GONE)
    except ApiError as error:
        return replace(item, fix=_safe_reason(error))
    return replace(item, fix="it keeps changing; scan again")


def _safe_reason(error: ApiError) -> str:
    """A validation error quotes the object, and reports end up in logs."""
    return str(error) if error.code == 403 else f"the API server refused the change with code {error.code}"


def _digest(obj: JsonObject, update: Decision) -> str:
    """A digest of the object's identity, and of the old and the new value of each field that changes."""
    facts = [obj["metadata"]["uid"], sorted(_changes(obj, update.object, ()))]
    return hashlib.sha256(fingerprint(facts)).hexdigest()


def _changes(old: Json, new: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json, Json]]:
    """A list counts as one value, since another order would give its items another meaning."""
    if new and isinstance(new, dict) and isinstance(old, dict | None):
        for key in new.keys() | (old or {}).keys():
            yield from _changes((old or {}).get(key), new.get(key), (*path, key))
    elif not same(old, new):
        yield path, old, new
