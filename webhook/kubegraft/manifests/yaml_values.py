"""Builds JSON values from libyaml's events.

PyYAML's composer recurses in C, where deep nesting crashes the interpreter, and its constructor is slow.
"""

import copy
import re
from typing import Any

from yaml import CBaseLoader, MarkedYAMLError
from yaml.events import (
    AliasEvent,
    MappingEndEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)
from yaml.reader import ReaderError

from kubegraft.core import deadline
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import MAX_DEPTH, TOO_DEEP, Json, JsonObject, too_deep
from kubegraft.manifests import scalars
from kubegraft.manifests.scalars import Scalar, Unreadable

# Aliases may double a file, and add this many characters more.
_ALIAS_ALLOWANCE = 2**20

# Advice on a syntax error: the first whose pattern matches its line, or the line above.
_REMEDIES = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"\{\{", "render the template first, or quote the text"),
    (r"^```", "remove the Markdown fence"),
    ("\N{NO-BREAK SPACE}", "replace the non-breaking spaces, which come from a web page"),
    ("", "check the indentation and the quotes"),
)


class YamlReader:
    """Reads the documents of one file, which share an allowance for aliases."""

    def __init__(self, source: str, size: int) -> None:
        self._source = source
        self._alias_limit = _ALIAS_ALLOWANCE + size
        self._aliased = 0
        # Manifests repeat a small vocabulary, so each plain scalar is resolved once.
        self._plain_values: dict[str, Scalar] = {}
        self._plain_keys: dict[str, str] = {}

    def read(self, text: str, first_line: int) -> Json:
        """The first document in `text`, or None if there is none."""
        self._next: Any = CBaseLoader(text).get_event
        self._anchors: dict[str, tuple[Json, int] | None] = {}
        self._event: Any  # the latest to start a value or a key
        try:
            return self._document()
        except Unreadable as error:
            message, line = str(error), self._event.start_mark.line
        except MarkedYAMLError as error:
            message, line = _explain(error, text, first_line)
        except ReaderError as error:
            message = "holds a control character, so it is not YAML; save the file as UTF-8 text"
            line = text.encode().count(b"\n", 0, error.position)
        raise InputError(Problem(message, self._source, first_line + line))

    def _document(self) -> Json:
        deadline.check()  # the server reads manifests too
        self._next()  # the start of the stream
        if type(self._next()) is StreamEndEvent:
            return None
        value = self._node(self._next(), 1)
        if self._anchors and too_deep(value):
            raise Unreadable(TOO_DEEP)
        # kubectl reads nothing after `...`. Anything else that follows is a slip in the indentation.
        if not self._next().explicit:
            self._next()
        return value

    def _node(self, event: Any, depth: int) -> Json:
        """A large file spends its time here, so this makes few calls."""
        self._event = event
        if event.anchor:
            return self._alias(event.anchor) if type(event) is AliasEvent else self._anchored(event, depth)
        if type(event) is ScalarEvent:
            if event.tag or event.style:
                return scalars.as_value(_scalar(event))
            if event.value not in self._plain_values:
                deadline.check()
                self._plain_values[event.value] = scalars.as_value(_scalar(event))
            return self._plain_values[event.value]
        deadline.check()
        if depth > MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        depth, next_event = depth + 1, self._next
        if type(event) is SequenceStartEvent:
            items = []
            while type(event := next_event()) is not SequenceEndEvent:
                items.append(self._node(event, depth))
            self._closing = event
            return items
        members: JsonObject = {}
        plain_keys, plain_values = self._plain_keys, self._plain_values
        while (kind := type(event := next_event())) is not MappingEndEvent:
            if kind is not ScalarEvent or event.anchor or event.tag or event.style:
                key = self._key(event, depth)
            elif event.value in plain_keys:
                key = plain_keys[event.value]
            elif event.value == "<<":
                members.update(self._merged(next_event(), depth))
                continue
            else:
                key = plain_keys[event.value] = self._key(event, depth)
            event = next_event()
            is_plain = type(event) is ScalarEvent and not (event.anchor or event.tag or event.style)
            is_known = is_plain and event.value in plain_values
            members[key] = plain_values[event.value] if is_known else self._node(event, depth)
        self._closing = event
        return members

    def _anchored(self, event: Any, depth: int) -> Json:
        name, event.anchor = event.anchor, None
        self._anchors[name] = None
        aliased_before = self._aliased
        value = self._node(event, depth)
        last: Any = event if type(event) is ScalarEvent else self._closing
        size = last.end_mark.index - event.start_mark.index + self._aliased - aliased_before
        self._anchors[name] = value, size
        return value

    def _key(self, event: Any, depth: int) -> str:
        self._event = event
        if type(event) is ScalarEvent and not event.anchor:
            return scalars.as_key(_scalar(event))
        key = self._node(event, depth)
        if isinstance(key, dict | list):
            self._event = event  # where it starts
            raise Unreadable(
                "a map or list cannot be a key; quote text such as {{ x }}, or render the template"
            )
        return scalars.as_key(key)

    def _merged(self, event: Any, depth: int) -> JsonObject:
        """What `<<` brings. As in kubectl, it overrides the keys above it."""
        value = self._node(event, depth)
        merged: JsonObject = {}
        for part in reversed(value) if type(event) is SequenceStartEvent else [value]:
            if not isinstance(part, dict):
                raise Unreadable("`<<` takes a map, or a list of maps")
            merged.update(part)
        return merged

    def _alias(self, name: str) -> Json:
        if name not in self._anchors:
            raise Unreadable("no anchor of this name comes before it; quote text that starts with *")
        if not (anchored := self._anchors[name]):
            raise Unreadable("an alias cannot stand inside its own anchor")
        value, size = anchored
        self._aliased += size
        if self._aliased > self._alias_limit:
            raise Unreadable(f"aliases add more than {self._alias_limit:,} characters, this file's limit")
        if too_deep(value):
            raise Unreadable(TOO_DEEP)
        return copy.deepcopy(value)


def _scalar(event: Any) -> Scalar:
    if event.tag:
        return scalars.resolve_tagged(event.value, event.tag)
    return event.value if event.style else scalars.resolve(event.value)


def _explain(error: MarkedYAMLError, text: str, first_line: int) -> tuple[str, int]:
    """The message and the line of a syntax error. libyaml's text never quotes the input."""
    lines = text.split("\n")
    line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 2)
    if error.problem == "exceeded maximum nesting depth":  # its scanner looks ahead of our count
        return TOO_DEEP, line
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != line:
        message += f" {error.context} from line {first_line + error.context_mark.line}"
    nearby = "\n".join(lines[max(line - 1, 0) : line + 1])
    remedy = next(remedy for sign, remedy in _REMEDIES if re.search(sign, nearby, re.MULTILINE))
    return f"{message}; {remedy}", line
