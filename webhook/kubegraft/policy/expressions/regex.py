"""Regular expressions and globs. Neither backtracks, so no pattern can stall a request."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import re2

from kubegraft.core import deadline
from kubegraft.policy.diagnostics import InvalidValue

Pattern: TypeAlias = Any  # google-re2 ships no types

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_WHOLE = re2._Anchor.ANCHOR_BOTH
# A pattern of plain text and wildcards alone, such as `.*:latest`.
_WILDCARD = re.compile(r"(?<!\\)\.[*+]?")
_PLAIN = re.compile(rf"(?:[\w/:@=, -]|\\[./-]|{_WILDCARD.pattern})*")


def compile_pattern(text: str) -> Pattern:
    """The pattern works on UTF-8 bytes, which spares RE2's wrapper from mapping offsets."""
    deadline.check()
    try:
        return re2.compile(text.encode(), _OPTIONS)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise InvalidValue(
            f"is not an RE2 pattern ({reason}); write `.*` for any text, and no lookaround or backreference"
        ) from None


class Matcher:
    """Says whether a text matches an RE2 pattern from start to end."""

    def __init__(self, pattern: str) -> None:
        self._find = compile_pattern(pattern)._regexp.Match  # the wrapper's `fullmatch` takes 3 times as long
        plain_parts = _WILDCARD.split(pattern) if _PLAIN.fullmatch(pattern) else [""]
        #: Is in every text that matches. To look for it takes a twentieth of a call to RE2.
        self._needed: str = max(plain_parts, key=len).replace("\\", "")

    def matches(self, text: str) -> bool:
        if self._needed not in text:
            return False
        deadline.check()
        data = text.encode()
        start: int = self._find(_WHOLE, data, 0, len(data))[0][0]
        return start == 0


class Globs:
    """Names in which `*` stands for any text. `name in globs` says whether one of them matches."""

    def __init__(self, globs: Iterable[str]) -> None:
        self.texts = tuple(globs)
        self._exact = frozenset(glob for glob in self.texts if "*" not in glob)
        self._wild = [glob.split("*") for glob in self.texts if "*" in glob]

    def __contains__(self, name: str) -> bool:
        return name in self._exact or any(_fits(name, parts) for parts in self._wild)


def _fits(name: str, parts: list[str]) -> bool:
    first, *middle, last = parts
    start, end = len(first), len(name) - len(last)
    if start > end or not name.startswith(first) or not name.endswith(last):
        return False
    for part in middle:
        if (found := name.find(part, start, end)) < 0:
            return False
        start = found + len(part)
    return True
