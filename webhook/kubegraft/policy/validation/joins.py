"""Searches one list for each item of another, such as the mounts of each volume, in one walk."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from kubegraft.core.jsonvalues import Json, dig
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import evaluate
from kubegraft.policy.validation.context import RuleContext

#: Gives the positions of a list's items that may fit a pattern. No other item does.
Candidates: TypeAlias = Callable[[list[Json], RuleContext], Iterable[int]]

_WORTH_AN_INDEX = 16


def compile_candidates(pattern: patterns.Pattern, slot: Slot) -> Candidates | None:
    """None unless the pattern holds a text field of the item against a computed value."""
    for key, member in pattern.members.items() if isinstance(pattern, patterns.Fields) else ():
        is_text = slot.child(key).schema.type == "string"
        if is_text and isinstance(member, patterns.Equal) and not patterns.is_literal(member.operand):
            return _by_field(key, member)
    return None


def _by_field(key: str, equal: patterns.Leaf) -> Candidates:
    def candidates(items: list[Json], context: RuleContext) -> Iterable[int]:
        try:
            wanted = evaluate(equal, context) if len(items) >= _WORTH_AN_INDEX else None
        except StepFailed:
            wanted = None  # the walk reports it, if it gets that far
        if type(wanted) is not str or not wanted:
            return range(len(items))
        if (id(items), key) not in context.list_indexes:
            positions: dict[str | None, list[int]] = {}
            for position, item in enumerate(items):
                # What is not text is always a candidate. The list is kept, so that its id stays its own.
                text = dig(item, key) or ""
                positions.setdefault(text if type(text) is str else None, []).append(position)
            context.list_indexes[id(items), key] = items, positions
        positions = context.list_indexes[id(items), key][1]
        return sorted([*positions.get(wanted, ()), *positions.get(None, ())])

    return candidates
