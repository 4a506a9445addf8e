"""`ensure` of `nodeSelectorTerms`. A node has to match only one term, so to add one would widen the choice.

Each of the object's terms takes on the requirements of the fragment instead, once for each of its terms.
"""

import math
from collections.abc import Iterator

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.edits import Calling, Edit

_LISTS = ("matchExpressions", "matchFields")


def narrowing(wanted: list[Json], create: Edit) -> Edit:
    """What contradicts the fragment gives way only if no node could match otherwise."""
    choices = [term for term in wanted if any(_requirements(term))]

    def edit(value: Json, at: str, draft: Draft) -> Json:
        if type(value) is not list or not value:
            return create.apply(value, at, draft)
        if not choices or all(_is_within(term, choices) for term in value):
            return value
        pairs: list[tuple[Json, Json]] = []
        for term in value:
            deadline.check()
            if any(_requirements(term)):  # an empty term matches no node
                pairs += [(term, {})] if _is_within(term, choices) else [(term, each) for each in choices]
        terms = [both for term, choice in pairs if _can_match(both := _joined(term, choice))]
        terms = terms or [_joined(term, choice, overrule=True) for term, choice in pairs] or choices
        draft.is_reshaped = True
        return list({str(term): term for term in terms}.values())

    return Calling(edit)


def _requirements(term: Json) -> Iterator[tuple[str, JsonObject]]:
    for name in _LISTS:
        if type(items := dig(term, name)) is list:
            yield from ((name, each) for each in items if type(each) is dict)


def _is_within(term: Json, choices: list[Json]) -> bool:
    own = list(_requirements(term))
    return any(all(each in own for each in _requirements(choice)) for choice in choices)


def _joined(term: Json, choice: Json, *, overrule: bool = False) -> JsonObject:
    deadline.check()
    own, added = list(_requirements(term)), list(_requirements(choice))
    if overrule:
        contested = _impossible_keys(own + added) & {_key(each) for each in added}
        own = [each for each in own if _key(each) not in contested]
    joined: JsonObject = {}
    for name, requirement in own + [each for each in added if each not in own]:
        joined.setdefault(name, []).append(requirement)
    return joined


def _can_match(term: JsonObject) -> bool:
    return not _impossible_keys(list(_requirements(term)))


def _key(requirement: tuple[str, JsonObject]) -> tuple[str, str]:
    return requirement[0], str(requirement[1].get("key"))


def _impossible_keys(requirements: list[tuple[str, JsonObject]]) -> set[tuple[str, str]]:
    by_key: dict[tuple[str, str], dict[str, list[set[str]]]] = {}
    for each in requirements:
        values = each[1].get("values")
        given = set(map(str, values)) if type(values) is list else set()
        by_key.setdefault(_key(each), {}).setdefault(str(each[1].get("operator")), []).append(given)
    return {key for key, by_operator in by_key.items() if not _has_a_label(by_operator)}


def _has_a_label(values: dict[str, list[set[str]]]) -> bool:
    """Whether some label, or the lack of one, meets these requirements. They are given by operator."""
    if "DoesNotExist" in values:
        return values.keys() <= {"DoesNotExist", "NotIn"}
    low = max(_numbers(*values.get("Gt", ())), default=-math.inf)
    high = min(_numbers(*values.get("Lt", ())), default=math.inf)
    if "In" not in values:
        return high - low > 1
    labels = set.intersection(*values["In"]).difference(*values.get("NotIn", ()))
    is_compared = "Gt" in values or "Lt" in values
    return any(low < number < high for number in _numbers(labels)) if is_compared else bool(labels)


def _numbers(*texts: set[str]) -> list[float]:
    return [float(text) for each in texts for text in each if text.removeprefix("-").isdecimal()]
