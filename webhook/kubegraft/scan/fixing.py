"""Writes a change that the user has seen, and nothing else."""

import hashlib
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from kubegraft.admission.decision import Decision
from kubegraft.cluster.client import JSON_PATCH, ApiError, Client, Conflict, NotFound
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.policy.values import fingerprint
from kubegraft.scan.field_managers import MANAGER, hand_back
from kubegraft.scan.judging import Judge
from kubegraft.scan.results import Item

FIXED = "fixed"
GONE = "gone"

_ATTEMPTS = 5
_STILL_OURS = (
    "changed, but kubegraft still manages the fields, so a server-side apply needs --force-conflicts"
)


class Plan(msgspec.Struct):
    url: str
    digest: str
    follow: bool  # whether it is a workload that is followed to its Pod

    @classmethod
    def of(cls, url: str, obj: JsonObject, update: Decision, *, follow: bool) -> "Plan":
        return cls(url, _digest(obj, update), follow)


def carry_out(plan: Plan, item: Item, client: Client, judge: Judge) -> Item:
    """The item as it stands afterwards. After a conflict, the plan holds if its fields are as they were."""

    def judged(obj: JsonObject, why_not: str) -> Item:
        update = judge.update(obj)
        findings = judge.item(obj, update, follow=plan.follow).findings
        return replace(item, findings=findings, fix=why_not if update.decision.patch else FIXED)

    try:
        for _ in range(_ATTEMPTS):
            current = client.get(plan.url)
            update = judge.update(current).decision
            if _digest(current, update) != plan.digest:
                return judged(current, "someone else changed it first; scan again")
            version = current["metadata"]["resourceVersion"]
            lock = {"op": "replace", "path": "/metadata/resourceVersion", "value": version}
            try:
                stored = client.patch(f"{plan.url}?fieldManager={MANAGER}", [lock, *update.patch], JSON_PATCH)
            except ApiError as error:
                # A patch that no longer applies is refused before the versions are compared.
                if (
                    isinstance(error, Conflict)
                    or client.get(plan.url)["metadata"]["resourceVersion"] != version
                ):
                    continue
                raise
            try:
                stored = hand_back(current, stored, plan.url, client)
            except NotFound:
                raise
            except ApiError as error:
                return replace(item, fix=f"{_STILL_OURS} ({_safe_reason(error)})")
            return judged(stored, "the cluster undid it")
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
