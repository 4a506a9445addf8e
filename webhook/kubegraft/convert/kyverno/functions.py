"""The JMESPath functions that a condition or a `$replace` can say."""

import json
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing, terms
from kubegraft.convert.kyverno.terms import Branch, Constant, Fallback, Field, Replaced, Term, Text, Truth
from kubegraft.convert.locations import ENTRIES, Element
from kubegraft.convert.logic import ALWAYS, Formula, all_of, quoted
from kubegraft.convert.shapes import Shapes
from kubegraft.core.jsonvalues import Json

#: Gives the term for a text in which characters for private use stand for inner variables.
Unmask: TypeAlias = Callable[[str], Term]

FIRST_MASK, LAST_MASK = 0xF0000, 0xFFFFD
MASK = re.compile(f"([{chr(FIRST_MASK)}-{chr(LAST_MASK)}])")

_GO_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))?", re.ASCII)


_KEEP_NULL = ("to_string", "not_null")


def needs_of(name: str, arguments: list[Term], shapes: Shapes) -> Formula:
    """A null where a function expects a value is an error."""
    return ALWAYS if name in _KEEP_NULL else all_of(*(comparing.is_there(each, shapes) for each in arguments))


def call(name: str, arguments: list[Term], shapes: Shapes) -> Term:
    match name, arguments:
        case "length", [subject]:
            return terms.Length(subject)
        case "keys" | "values", [subject]:
            return terms.Listed(tuple(_entries(subject, name[:-1], shapes)))
        case "sort" | "to_array", [subject] if comparing.is_list(subject, shapes):
            return subject  # no list that is made here is read by index
        case "not_null", [first, *others]:
            return Fallback(first, call(name, others, shapes), only_from_null=True) if others else first
        case "to_upper" | "to_lower", [subject]:
            return terms.Cased(subject, name == "to_upper")
        case "split", [subject, Constant(str(separator))] if separator:
            return terms.Split(subject, separator)
        case "to_string", [subject]:
            is_there = comparing.is_there(subject, shapes) == ALWAYS
            return Text((subject if is_there else Fallback(subject, Constant("null"), only_from_null=True),))
        case "regex_replace_all", [Constant(str(pattern)), subject, Constant(str(text))]:
            return Replaced(subject, pattern, _with_groups(text, pattern))
        case "regex_replace_all_literal", [Constant(str(pattern)), subject, Constant(str(text))]:
            return Replaced(subject, pattern, literally(text))
        case ("replace_all", [subject, Constant(str(old)), Constant(str(new))]) | (
            "replace",
            [subject, Constant(str(old)), Constant(str(new)), Constant(-1)],
        ):
            return Replaced(subject, quoted(old), literally(new))
        case "trim_prefix", [subject, Constant(str(prefix))]:
            return Replaced(subject, f"^{quoted(prefix)}", "")
        case "contains", [subject, sought] if comparing.is_list(subject, shapes):
            return Truth(comparing.for_some(subject, lambda it: comparing.same(it, sought, shapes), shapes))
        case "contains", [subject, Constant(str(part))]:
            return _matches(subject, f".*{quoted(part)}.*", shapes)
        case "starts_with", [subject, Constant(str(prefix))]:
            return _matches(subject, f"{quoted(prefix)}.*", shapes)
        case "ends_with", [subject, Constant(str(suffix))]:
            return _matches(subject, f".*{quoted(suffix)}", shapes)
        case "regex_match", [Constant(str(pattern)), subject]:
            return _matches(subject, _searching(pattern), shapes)
        case "pattern_match", [Constant(str(glob)), subject]:
            return Truth(comparing.satisfies(subject, "Like", [glob], shapes))
    raise Declined(f"this use of `{name}()` has no counterpart")


def literally(text: str) -> str:
    """Escapes text for the `with` of a `$replace`, where `$` names a group."""
    return text.replace("$", "$$")


def constant(value: Json) -> Constant:
    if MASK.search(json.dumps(value, ensure_ascii=False)):
        raise Declined("a list or a map in an expression cannot hold a variable")
    return Constant(value)


def _entries(term: Term, part: str, shapes: Shapes) -> Iterator[Branch]:
    for condition, each in comparing.cases(term, shapes):
        if isinstance(each, Field):
            entry = Element((*each.path, ENTRIES))
            is_plain = not isinstance(term, Fallback) or each == term.first  # an empty map has no entry
            yield Branch((entry,), ALWAYS if is_plain else condition, Field((entry, part)))
        elif each not in (Constant({}), Constant(None)):
            raise Declined(f"`{part}s()` is converted only for a map that is in the request")


def _matches(subject: Term, pattern: str, shapes: Shapes) -> Truth:
    return Truth(comparing.satisfies(subject, "Matches", [pattern], shapes))


def _searching(pattern: str) -> str:
    """Kyverno searches a text, and `Matches` goes from its start to its end."""
    bare = re.sub(r"\\.|\[[^\]]*\]", "x", pattern)
    has_dot = "." in bare
    while (flat := re.sub(r"\((?!\?\w+\))[^()]*\)", "x", bare)) != bare:
        bare = flat
    if "|" in bare or "(" in bare:
        return f".*(?-s:{pattern}).*"
    starts, ends = bare.startswith("^"), bare.endswith("$")
    inner = pattern[starts : len(pattern) - ends]
    if starts and ends:
        return f"(?-s){inner}" if has_dot else inner
    return ("" if starts else ".*") + (f"(?-s:{inner})" if has_dot else inner) + ("" if ends else ".*")


def _with_groups(text: str, pattern: str) -> str:
    """Go reads `$1x` as the group named `1x`, and puts nothing for a group that does not exist."""

    def reference(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name and not name.isdecimal() and f"<{name}>" not in pattern:
            raise Declined(f"the pattern has no group `{name}`")
        return "$$" if not name else match[0] if name.isdecimal() else f"${{{name}}}"

    return _GO_REFERENCE.sub(reference, text)
