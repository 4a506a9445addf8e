"""Formulas: conditions joined by and, or and not.

A `where` is only a list of conditions that must all hold. So a rule's logic is built and simplified as a
formula, and then expanded into alternatives, each of which becomes a step, a policy or an `exclude` entry.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.core.fieldpaths import EVERY, Segment, spell
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.conditions import NEGATIONS, Condition
from kubegraft.policy.expressions.paths import Path

#: A path, with its root as the first segment.
Location: TypeAlias = tuple[Segment, ...]

OBJECT: Location = ("object",)
ITEM: Location = ("item",)
MAX_ALTERNATIVES = 16

_OPPOSITES = NEGATIONS | {positive: negative for negative, positive in NEGATIONS.items()}
_NEED_A_VALUE = ("In", "Matches", "Gt", "Lt")
_SINGLE_LINE_FIELDS = frozenset({"labels", "name", "namespace", "image", "host", "username"})


@dataclass(frozen=True)
class Check:
    """One condition of a `where`. An inverted one must not hold, which only an `exclude` can express."""

    path: Location
    operator: str
    values: tuple[Json, ...] = ()
    inverted: bool = False

    def accepts(self, value: Json) -> bool:
        try:
            return Condition(Path("object"), self.operator, self.values).accepts(value) != self.inverted
        except InvalidValue as error:
            raise Declined(f"a condition on `{spelt(self.path)}`: {error}") from None

    def written(self) -> JsonObject:
        condition = {"path": spelt(self.path), "operator": self.operator}
        if self.inverted:
            raise Declined(f"a `where` cannot say that `{' '.join(condition.values())}` does not hold")
        return condition | ({"values": list(self.values)} if self.values else {})


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Formula", ...]


Formula: TypeAlias = Check | AllOf | AnyOf
ALWAYS = AllOf(())
NEVER = AnyOf(())


def spelt(path: Location) -> str:
    return spell(str(path[0]), path[1:])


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
    if not isinstance(formula, Check):
        return (any_of if isinstance(formula, AllOf) else all_of)(*map(negation, formula.parts))
    if formula.operator in _OPPOSITES and EVERY not in formula.path:
        return replace(formula, operator=_OPPOSITES[formula.operator])
    return replace(formula, inverted=not formula.inverted)


def truth(holds: bool) -> Formula:
    return ALWAYS if holds else NEVER


def checks_in(formula: Formula) -> Iterator[Check]:
    if isinstance(formula, Check):
        yield formula
    else:
        for part in formula.parts:
            yield from checks_in(part)


def reads_item(formula: Formula) -> bool:
    return any(check.path[:1] == ITEM for check in checks_in(formula))


def rewritten(formula: Formula, rewrite: Callable[[Check], Formula]) -> Formula:
    if isinstance(formula, Check):
        return rewrite(formula)
    parts = (rewritten(part, rewrite) for part in formula.parts)
    return all_of(*parts) if isinstance(formula, AllOf) else any_of(*parts)


def alternatives(formula: Formula) -> list[list[Check]]:
    """The formula holds if all the checks of one of these lists do."""
    if isinstance(formula, Check):
        return [[formula]]
    options = [alternatives(part) for part in formula.parts]
    is_choice = isinstance(formula, AnyOf)
    if (sum if is_choice else math.prod)(map(len, options)) > MAX_ALTERNATIVES:
        raise Declined(f"its conditions spell out more than {MAX_ALTERNATIVES} alternatives")
    if is_choice:
        return [checks for option in options for checks in option]
    combinations = (dict.fromkeys(itertools.chain(*choice)) for choice in itertools.product(*options))
    return [list(checks) for checks in combinations if not any(negation(each) in checks for each in checks)]


def for_some_item(items: Location, formula: Formula) -> Formula:
    """Turns a formula about `item` into one about the list."""
    options = []
    for checks in alternatives(formula):
        own = [check for check in checks if reads_item(check)] or [Check(ITEM, "Exists")]
        if len(own) > 1 or own[0].inverted:
            raise Declined(f"a `where` cannot ask several things of one item of `{spelt(items)}`")
        lifted = replace(own[0], path=(*items, EVERY, *own[0].path[1:]))
        is_given = lifted == Check((*items, EVERY), "Exists") and items[-1] == "containers"
        others = (check for check in checks if not reads_item(check))
        options.append(all_of(ALWAYS if is_given else lifted, *others))
    return any_of(*options)


def quoted(text: str) -> str:
    """A pattern for just this text. `re.escape` would also escape dashes and spaces, which reads badly."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def has_wildcard(value: Json) -> bool:
    return isinstance(value, str) and ("*" in value or "?" in value)


def matching(path: Location, *patterns: str) -> Check:
    flag = "(?s)" if _SINGLE_LINE_FIELDS.isdisjoint(path[-2:]) else ""
    return Check(path, "Matches", tuple(flag + pattern for pattern in patterns))


def like(path: Location, globs: Iterable[Json]) -> Formula:
    """The value is one of these, in which `*` is any text and `?` any character."""
    return any_of(
        *(
            matching(path, _as_pattern(glob)) if has_wildcard(glob) else Check(path, "In", (glob,))
            for glob in globs
        )
    )


def _as_pattern(glob: str) -> str:
    wildcards = {"?*": ".+", "*": ".*", "?": "."}
    return "".join(wildcards.get(part) or quoted(part) for part in re.split(r"(\?\*|\*|\?)", glob))
