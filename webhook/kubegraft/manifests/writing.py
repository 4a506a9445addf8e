"""JSON values to text, laid out as `kubectl -o yaml` and `-o json` lay them out."""

import functools
import io
import re
from collections.abc import Callable, Iterable
from typing import Any

from yaml import CBaseDumper, events

from kubegraft.core.jsonvalues import Json
from kubegraft.manifests import scalars

# Text to kubectl, but other readers would see a time, a base-60 number or a special key.
_LOOKS_TYPED = re.compile(
    r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(([Tt]| +)[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}[-+.,:0-9Z ]*)?"
    r"|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?"
    r"|<<|="
)
_DIGITS_OR_OTHER = re.compile(r"([0-9]+)|(.)", re.DOTALL)

_MAP_START = events.MappingStartEvent(None, None, implicit=True, flow_style=False)
_MAP_END = events.MappingEndEvent()
_LIST_START = events.SequenceStartEvent(None, None, implicit=True, flow_style=False)
_LIST_END = events.SequenceEndEvent()


def to_yaml(*values: Json, sort_keys: bool = True, fold: bool = True) -> str:
    """One document for each value. With `fold`, long text is wrapped at 80 columns."""
    output = io.StringIO()
    emitter = CBaseDumper(output, allow_unicode=True, width=80 if fold else -1)
    emit: Callable[[Any], None] = emitter.emit

    # Events go straight to libyaml: PyYAML's representer and serializer take several times as long.
    def write(value: Json) -> None:
        if isinstance(value, dict):
            emit(_MAP_START)
            for key in _sorted_keys(tuple(value)) if sort_keys else value:
                emit(_scalar(key))
                write(value[key])
            emit(_MAP_END)
        elif isinstance(value, list):
            emit(_LIST_START)
            for item in value:
                write(item)
            emit(_LIST_END)
        else:
            emit(_scalar(value))

    emit(events.StreamStartEvent())
    for value in values:
        emit(events.DocumentStartEvent(explicit=False))
        write(value)
        emit(events.DocumentEndEvent(explicit=False))
    emit(events.StreamEndEvent())
    # libyaml closes the stream after text that ends in blank lines. kubectl does not.
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", output.getvalue())


def to_json(value: Json, *, indent: int = 4) -> str:
    """Sorted by key. With an `indent` of 0, on one line."""
    import msgspec  # slow to import, and most commands print YAML

    encoded = msgspec.json.encode(value, order="sorted")
    return (msgspec.json.format(encoded, indent=indent) if indent else encoded).decode() + "\n"


@functools.lru_cache(maxsize=4096, typed=True)
def _scalar(value: scalars.Scalar) -> events.ScalarEvent:
    if isinstance(value, str):
        text, style = value, _style(value)
    elif isinstance(value, float):
        number = scalars.as_value(value)
        text, style = scalars.format_float(number) if isinstance(number, float) else str(number), None
    else:
        text, style = "null" if value is None else str(value).lower(), None
    return events.ScalarEvent(None, None, (True, True), text, style=style)


def _style(text: str) -> str | None:
    """None leaves it to libyaml, which adds quotes where the syntax needs them."""
    if "\n" in text:
        return "|"
    return '"' if not isinstance(scalars.resolve(text), str) or _LOOKS_TYPED.fullmatch(text) else None


@functools.lru_cache(maxsize=1024)
def _sorted_keys(keys: tuple[str, ...]) -> Iterable[str]:
    return sorted(keys, key=_natural_order)


def _natural_order(key: str) -> list[tuple[int, int, str]]:
    """kubectl puts punctuation before numbers, numbers in order of size, and letters last."""
    return [
        (1, len(digits.lstrip("0")), f"{digits.lstrip('0')}{' ' * len(digits)}")
        if digits
        else (2 if other.isalpha() else 0, 0, other)
        for digits, other in _DIGITS_OR_OTHER.findall(key)
    ]
