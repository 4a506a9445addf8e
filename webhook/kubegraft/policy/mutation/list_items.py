"""Lists in which an item does not take effect just by being there: variables, mounts and tolerations."""

from typing import TypeAlias

from kubegraft.core.jsonvalues import Json, JsonObject, dig, length_kept
from kubegraft.kube.list_items import SOURCES
from kubegraft.policy.mutation import variables
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.edits import Calling, Edit

_SECONDS = "tolerationSeconds"
#: The key, value and effect that a toleration matches, and how. An empty key or effect, or None, matches any.
_Taints: TypeAlias = tuple[str, str | None, str, str]


class OrderingVariables(Edit):
    """For an edit of `env`. Without `names`, it is about the variables that the edit changes."""

    def __init__(self, edit: Edit, names: set[Json] | None = None) -> None:
        self._edit = edit
        self._names = names

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        result, names = self._edit.apply(value, at, draft), self._names
        if not isinstance(result, list) or len(result) < 2 or (names is None and result is value):
            return result
        written = _changed_names(value, result) if names is None else names
        if not variables.refer_ahead(result, written, draft.positions, at):
            return result
        ordered = variables.in_order(result, written)
        draft.is_reshaped |= ordered is not result
        return ordered


def _changed_names(before: Json, after: list[Json]) -> set[Json]:
    kept = length_kept(before, after)
    untouched = set(map(id, before if type(before) is list and not kept else ()))
    return {str(dig(each, "name")) for each in after[kept:] if id(each) not in untouched}


def minding_source(merge: Edit, fresh: Json, field: str, *, overwrite: bool) -> Edit:
    """For an item of a keyed list. One for another source is not merged: a `subPath` would change volumes."""
    sources = [(path, name) for path in SOURCES.get(field, ()) if (name := dig(fresh, *path))]

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if all(dig(value, *path) in (None, name) for path, name in sources):
            return merge.apply(value, at, draft)
        if not overwrite:
            return value
        draft.is_reshaped = True
        return fresh

    return Calling(edit) if sources else merge


class EnsuringTolerations(Edit):
    """A taint is tolerated for as long as the first toleration that matches it says."""

    def __init__(self, wanted: list[JsonObject], create: Edit) -> None:
        by_taints = {_taints(each): each for each in reversed(wanted)}
        self._create = create
        self._in_turn = [(taints, by_taints[taints]) for taints in dict.fromkeys(map(_taints, wanted))]
        self._evicting = [each for each in reversed(self._in_turn) if each[0][2] in ("", "NoExecute")]
        keys = {taints[0] for taints in by_taints}
        self._keys = None if "" in keys else [*keys, ""]

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        if not isinstance(value, list):
            return self._create.apply(value, at, draft)
        result, near = value, self._related(value, at, draft)
        for taints, toleration in self._in_turn:
            if not near or taints not in near.values():
                near[len(result)] = taints
                result = draft.appended(result, [toleration], at)
        for number, (taints, toleration) in enumerate(self._evicting):
            own = min([index for index, other in near.items() if other == taints])
            stronger = [each for each, _ in self._evicting[number + 1 :]]  # those before it in the fragment
            rivals = [
                index
                for index, other in near.items()
                if index <= own
                and dig(result[index], _SECONDS) != toleration.get(_SECONDS)
                and _overlap(other, taints)
                and other not in stronger
            ]
            if rivals:
                first = min(rivals)
                result = [*result[:first], toleration, *result[first:own], *result[own + 1 :]]
                near, draft.is_reshaped = self._related(result, at, draft), True
        return result

    def _related(self, items: list[Json], at: str, draft: Draft) -> dict[int, _Taints]:
        """By position, the tolerations that could match a taint that a wanted one matches."""
        if self._keys is None:
            return dict(enumerate(map(_taints, items)))
        return {
            index: _taints(items[index])
            for key in self._keys
            for index in draft.positions.of(key, _taint_keys, items, at)
        }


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
