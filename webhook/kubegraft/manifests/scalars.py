"""What kubectl makes of a YAML scalar. Its rules are go-yaml's: neither YAML 1.1 nor 1.2, nor PyYAML's."""

import base64
import math
import re
from array import array
from decimal import Decimal
from typing import TypeAlias

Scalar: TypeAlias = str | int | float | bool | None

_INT64 = range(-(2**63), 2**63)
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, spellings in [
        (True, "y Y yes Yes YES true True TRUE on On ON"),
        (False, "n N no No NO false False FALSE off Off OFF"),
        (None, " ~ null Null NULL"),  # the first spelling is the empty one
        (math.nan, ".nan .NaN .NAN"),
        (math.inf, ".inf .Inf .INF +.inf +.Inf +.INF"),
        (-math.inf, "-.inf -.Inf -.INF"),
    ]
    for spelling in spellings.split(" ")
}

_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_SIGNED_BINARY = re.compile(r"0b[-+][01]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")


class Unreadable(Exception):
    """Its text never quotes the input, which may hold secrets."""


def resolve(text: str) -> Scalar:
    """The value of a scalar that has neither quotes nor a tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] == ".":
        return _float(text, text) if _FRACTION.fullmatch(text) else text
    if text[0] not in "0123456789+-":
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if integer in _INT64 or (integer < 2**64 and digits[0].isdigit()):
            return integer
    if _SIGNED_BINARY.fullmatch(digits) and int(digits[2:], 2) in _INT64:
        return int(digits[2:], 2)
    return _float(digits, text) if _FLOAT.fullmatch(digits) else text


def resolve_tagged(text: str, tag: str) -> Scalar:
    name = tag.removeprefix(_STANDARD_TAG)
    if name == "binary":
        try:
            return base64.b64decode(re.sub("[\r\n]", "", text), validate=True).decode(errors="replace")
        except ValueError:
            raise Unreadable("this !!binary value is not base64; encode it, or remove the tag") from None
    if name not in _TAGGED_TYPES:
        return text
    value = resolve(text)
    if type(value) not in _TAGGED_TYPES[name]:
        raise Unreadable(f"this value does not fit its tag !!{name}; correct it, or remove the tag")
    return float(value) if name == "float" and isinstance(value, int) else value


def as_value(value: Scalar) -> Scalar:
    """The value once it has been through JSON, where 1.0 is 1 and an integer has 64 bits."""
    if type(value) is int and value not in _INT64:
        return float(value)
    if type(value) is float:
        if not math.isfinite(value):
            raise Unreadable("JSON has no infinity or NaN; put the value in quotes if it is text")
        if value.is_integer() and (integer := int(Decimal(repr(value)))) in _INT64:
            return integer
    return value


def as_key(value: Scalar) -> str:
    """JSON keys are text, so `on` becomes "true" and `0x50` becomes "80"."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _single_precision(value)
    if value is None or value not in _INT64:
        raise Unreadable("this key is null or too large a number; put it in quotes")
    return str(value)


def format_float(value: float) -> str:
    """Go's shortest `%g`, which changes to an exponent at a million."""
    shortest = Decimal(repr(value)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    return f"{shortest.scaleb(-shortest.adjusted()):f}e{shortest.adjusted():+03}"


def _float(digits: str, text: str) -> float | str:
    value = float(digits)
    return value if math.isfinite(value) else text


def _single_precision(value: float) -> str:
    single = array("f", [value])
    if not math.isfinite(single[0]):
        return str(single[0]).replace("inf", ".inf").replace("nan", ".nan")
    roundings = (float(f"{single[0]:.{digits}e}") for digits in range(9))
    return format_float(next(rounded for rounded in roundings if array("f", [rounded]) == single))
