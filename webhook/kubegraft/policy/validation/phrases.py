"""What a pattern expects, in words. They come from the policy alone, so they hold no value from an object."""

from collections.abc import Sequence
from typing import Final

from kubegraft.core.fieldpaths import FieldPath, spell_field
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import printable
from kubegraft.policy.values import as_text

MOST_LISTED: Final = 10

# Each verb after "must", and then as a fact and as its denial.
_VERBS = {
    "be": ("is", "is not"),
    "equal": ("equals", "does not equal"),
    "match": ("matches", "does not match"),
}


def listed(words: Sequence[str], separator: str = ", ") -> str:
    if (more := len(words) - MOST_LISTED) <= 0:
        return separator.join(words)
    last = "; and" if separator == "; " else " and"
    return f"{separator.join(words[:MOST_LISTED])}{last} {more} more"


def must(pattern: patterns.Leaf, wanted: bool, *, is_set: bool) -> str:
    verb, rest = _predicate(pattern)
    if wanted and not is_set and isinstance(pattern, patterns.Range):
        return f"must be set, and {rest}"
    return f"must {verb} {rest}" if wanted else f"must not {verb} {rest}"


def include(item: Pattern, *, fitting: bool) -> str:
    """For a list, after "must" or "must not"."""
    if fitting and isinstance(item, patterns.Equal):
        return f"include {_value(item.operand)}"
    if fitting and isinstance(item, patterns.OneOf):
        return f"include {_predicate(item)[1]}"
    return f"have an item where {_statement(item, (), fitting)}"


def _statement(pattern: Pattern, path: FieldPath, holds: bool, subject: str = "") -> str:
    subject = subject or spell_field(path) or "it"
    both, either = (" and ", " or ") if holds else (" or ", " and ")
    have = "has" if holds else "does not have"
    match pattern:
        case patterns.Leaf():
            verb, rest = _predicate(pattern)
            return f"{subject} {_VERBS[verb][not holds]} {rest}"
        case patterns.Not(inner=inner):
            return _statement(inner, path, not holds, subject)
        case patterns.Fields(members=members) if members:
            return both.join(_statement(each, (*path, key), holds) for key, each in members.items())
        case patterns.AllOf(parts=parts):
            return both.join(_statement(each, path, holds, subject) for each in parts)
        case patterns.AnyOf(parts=parts):
            return f"({either.join(_statement(each, path, holds, subject) for each in parts)})"
        case patterns.IfSet(inner=inner):
            return f"({subject} is {'not ' * holds}set{either}{_statement(inner, path, holds, subject)})"
        case patterns.Count(inner=inner):
            return _statement(inner, path, holds, f"the size of {subject}")
        case patterns.Entries(inner=inner):
            return _statement(inner, path, holds, subject)
        case patterns.Every(inner=inner):
            return f"{subject} has {'no' if holds else 'an'} item where {_statement(inner, (), False)}"
        case patterns.Items(parts=parts) if parts:
            items = (include(each, fitting=True).partition(" ")[2] for each in parts)
            return both.join(f"{subject} {have} {each}" for each in items)
    return f"{subject} is {'anything' if holds else 'nothing'}"


def _predicate(pattern: patterns.Leaf) -> tuple[str, str]:
    operand = pattern.operand
    match pattern:
        case patterns.Equal():
            return "be" if patterns.is_literal(operand) else "equal", _value(operand)
        case patterns.Range():
            sides = {"$min": "at least", "$max": "at most"}
            return "be", " and ".join(
                f"{sides[key]} {_value(operand[key])}" for key in sides if key in operand
            )
        case patterns.Exists():
            return "be", "set" if operand is True else f"set exactly if {operand}"
        case patterns.Matches():
            return "match", "one of " * (len(operand) > 1) + listed([*map(_value, operand)])
        case patterns.OneOf():
            is_single = len(operand) == 1 and patterns.is_literal(operand)
            return "be", "one of " * (not is_single) + listed([*map(_value, operand)])
    raise TypeError(pattern)


def _value(value: Json) -> str:
    if type(value) is dict:
        return "{" + listed([f"{key}: {_value(member)}" for key, member in value.items()]) + "}"
    if type(value) is list:
        return f"[{listed([*map(_value, value)])}]"
    text = as_text(value)
    return printable(str(value) if text is None else text) or '""'
