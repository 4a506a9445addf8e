"""Lists in which an item does not take effect just by being there: variables, mounts and tolerations."""

from typing import TypeAlias

from kubegraft.core.jsonvalues import Json, JsonObject, dig, length_kept
from kubegraft.kube.list_items import SOURCES
from kubegraft.policy.mutation import variables
from kubegraft.policy.mutation.draft import ITSELF, Draft, Edit
from kubegraft.policy.slots import by_field

_SECONDS = "tolerationSeconds"
_BY_NAME = by_field("name")
#: The key, value and effect that a toleration matches, and how. An empty key or effect, or None, matches any.
_Taints: TypeAlias = tuple[str, str | None, str, str]


def ordering_variables(edit: Edit, names: set[Json] | None = None) -> Edit:
    """For an edit of `env`. Without `names`, it is about the variables that the edit changes."""

    def edit_and_order(value: Json, at: str, draft: Draft) -> Json:
        if type(result := edit(value, at, draft)) is not list or (names is None and result is value):
            return result
        uses = draft.positions(at, result, variables.references, several=True)
        if not uses.first:
            return result
        written = _changed_names(value, result) if names is None else names
        if not variables.refer_ahead(result, written, draft.positions(at, result, _BY_NAME), uses):
            return result
        ordered = variables.in_order(result, written)
        draft.is_reshaped |= ordered is not result
        return ordered

    return edit_and_order


def _changed_names(before: Json, after: list[Json]) -> set[Json]:
    kept = length_kept(before, after)
    untouched = set(map(id, before if type(before) is list and not kept else ()))
    return {str(dig(each, "name")) for each in after[kept:] if id(each) not in untouched}


def minding_source(merge: Edit, fresh: Json, field: str, *, overwrite: bool) -> Edit:
    """For an item of a keyed list. One for another source is not merged: a `subPath` would change volumes."""
    sources = [(path, name) for path in SOURCES.get(field, ()) if (name := dig(fresh, *path))]

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if all(dig(value, *path) in (None, name) for path, name in sources):
            return merge(value, at, draft)
        if not overwrite:
            return value
        draft.is_reshaped = True
        return fresh

    return edit if sources else merge


def ensuring_tolerations(wanted: list[JsonObject], create: Edit) -> Edit:
    """A taint is tolerated for as long as the first toleration that matches it says."""
    by_taints = {_taints(each): each for each in reversed(wanted)}
    in_turn = [(taints, by_taints[taints]) for taints in dict.fromkeys(map(_taints, wanted))]
    evicting = [(taints, each) for taints, each in reversed(in_turn) if taints[2] in ("", "NoExecute")]
    keys = {taints[0] for taints in by_taints}
    is_for_any_key, keys = "" in keys, keys | {""}

    def related(items: list[Json], at: str, draft: Draft) -> dict[int, _Taints]:
        """By position, the tolerations that could match a taint that a wanted one matches."""
        if is_for_any_key:
            return dict(enumerate(map(_taints, items)))
        return {index: _taints(items[index]) for index in draft.positions(at, items, _taint_keys).of(keys)}

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list:
            return create(value, at, draft)
        result, near = value, related(value, at, draft)
        for taints, toleration in in_turn:
            if taints not in near.values():
                draft.written.append((f"{at}/{len(result)}", ITSELF))
                near[len(result)] = taints
                result = [*result, toleration]
        for number, (taints, toleration) in enumerate(evicting):
            own = min([index for index, other in near.items() if other == taints])
            stronger = [each for each, _ in evicting[number + 1 :]]  # those before it in the fragment
            rivals = [
                index
                for index, other in near.items()
                if index <= own
                and dig(result[index], _SECONDS) != toleration.get(_SECONDS)
                and _overlap(other, taints)
                and other not in stronger
            ]
            if rivals:
                result = [*result[: rivals[0]], toleration, *result[rivals[0] : own], *result[own + 1 :]]
                near, draft.is_reshaped = related(result, at, draft), True
        return result

    return edit


def _taint_keys(tolerations: list[Json]) -> list[str]:
    return [str(each.get("key") or "") if type(each) is dict else "" for each in tolerations]


def _taints(toleration: Json) -> _Taints:
    if type(toleration) is not dict:
        return "", "", "none", ""
    operator = toleration.get("operator") or "Equal"
    value = None if operator == "Exists" else str(toleration.get("value") or "")
    return str(toleration.get("key") or ""), value, str(toleration.get("effect") or ""), str(operator)


def _overlap(one: _Taints, other: _Taints) -> bool:
    """Whether some taint that evicts is matched by both."""
    return (
        one[2] in ("", "NoExecute")
        and (one[0] == other[0] or "" in (one[0], other[0]))
        and (one[1] == other[1] or None in (one[1], other[1]))
    )
