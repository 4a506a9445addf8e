"""Paths within a JSON value, as tuples of keys and indexes."""

import re
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import Final, TypeAlias

from kubegraft.core.jsonvalues import Json

Segment: TypeAlias = str | int | EllipsisType
FieldPath: TypeAlias = tuple[Segment, ...]
EVERY: Final = ...  # the segment `[*]`
PLAIN_FIELD = re.compile(r"[\w$-]+")


def follow(start: Json, segments: Iterable[Segment]) -> list[Json]:
    values = [start]
    for segment in segments:
        if segment is EVERY:
            values = [member for value in values for member in _members(value)]
        else:
            for index, value in enumerate(values):
                values[index] = _member(value, segment)
    return values


def _member(value: Json, step: Segment) -> Json:
    if isinstance(step, str):
        return value.get(step) if type(value) is dict else None
    return value[step] if type(value) is list and isinstance(step, int) and step < len(value) else None


def expand(start: Json, segments: Iterable[Segment]) -> list[FieldPath]:
    """The path once for each item or key that `[*]` stands for."""
    paths: list[FieldPath] = [()]
    for segment in segments:
        paths = [
            (*path, step)
            for path in paths
            for step in (_steps(follow(start, path)[0]) if segment is EVERY else (segment,))
        ]
    return paths


def with_value(root: Json, path: Sequence[Segment], value: Json) -> Json:
    """`root` with the value at that path, or with nothing there for None. It copies what it changes."""
    if not path:
        return value
    step = path[0]
    member = with_value(_member(root, step), path[1:], value)
    if isinstance(step, int):
        items = root if type(root) is list else []
        return [*items[:step], *([] if member is None else [member]), *items[step + 1 :]]
    fields = (root if type(root) is dict else {}) | {step: member}
    if member is None:
        del fields[step]
    return fields


def overlap(one: Sequence[Segment], other: Sequence[Segment]) -> bool:
    """Whether one path is, holds or lies within the other."""
    return all(a == b or EVERY in (a, b) for a, b in zip(one, other, strict=False))


def spell(root: str, segments: Sequence[Segment]) -> str:
    """The text that parses to this path."""
    return (root + "".join(map(spell_segment, segments))).removeprefix(".")


def spell_field(path: Sequence[Segment]) -> str:
    """For a message: with no root, as in `spec.containers[0].image`, and with control characters escaped."""
    return escaped(spell("", path))


def escaped(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def spell_segment(segment: Segment) -> str:
    if not isinstance(segment, str):
        return "[*]" if segment is EVERY else f"[{segment}]"
    if segment.isalnum() or PLAIN_FIELD.fullmatch(segment):
        return f".{segment}"
    return f'["{segment}"]' if "'" in segment else f"['{segment}']"


def _members(value: Json) -> Iterable[Json]:
    return value if type(value) is list else value.values() if type(value) is dict else ()


def _steps(value: Json) -> Iterable[Segment]:
    return range(len(value)) if type(value) is list else value if type(value) is dict else ()
