"""Durations as Go writes them, such as `90s` and `1h30m`."""

import re
from fractions import Fraction

from kubegraft.core.jsonvalues import Json

_NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern})+)")
_LONGEST = 90


def parse(value: Json) -> Fraction | None:
    """In seconds. None for anything else."""
    if type(value) is not str or len(value) > _LONGEST or not _DURATION.fullmatch(value):
        return None
    total = sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in _PART.findall(value))
    return Fraction(-total if value[0] == "-" else total, 10**9)
