"""Formulas: conditions joined by and, or, not and "for some item".

A rule's logic is built as a formula, whatever it was written in. `where.py` then turns it into conditions,
and `patterns.py` into a pattern. A `where` is only a list of conditions that must all hold, so a formula is
expanded into alternatives for it, each of which becomes a step, a policy or an `exclude` entry.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import ITEM, Copy, Element, Location, path_text, paths_in, spelt, written
from kubegraft.core.fieldpaths import EVERY, Segment
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.schemas import ANYTHING
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.conditions import NEGATIONS, Condition
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation.comparing import Bound
from kubegraft.policy.values import as_text

MAX_ALTERNATIVES = 16
#: Each with the bound of a pattern that it is on the inside of. A `where` has only Gt and Lt.
ORDERINGS = {"Gt": "$min", "Ge": "$min", "Lt": "$max", "Le": "$max"}

_OPPOSITES = NEGATIONS | {positive: negative for negative, positive in NEGATIONS.items()}
_NEED_A_VALUE = ("In", "Matches", "Gt", "Lt")
_SINGLE_LINE_FIELDS = frozenset({"labels", "name", "namespace", "image", "host", "username", "key"})


@dataclass(frozen=True)
class Check:
    """One condition of a `where`. An inverted one must not hold, which only an `exclude` can express."""

    path: Location
    operator: str
    values: tuple[Json, ...] = ()
    inverted: bool = False

    @property
    def is_computed(self) -> bool:
        return any(isinstance(value, Copy) for value in self.values)

    def accepts(self, value: Json) -> bool:
        """A computed operand may be anything, so it is taken to be whatever makes the check hold."""
        if self.is_computed:
            return value is not None or (self.operator in NEGATIONS) != self.inverted
        try:
            if self.operator not in ORDERINGS:
                return Condition(Path("object"), self.operator, self.values).accepts(value) != self.inverted
            margin = Bound(ORDERINGS[self.operator], self.values[0], Slot(ANYTHING)).margin(value)
        except InvalidValue as error:
            raise Declined(f"a condition on `{spelt(self.path)}`: {error}") from None
        holds = margin is not None and (margin >= 0 if self.operator in ("Ge", "Le") else margin > 0)
        return holds != self.inverted

    def written(self) -> JsonObject:
        condition = {"path": path_text(self.path), "operator": self.operator}
        if self.inverted:
            raise Declined(f"a `where` cannot say that `{' '.join(condition.values())}` does not hold")
        return condition | ({"values": list(map(written, self.values))} if self.values else {})


@dataclass(frozen=True)
class Some:
    """The list has an item for which the body holds. If inverted, it has none."""

    element: Element
    body: "Formula"
    inverted: bool = False


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Formula", ...]


Formula: TypeAlias = Check | Some | AllOf | AnyOf
ALWAYS = AllOf(())
NEVER = AnyOf(())


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, AllOf) else (formula,)


def all_of(*formulas: Formula) -> Formula:
    parts = dict.fromkeys(part for formula in formulas for part in conjuncts(formula))
    if NEVER in parts:
        return NEVER
    checks = (part for part in parts if isinstance(part, Check) and not part.inverted)
    implied = {Check(check.path, "Exists") for check in checks if check.operator in _NEED_A_VALUE}
    needed = [part for part in parts if part not in implied]
    return needed[0] if len(needed) == 1 else AllOf(tuple(needed))


def any_of(*formulas: Formula) -> Formula:
    parts: dict[object, Formula] = {}
    for formula in formulas:
        for part in formula.parts if isinstance(formula, AnyOf) else (formula,):
            if isinstance(part, Check) and part.operator in ("In", "Matches") and not part.inverted:
                earlier = parts.get(key := (part.path, part.operator))
                values = earlier.values if isinstance(earlier, Check) else ()
                parts[key] = replace(part, values=(*values, *(v for v in part.values if v not in values)))
            else:
                parts[part] = part
    if ALWAYS in parts:
        return ALWAYS
    return next(iter(parts.values())) if len(parts) == 1 else AnyOf(tuple(parts.values()))


def negation(formula: Formula) -> Formula:
    if isinstance(formula, AllOf | AnyOf):
        return (any_of if isinstance(formula, AllOf) else all_of)(*map(negation, formula.parts))
    if isinstance(formula, Check) and formula.operator in _OPPOSITES and EVERY not in formula.path:
        return replace(formula, operator=_OPPOSITES[formula.operator])
    return replace(formula, inverted=not formula.inverted)


def some(element: Element, body: Formula) -> Formula:
    """What does not depend on the item is moved out."""
    if isinstance(body, AnyOf) and not all(reads(part, element) for part in body.parts):
        own = any_of(*(part for part in body.parts if reads(part, element)))
        others = (some(element, part) for part in body.parts if not reads(part, element))
        return any_of(some(element, own), *others)
    if body == NEVER:
        return NEVER
    own = all_of(*(part for part in conjuncts(body) if reads(part, element)))
    is_given = own == ALWAYS and element.items[-1] == "containers"
    others = (part for part in conjuncts(body) if not reads(part, element))
    return all_of(*others, ALWAYS if is_given else Some(element, own))


def reads(part: object, root: Segment) -> bool:
    return any(path[0] == root for path in paths_in(part))


def truth(holds: bool) -> Formula:
    return ALWAYS if holds else NEVER


def checks_in(formula: Formula) -> Iterator[Check]:
    if isinstance(formula, Check):
        yield formula
    else:
        for part in [formula.body] if isinstance(formula, Some) else formula.parts:
            yield from checks_in(part)


def rewritten(formula: Formula, rewrite: Callable[[Check], Formula]) -> Formula:
    """A loop is shown as the check that its list exists, and ends if that becomes NEVER."""
    if isinstance(formula, Check):
        return rewrite(formula)
    if isinstance(formula, Some):
        is_absent = rewrite(Check(formula.element.items, "Exists")) == NEVER
        found = NEVER if is_absent else some(formula.element, rewritten(formula.body, rewrite))
        return negation(found) if formula.inverted else found
    parts = (rewritten(part, rewrite) for part in formula.parts)
    return all_of(*parts) if isinstance(formula, AllOf) else any_of(*parts)


def given(formula: Formula, path: Location, value: Json) -> Formula:
    """For a request that has this value there."""
    return rewritten(formula, lambda c: c if c.path != path or c.is_computed else truth(c.accepts(value)))


def alternatives(formula: Formula) -> list[list[Check]]:
    """The formula holds if all the checks of one of these lists do."""
    if isinstance(formula, Check):
        return [[formula]]
    assert not isinstance(formula, Some)  # `where.as_conditions` leaves none
    options = [alternatives(part) for part in formula.parts]
    is_choice = isinstance(formula, AnyOf)
    if (sum if is_choice else math.prod)(map(len, options)) > MAX_ALTERNATIVES:
        raise Declined(f"its conditions spell out more than {MAX_ALTERNATIVES} alternatives")
    if is_choice:
        return [checks for option in options for checks in option]
    combinations = (dict.fromkeys(itertools.chain(*choice)) for choice in itertools.product(*options))
    return [list(checks) for checks in combinations if not any(negation(each) in checks for each in checks)]


def for_some_item(items: Location, formula: Formula, root: Segment = ITEM[0]) -> Formula:
    """Turns conditions on one item, which `root` names, into conditions on the list."""
    options = []
    for checks in alternatives(formula):
        own = [check for check in checks if reads(check, root)] or [Check((root,), "Exists")]
        if len(own) > 1 or own[0].inverted or reads(own[0].values, root):
            raise Declined(f"a `where` cannot ask several things of one item of `{spelt(items)}`")
        lifted = replace(own[0], path=(*items, EVERY, *own[0].path[1:]))
        is_given = lifted == Check((*items, EVERY), "Exists") and items[-1] == "containers"
        others = (check for check in checks if not reads(check, root))
        options.append(all_of(ALWAYS if is_given else lifted, *others))
    return any_of(*options)


def quoted(text: str) -> str:
    """A pattern for just this text. `re.escape` would also escape dashes and spaces, which reads badly."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def has_wildcard(value: Json) -> bool:
    return isinstance(value, str) and ("*" in value or "?" in value)


def matching(path: Location, *patterns: str) -> Check:
    """`(?s)` lets a dot match a line break. It is left out where there is no dot, or no break."""
    is_one_line = str(path[-1]).endswith("Name") or not _SINGLE_LINE_FIELDS.isdisjoint(path[-2:])
    flag = "" if is_one_line and "annotations" not in path[-2:] else "(?s)"

    def flagged(pattern: str) -> str:
        if pattern.startswith("(?-s)"):
            return pattern.removeprefix("(?-s)")
        return flag + pattern if "." in re.sub(r"\\.|\[[^\]]*\]", "", pattern) else pattern

    return Check(path, "Matches", tuple(map(flagged, patterns)))


def like(path: Location, globs: Iterable[Json]) -> Formula:
    """The value is one of these, in which `*` is any text and `?` any character."""
    values = list(globs)
    if "*" in values:
        return Check(path, "Exists")
    if any(map(has_wildcard, values)):
        return matching(path, *(as_pattern(str(as_text(each))) for each in values))
    return Check(path, "In", tuple(values)) if values else NEVER


def as_pattern(glob: str, character: str = ".") -> str:
    wildcards = {"?*": f"{character}+", "*?": f"{character}+", "*": f"{character}*", "?": character}
    return "".join(wildcards.get(part) or quoted(part) for part in re.split(r"(\?\*|\*\??|\?)", glob))
