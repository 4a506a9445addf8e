"""Answers a rule about a look-up's list from an index, and not by a walk over every object.

In a uniqueness rule, only an object that has the host in question can make a difference. This works out from
the pattern which values an object needs for that, so that the rule can be judged on those objects alone.
"""

from typing import TypeAlias

from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment
from kubegraft.policy.expressions.computed import computed_in
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import evaluate, is_indexable
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.values import texts_in

#: In one of these fields, a value must have what that leaf asks for. None if there is no such condition.
_Needs: TypeAlias = list[tuple[FieldPath, patterns.Leaf]] | None


class Narrowing:
    """For a path through a look-up's list. Made at load, since it asks for the indexes."""

    def __init__(self, path: Path, needs: list[tuple[FieldPath, patterns.Leaf]]) -> None:
        assert path.looked_up
        self.path = path
        self._needs = [(path.looked_up.index((*path.segments[2:], *field)), leaf) for field, leaf in needs]

    def narrowed(self, context: RuleContext) -> Path:
        """The path, but for objects that cannot matter."""
        having = []
        for field, leaf in self._needs:
            try:
                found = evaluate(leaf, context)
            except StepFailed:
                return self.path  # it fails the rule only if there is an object to compare with
            values = found if isinstance(leaf, patterns.OneOf) else [found]
            if not all(each is None or is_indexable(each) for each in values):
                return self.path
            having.append((field, tuple(texts_in(values))))
        return self.path.narrowed(tuple(having))


def for_subject(at: Path, pattern: Pattern, item: Slot) -> Narrowing | None:
    """For `at`, where the pattern is about all that the path finds."""
    needs = _to_matter(pattern, item) if at.is_through_list else None
    return Narrowing(at, needs) if needs else None


def for_each(each: Path, pattern: Pattern, item: Slot, *, wanted: bool) -> Narrowing | None:
    """For `each`, where the pattern is about one item."""
    paths = (path for operand in computed_in(patterns.operands(pattern)) for path in operand.paths)
    if not each.is_through_list or any(path.root == "item" for path in paths):
        return None
    return Narrowing(each, needs) if (needs := _to_give(not wanted, pattern, item)) else None


def compares_whole(pattern: Pattern) -> bool:
    """Whether it compares its subject, as a whole, with a value."""
    if isinstance(pattern, patterns.Not | patterns.IfSet | patterns.AnyOf | patterns.AllOf):
        return any(map(compares_whole, patterns.children(pattern)))
    return isinstance(pattern, patterns.Equal | patterns.OneOf)


def _to_matter(pattern: Pattern, item: Slot) -> _Needs:
    """What an item needs, for a list to fit differently with it than without it."""
    match pattern:
        case patterns.Items(parts=parts):
            return _either([_to_give(True, each, item) for each in parts])
        case patterns.Every(inner=inner):
            return _to_give(False, inner, item)
        case patterns.Not() | patterns.AnyOf() | patterns.AllOf():
            return _either([_to_matter(each, item) for each in patterns.children(pattern)])
    return None


def _to_give(fits: bool, pattern: Pattern, slot: Slot) -> _Needs:
    """What a value needs in order to fit, or in order not to. Without a schema, its shape alone may not."""
    match pattern:
        case patterns.Equal() | patterns.OneOf() if fits and slot.schema.type != "quantity":
            return [((), pattern)]
        case patterns.Not(inner=inner):
            return _to_give(not fits, inner, slot)
        case patterns.IfSet(inner=inner) if not fits:
            return _to_give(False, inner, slot)
        case patterns.Fields(members=members) if fits or slot.schema.type == "object":
            parts = [_under(key, _to_give(fits, each, slot.child(key))) for key, each in members.items()]
            return _best(parts) if fits else _either(parts)
        case patterns.Items(parts=items) if fits:
            return _under(EVERY, _best([_to_give(True, each, slot.item) for each in items]))
        case patterns.Every(inner=inner) if not fits and slot.schema.type == "array":
            return _under(EVERY, _to_give(False, inner, slot.item))
        case patterns.AllOf() | patterns.AnyOf():
            parts = [_to_give(fits, each, slot) for each in pattern.parts]
            return _best(parts) if fits == isinstance(pattern, patterns.AllOf) else _either(parts)
    return None


def _under(segment: Segment, needs: _Needs) -> _Needs:
    return needs and [((segment, *field), leaf) for field, leaf in needs]


def _either(choices: list[_Needs]) -> _Needs:
    return [need for needs in choices for need in needs or ()] if all(choices) else None


def _best(choices: list[_Needs]) -> _Needs:
    """All are needed, so any will do. A computed value is likely the rarest, above all the item's."""

    def rarity(needs: list[tuple[FieldPath, patterns.Leaf]]) -> tuple[bool, bool]:
        operands = [leaf.operand for _, leaf in needs]
        reads_item = any(path.root == "item" for each in computed_in(operands) for path in each.paths)
        return not any(map(patterns.is_literal, operands)), reads_item

    return max(filter(None, choices), key=rarity, default=None)
