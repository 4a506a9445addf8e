"""Turns the formula for "this is refused" into the rules of a ValidationPolicy.

Most formulas can be written in several ways: with `each` or without, with `require` or `forbid`, and with
more or less in `where`. All are tried, and the one that reads best is kept. A formula that no one rule can
say is split at an `or`.
"""

from collections.abc import Iterator
from contextlib import suppress

from kubegraft.convert import locations, logic, patterns
from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import COUNT, ITEM, OBJECT, Element, Key, Location, path_text, rerooted
from kubegraft.convert.logic import MAX_ALTERNATIVES, Formula, Some, all_of, conjuncts, negation, reads, some
from kubegraft.convert.patterns import awkwardness, explicit, pattern_for, places, unambiguous
from kubegraft.convert.shapes import Shapes, absolute
from kubegraft.convert.simplifying import simplified
from kubegraft.convert.where import as_conditions
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS
from kubegraft.policy.expressions.conditions import NEGATIONS


def rules_refusing(formula: Formula, shapes: Shapes, budget: int = 2 * MAX_ALTERNATIVES) -> list[JsonObject]:
    if (formula := simplified(formula)) == logic.NEVER:
        return []
    reasons: list[Declined] = []
    best = min(_candidates(formula, shapes, reasons), key=_cost, default=None)
    if best and not _is_awkward(best):
        return [best]
    options = [[best]] if best else []
    if len(parts := _split(_with_containers(formula, shapes))) > 1:
        try:
            if (budget := budget // len(parts)) < 1:
                raise Declined("its conditions spell out too many alternatives")
            options.append([rule for part in parts for rule in rules_refusing(part, shapes, budget)])
        except Declined as reason:
            reasons.append(reason)
    if not options:
        raise reasons[-1]
    return min(options, key=lambda rules: sum(_cost(rule) + 50 for rule in rules))


def where_for(formula: Formula, shapes: Shapes) -> JsonObject:
    """The `where` field of one rule, or nothing."""
    options = logic.alternatives(as_conditions(formula, shapes))
    if len(options) != 1:
        raise Declined("it has an `or` across several lists or objects, which a `where` cannot say")
    return {"where": [check.written() for check in options[0]]} if options[0] else {}


def _candidates(formula: Formula, shapes: Shapes, reasons: list[Declined]) -> Iterator[JsonObject]:
    for variant in dict.fromkeys([_with_containers(formula, shapes), formula]):
        for each, body in _loops(variant):
            inner = shapes.within(each) if each else shapes
            for subject, tested in _subjects(body):
                rest = all_of(*(part for part in conjuncts(body) if part not in conjuncts(tested)))
                try:
                    frame: JsonObject = {"each": path_text(each)} if each else {}
                    frame |= where_for(rest, inner)
                    frame |= {} if subject == (ITEM if each else OBJECT) else {"at": path_text(subject)}
                    if tested == logic.ALWAYS:
                        yield frame | {"forbid": {"$exists": True} if "at" in frame else {}}
                        continue
                    with suppress(Declined):
                        yield frame | {
                            "require": explicit(
                                pattern_for(negation(tested), subject, inner), str(subject[-1])
                            )
                        }
                    yield frame | {"forbid": unambiguous(pattern_for(tested, subject, inner))}
                except Declined as reason:
                    reasons.append(reason)


def _cost(rule: JsonObject) -> int:
    pattern = rule.get("require", rule.get("forbid"))
    is_blunt = pattern in ({}, {"$exists": True}) and rule.get("at", "object") == "object"  # names no field
    negative = sum(each["operator"] in NEGATIONS for each in rule.get("where", ()))
    frame = len(str(rule.get("where", ""))) * 2 // 3 + negative * (150 if "forbid" in rule else 40)
    frame += len(rule.get("at", "")) + 20 * ("at" in rule) + 150 * is_blunt + 12 * ("forbid" in rule)
    # With `each`, a refusal names the item.
    frame += -30 + 70 * rule["each"].count("[*]") if "each" in rule else 0
    frame += 60 * ("each" in rule and ("at" in rule or rule["each"].startswith("lookups")))
    return awkwardness(pattern, negated="forbid" in rule) + frame + 25 * str(pattern).count("Of'")


def _is_awkward(rule: JsonObject) -> bool:
    """Whether several rules might read better: it has a double negative, or repeats itself."""
    return _cost(rule) - len(str(rule)) > patterns.DOUBLE_NEGATIVE // 2 or "'initContainers'" in str(rule)


def _loops(formula: Formula, outer: Element | None = None) -> Iterator[tuple[Location, Formula]]:
    """Each list that `each` could name, with the formula about its `item`. The first names none."""
    if outer is None:
        yield (), formula
    for element, body in _unwrapped(formula):
        about_item = rerooted(body, element, ITEM)
        if outer is None or (element.items[0] == outer and not reads(about_item, outer)):
            yield absolute(element.items, ()), about_item
            yield from _loops(body, element)


def _unwrapped(formula: Formula) -> Iterator[tuple[Element, Formula]]:
    """Each loop that could be the outermost, with the formula that is left for one of its items."""
    for loop in conjuncts(formula):
        if isinstance(loop, Some) and not loop.inverted:
            others = [part for part in conjuncts(formula) if part != loop]
            if loop.element.items[-1] != locations.ENTRIES:
                yield loop.element, all_of(*others, loop.body)
            for inner, body in _unwrapped(loop.body):
                if not isinstance(inner.items[0], Element) and inner != loop.element:
                    yield inner, all_of(*others, some(loop.element, body))


def _subjects(formula: Formula) -> Iterator[tuple[Location, Formula]]:
    """What the pattern could be tested on, each with the part of the formula that the pattern would say."""
    parts = conjuncts(formula)
    homes = {part: {_home(place) for place in places(part)} for part in parts}
    for home in dict.fromkeys(home for part in parts for home in sorted(homes[part], key=str)):
        own = [part for part in parts if homes[part] == {home}]
        for tested in dict.fromkeys([all_of(*own), *own] if own else []):
            yield home, tested
    yield (ITEM if reads(formula, ITEM[0]) else OBJECT), logic.ALWAYS


def _home(place: Location) -> Location:
    """The shortest start of the path from which a pattern can reach its end."""
    if EVERY in place and place[-1] == COUNT:
        return place[:-1]
    steps = [n for n, part in enumerate(place) if isinstance(part, Key) or not isinstance(part, str)]
    return place[: max([int(place[0] == "lookups"), *steps]) + 1]


def _split(formula: Formula) -> list[Formula]:
    """Formulas of which one holds exactly if this one does."""
    if isinstance(formula, logic.AnyOf):
        return list(formula.parts)
    if isinstance(formula, Some) and not formula.inverted:
        return [some(formula.element, part) for part in _split(formula.body)]
    for part in formula.parts if isinstance(formula, logic.AllOf) else ():
        if len(options := _split(part)) > 1:
            return [all_of(*(option if p == part else p for p in conjuncts(formula))) for option in options]
    return [formula]


def _with_containers(formula: Formula, shapes: Shapes) -> Formula:
    """The same loop over a Pod's three lists of containers is one loop over `containers`."""
    if isinstance(formula, logic.Check):
        return formula
    if isinstance(formula, Some):
        return Some(formula.element, _with_containers(formula.body, shapes), formula.inverted)
    if isinstance(formula, logic.AllOf):
        return negation(_with_containers(negation(formula), shapes)) if formula.parts else formula
    parts = [_with_containers(part, shapes) for part in formula.parts]
    alike: dict[tuple[Location, Some], list[Formula]] = {}
    for part in parts:
        if isinstance(part, Some) and not part.inverted and part.element.items[-1] in CONTAINER_LISTS:
            container = Element(("containers",), part.element.mark)
            merged = Some(container, rerooted(part.body, part.element, (container,)))
            alike.setdefault((part.element.items[:-1], merged), []).append(part)
    for (owner, merged), loops in alike.items():
        is_own = owner[:1] == OBJECT and owner[1:] in POD_SPECS and shapes.at(owner).definition == "PodSpec"
        if is_own and len(loops) == len(CONTAINER_LISTS):
            parts = [merged if part in loops else part for part in parts]
    return logic.any_of(*parts)
