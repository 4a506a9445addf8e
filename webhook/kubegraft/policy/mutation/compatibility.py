"""Applies `kube.constraints` to one map of a fragment, so that Kubernetes accepts the result."""

from collections.abc import Callable
from typing import TypeAlias

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube import constraints, quantities
from kubegraft.kube.constraints import Setting
from kubegraft.policy.slots import Slot

Omitted: TypeAlias = tuple[tuple[str, ...], ...]

RESOURCES = "ResourceRequirements"


def omissions(fragment: JsonObject, slot: Slot, *, overwrite: bool) -> Callable[[JsonObject], Omitted] | None:
    """Given the live map, which paths of the fragment to leave out. None if that is never needed."""
    if not fragment.keys().isdisjoint(constraints.FORBIDDEN.get(slot.field, ())):

        def forbidden(live: JsonObject) -> Omitted:
            winner, loser = (fragment, live) if overwrite else (live, fragment)
            return tuple((field,) for field in forbidden_fields(winner, loser, slot))

        return forbidden
    if overwrite:
        return None
    if slot.definition == RESOURCES:
        return _unwanted_resources(fragment)
    if slot.definition == "EnvVar":
        # A variable with no value is set to the empty string.
        return lambda live: (("value",),) if "valueFrom" in live else (("value",), ("valueFrom",))
    if clashes := _clashes(fragment, slot):
        rivals = {rival.field for _, rival in clashes}
        return lambda live: (
            ()
            if rivals.isdisjoint(live)
            else tuple((own.field,) for own, rival in clashes if _is_set(rival, live))
        )
    return None


def making_room(fragment: JsonObject, slot: Slot) -> Callable[[JsonObject], JsonObject] | None:
    """For `ensure`: given the merged map, takes out what cannot stand beside the fragment."""
    if slot.definition == RESOURCES:
        return lambda merged: _within_limits(fragment, merged)
    if not (clashes := _clashes(fragment, slot)):
        return None

    def make_room(merged: JsonObject) -> JsonObject:
        for own, rival in clashes:
            if _is_set(rival, merged) and (
                own.field in merged or slot.child(own.field).omits(fragment[own.field])
            ):
                left = rival.undone(merged[rival.field])
                merged = without(merged, ((rival.field,),)) if left is None else merged | {rival.field: left}
        return merged

    return make_room


def forbidden_fields(winner: JsonObject, loser: JsonObject, slot: Slot) -> tuple[str, ...]:
    """For the container that these two merge into, if the slot holds one."""
    is_sidecar = winner.get("restartPolicy", loser.get("restartPolicy")) == "Always"
    return () if is_sidecar and slot.field == "initContainers" else constraints.FORBIDDEN.get(slot.field, ())


def rivals_of(field: str, slot: Slot) -> set[str]:
    pairs = [{each.field for each in pair} for pair in constraints.CONFLICTS.get(slot.definition, ())]
    return {rival for pair in pairs if field in pair for rival in pair}


def without(value: JsonObject, paths: Omitted) -> JsonObject:
    """A map that this empties goes too."""
    result = dict(value)
    for key, *rest in paths:
        if rest and key in result and (left := without(result[key], (tuple(rest),))):
            result[key] = left
        else:
            result.pop(key, None)
    return result


def _is_set(setting: Setting, value: JsonObject) -> bool:
    return value.get(setting.field) is not None and setting.holds(value[setting.field])


def _clashes(fragment: JsonObject, slot: Slot) -> list[tuple[Setting, Setting]]:
    return [
        (own, rival)
        for pair in constraints.CONFLICTS.get(slot.definition, ())
        for own, rival in (pair, pair[::-1])
        if own.field in fragment and _is_set(own, fragment) and not _is_set(rival, fragment)
    ]


def _amounts(resources: Json, side: str) -> JsonObject:
    amounts = dig(resources, side)
    return amounts if type(amounts) is dict else {}


def _exceeds(request: Json, limit: Json) -> bool:
    if request is None or limit is None:
        return False
    requested, allowed = quantities.parse(request), quantities.parse(limit)
    return requested is not None and allowed is not None and requested > allowed


def _unwanted_resources(fragment: JsonObject) -> Callable[[JsonObject], Omitted]:
    own_requests, own_limits = _amounts(fragment, "requests"), _amounts(fragment, "limits")

    def unwanted(live: JsonObject) -> Omitted:
        paths: Omitted = ()
        limits, requests = live.get("limits") or {}, live.get("requests") or {}
        for name in own_requests:
            if name in limits and name not in requests:  # Kubernetes copies the limit
                paths += (("requests", name),)
        for name, limit in own_limits.items():
            if name not in limits and _exceeds(requests.get(name), limit):
                paths += (("limits", name),)
        return paths

    return unwanted


def _within_limits(fragment: JsonObject, merged: JsonObject) -> JsonObject:
    """A request cannot exceed its limit, so the one that the fragment does not name gives way."""
    for side, other in (("limits", "requests"), ("requests", "limits")):
        for name in _amounts(fragment, side):
            if _exceeds(_amounts(merged, "requests").get(name), _amounts(merged, "limits").get(name)):
                merged = merged | {other: merged[other] | {name: merged[side][name]}}
    return merged
