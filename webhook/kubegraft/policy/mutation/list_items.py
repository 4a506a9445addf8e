"""Lists in which an item does not take effect just by being there: variables, mounts and tolerations."""

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.list_items import SOURCES
from kubegraft.policy.mutation import variables
from kubegraft.policy.mutation.draft import ITSELF, Draft, Edit

_SECONDS = "tolerationSeconds"


def ordering_variables(edit: Edit, names: set[Json] | None = None) -> Edit:
    """For an edit of `env`. Without `names`, it is about the variables that the edit changes."""

    def edit_and_order(value: Json, at: str, draft: Draft) -> Json:
        if type(result := edit(value, at, draft)) is not list or (names is None and result is value):
            return result
        if names is None:
            untouched = set(map(id, value if type(value) is list else ()))
            written = {str(dig(each, "name")) for each in result if id(each) not in untouched}
        ordered = variables.in_order(result, written if names is None else names)
        draft.is_reshaped |= ordered is not result
        return ordered

    return edit_and_order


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

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list:
            return create(value, at, draft)
        result, keys = value, list(map(_taints, value))
        for taints, toleration in in_turn:
            if taints not in keys:
                draft.written.append((f"{at}/{len(keys)}", ITSELF))
                result = [*result, toleration]
                keys.append(taints)
        for number, (taints, toleration) in enumerate(evicting):
            own, seconds = keys.index(taints), toleration.get(_SECONDS)
            stronger = [each for each, _ in evicting[number + 1 :]]  # those before it in the fragment
            rivals = (
                index
                for index, other in enumerate(keys[: own + 1])
                if dig(result[index], _SECONDS) != seconds
                and _overlap(other, taints)
                and other not in stronger
            )
            if (first := next(rivals, None)) is not None:
                result = [*result[:first], toleration, *result[first:own], *result[own + 1 :]]
                keys.insert(first, keys.pop(own))
                draft.is_reshaped = True
        return result

    return edit


def _taints(toleration: Json) -> tuple[str, str | None, str, str]:
    """The key, value and effect that it matches, and how. An empty key or effect, or None, matches any."""
    if type(toleration) is not dict:
        return "", "", "none", ""
    operator = toleration.get("operator") or "Equal"
    value = None if operator == "Exists" else str(toleration.get("value") or "")
    return str(toleration.get("key") or ""), value, str(toleration.get("effect") or ""), str(operator)


def _overlap(one: tuple[str, str | None, str, str], other: tuple[str, str | None, str, str]) -> bool:
    """Whether some taint that evicts is matched by both."""
    return (
        one[2] in ("", "NoExecute")
        and (one[0] == other[0] or "" in (one[0], other[0]))
        and (one[1] == other[1] or None in (one[1], other[1]))
    )
