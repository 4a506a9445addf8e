"""Makes a formula as short as a person would: each part is judged in the light of those beside it."""

import functools
from collections.abc import Sequence

from kubegraft.convert import logic
from kubegraft.convert.locations import ENTRIES, Copy, paths_in
from kubegraft.convert.logic import AllOf, AnyOf, Check, Formula, Some, all_of, any_of, conjuncts, negation

_PASSES = 6


def simplified(formula: Formula) -> Formula:
    for _ in range(_PASSES):
        earlier, formula = formula, _given(formula, ())
        if formula == earlier:
            break
    return formula


def _given(formula: Formula, facts: Sequence[Formula]) -> Formula:
    if any(implies(fact, formula) for fact in facts):
        return logic.ALWAYS
    if any(implies(fact, negation(formula)) for fact in facts):
        return logic.NEVER
    match formula:
        case Some(each, Check((_, "key"), "In", keys)) if ENTRIES in each.items and not any(paths_in(keys)):
            found = any_of(*(Check((*each.items[:-1], str(key)), "Exists") for key in keys))
            return negation(found) if formula.inverted else found
        case Some(each, body, inverted):
            found = logic.some(each, _given(body, [fact for fact in facts if not logic.reads(fact, each)]))
            return negation(found) if inverted else found
        case AllOf():
            return negation(_given(negation(formula), facts)) if formula.parts else formula
        case AnyOf():
            parts = list(formula.parts)
            for number, part in enumerate(parts):
                others = (negation(other) for place, other in enumerate(parts) if place != number)
                parts[number] = _given(part, [*facts, *(each for o in others for each in conjuncts(o))])
            return _gathered(either.parts) if isinstance(either := any_of(*parts), AnyOf) else either
    return formula


def _gathered(parts: Sequence[Formula]) -> Formula:
    """Their `or`, with one loop for each list, and with what they all ask said once."""
    joined: dict[object, Formula] = {}
    for part in parts:
        if isinstance(part, Some) and not part.inverted:
            earlier = joined.get(part.element)
            body = any_of(earlier.body, part.body) if isinstance(earlier, Some) else part.body
            joined[part.element] = Some(part.element, body)
        else:
            joined[part] = part
    options = [conjuncts(part) for part in joined.values()]
    shared = [each for each in options[0] if all(each in o for o in options)] if len(options) > 1 else []
    return all_of(*shared, any_of(*(all_of(*(each for each in o if each not in shared)) for o in options)))


@functools.lru_cache(maxsize=65536)
def implies(first: Formula, second: Formula) -> bool:
    """False may also mean that it cannot tell."""
    if isinstance(first, AnyOf):
        return all(implies(part, second) for part in first.parts)
    if isinstance(second, AllOf):
        return all(implies(first, part) for part in second.parts)
    if isinstance(second, AnyOf) and any(implies(first, part) for part in second.parts):
        return True
    if isinstance(first, AllOf):
        return any(implies(part, second) for part in first.parts)
    if isinstance(second, AnyOf):
        return False
    return first == second or _directly(first, second) or _directly(negation(second), negation(first))


def _directly(first: Formula, second: Formula) -> bool:
    if isinstance(first, Some) and isinstance(second, Some):
        is_alike = first.element == second.element and not first.inverted and not second.inverted
        return is_alike and implies(first.body, second.body)
    if not isinstance(second, Check):
        return False
    if isinstance(first, Some):
        items = Check(first.element.items, "Exists")
        return not first.inverted and (_directly(items, second) or _needs_operand(first.body, second))
    if not isinstance(first, Check) or first.accepts(None):
        return False
    if second.operator == "Exists" and not second.inverted:
        return first.path[: len(second.path)] == second.path or _needs_operand(first, second)
    if first.path != second.path or first.is_computed or second.is_computed:
        return False
    if first.operator == "In":
        return all(map(second.accepts, first.values))
    if second.operator == "NotIn":
        return not any(map(first.accepts, second.values))
    if first.operator == second.operator == "Gt" and not second.inverted:
        return first.values == second.values or second.accepts(first.values[0])
    is_text = second.operator == "Matches" and not first.accepts("")
    return is_text and second.values in ((".+",), ("(?s).+",))


def _needs_operand(formula: Formula, exists: Check) -> bool:
    """Nothing equals a copy of what is absent."""
    match formula, exists:
        case Check(_, "In", (Copy(path, None),), False), Check(wanted, "Exists", _, False):
            return path[: len(wanted)] == wanted
    return False
