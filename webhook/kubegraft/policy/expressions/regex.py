"""Regular expressions and globs. Neither backtracks, so no pattern can stall a request."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import re2

from kubegraft.core import deadline
from kubegraft.policy.diagnostics import InvalidValue

Pattern: TypeAlias = Any  # google-re2 ships no types

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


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


def compile_matcher(text: str) -> Callable[[bytes], bool]:
    """Whether UTF-8 matches from start to end. The wrapper's own `fullmatch` takes three times as long."""
    find, whole = compile_pattern(text)._regexp.Match, re2._Anchor.ANCHOR_BOTH
    return lambda data: find(whole, data, 0, len(data))[0][0] == 0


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
