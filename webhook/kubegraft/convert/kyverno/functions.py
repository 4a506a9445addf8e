"""The JMESPath functions that a condition or a `$replace` can say."""

import json
import re
from collections.abc import Callable
from typing import TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing
from kubegraft.convert.kyverno.terms import Constant, Field, Keys, Length, Replaced, Term, Text, Truth
from kubegraft.convert.logic import Check, like, matching, quoted
from kubegraft.convert.shapes import Shapes
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json

#: Gives the term for a text in which characters for private use stand for inner variables.
Unmask: TypeAlias = Callable[[str], Term]

FIRST_MASK, LAST_MASK = 0xF0000, 0xFFFFD
MASK = re.compile(f"([{chr(FIRST_MASK)}-{chr(LAST_MASK)}])")

_GO_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))?", re.ASCII)


def call(name: str, arguments: list[Term], shapes: Shapes) -> Term:
    match name, arguments:
        case "length", [subject]:
            return Length(subject)
        case "keys", [Field(path)] if EVERY not in path:
            return Keys(path)
        case "to_string", [subject]:
            return Text((subject,))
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
        case "contains", [subject, Constant(str(part))] if comparing.is_list(subject, shapes):
            return Truth(comparing.satisfies(subject, lambda path: Check(path, "In", (part,)), shapes))
        case "contains", [subject, Constant(str(part))] if comparing.type_of(subject, shapes) == "string":
            return _matches(subject, f".*{quoted(part)}.*", shapes)
        case "starts_with", [subject, Constant(str(prefix))]:
            return _matches(subject, f"{quoted(prefix)}.*", shapes)
        case "ends_with", [subject, Constant(str(suffix))]:
            return _matches(subject, f".*{quoted(suffix)}", shapes)
        case "regex_match", [Constant(str(pattern)), subject]:
            return _matches(subject, f".*(?-s:{pattern}).*", shapes)
        case "pattern_match", [Constant(str(glob)), subject]:
            return Truth(comparing.satisfies(subject, lambda path: like(path, [glob]), shapes))
    raise Declined(f"this use of `{name}()` has no counterpart")


def literally(text: str) -> str:
    """Escapes text for the `with` of a `$replace`, where `$` names a group."""
    return text.replace("$", "$$")


def constant(value: Json) -> Constant:
    if MASK.search(json.dumps(value, ensure_ascii=False)):
        raise Declined("a list or a map in an expression cannot hold a variable")
    return Constant(value)


def only_constants(unmask: Unmask) -> Unmask:
    def unmask_constant(text: str) -> Term:
        if not isinstance(term := unmask(text), Constant):
            raise Declined("a filter compares a field only with a constant")
        return term

    return unmask_constant


def _matches(subject: Term, pattern: str, shapes: Shapes) -> Truth:
    return Truth(comparing.satisfies(subject, lambda path: matching(path, pattern), shapes))


def _with_groups(text: str, pattern: str) -> str:
    """Go reads `$1x` as the group named `1x`, and puts nothing for a group that does not exist."""

    def reference(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name and not name.isdecimal() and f"<{name}>" not in pattern:
            raise Declined(f"the pattern has no group `{name}`")
        return "$$" if not name else match[0] if name.isdecimal() else f"${{{name}}}"

    return _GO_REFERENCE.sub(reference, text)
