"""Kubernetes quantities, such as `500m` and `1.5Gi`."""

import functools
import math
import re
from fractions import Fraction

from kubegraft.core.jsonvalues import Json

# Digits and exponents are bounded, so that no input makes a huge number.
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))"
    r"(?:[eE](?P<exponent>[+-]?\d{1,3})|(?P<binary>[KMGTPE])i|(?P<decimal>[numkMGTPE]))?",
    re.ASCII,
)
_EXPONENTS = {"n": -9, "u": -6, "m": -3, None: 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_LONGEST = 90
BILLION = 10**9


def parse(value: Json) -> Fraction | None:
    """The exact amount of a number or a quantity. None for anything else."""
    if type(value) is int:
        return Fraction(value)
    if type(value) is float:
        value = repr(value)
    return _parse_text(value) if type(value) is str and len(value) <= _LONGEST else None


@functools.lru_cache(maxsize=1024)
def _parse_text(text: str) -> Fraction | None:
    if not (parts := _QUANTITY.fullmatch(text)):
        return None
    amount = Fraction(parts["number"])
    if parts["binary"]:
        return amount * Fraction(1024) ** ("KMGTPE".index(parts["binary"]) + 1)
    exponent = int(parts["exponent"]) if parts["exponent"] else _EXPONENTS[parts["decimal"]]
    return amount * Fraction(10) ** exponent


def billionths(value: Json) -> Fraction | int | None:
    """Like `parse`, but nearly always a whole number, with which arithmetic is many times quicker."""
    if type(value) is int:
        return value * BILLION
    return _billionths(value) if _is_short(value) else None


def _is_short(value: Json) -> bool:
    return len(value) <= _LONGEST if type(value) is str else type(value) in (int, float)


@functools.lru_cache(maxsize=1024)
def _billionths(value: str | float) -> Fraction | int | None:
    if (amount := parse(value)) is None:
        return None
    amount *= BILLION
    return amount.numerator if amount.denominator == 1 else amount


def canonical(value: Json) -> str | None:
    """As the API server writes it back. None for what is no quantity.

    It takes the largest suffix of its own family that leaves a whole number: 1.5Gi is 1536Mi.
    """
    value = value.strip() if isinstance(value, str) else value
    return _canonical(value) if _is_short(value) else None


@functools.lru_cache(maxsize=1024, typed=True)
def _canonical(value: str | float) -> str | None:
    if (amount := parse(value)) is None:
        return None
    nanos = math.ceil(amount * BILLION)
    if str(value).endswith("i") and amount.denominator == 1 and amount >= 1024:
        number, step, suffixes = int(amount), 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
    elif isinstance(value, str) and re.search(r"[eE][-+]?\d", value):
        number, step, suffixes = nanos, 1000, [f"e{n}" if n else "" for n in range(-9, 19, 3)]
    else:
        number, step, suffixes = nanos, 1000, [*"num", "", *"kMGTPE"]
    while number and number % step == 0 and len(suffixes) > 1:
        number, suffixes = number // step, suffixes[1:]
    return f"{number}{suffixes[0]}" if number else "0"
