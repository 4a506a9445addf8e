"""Where a value is, in the request or in a look-up, and the values that are computed from there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from kubegraft.convert.declining import Declined
from kubegraft.core.fieldpaths import Segment, spell
from kubegraft.core.jsonvalues import Json, JsonObject

#: A path, with its root as the first segment.
Location: TypeAlias = tuple[Segment, ...]

OBJECT: Location = ("object",)
ITEM: Location = ("item",)
#: Segments that lead to a size, and to a map as a list of `{key, value}`. Only a pattern can follow them.
COUNT, ENTRIES = "$count", "$entries"

_Part = TypeVar("_Part")


class Element(str):
    """The root that stands for one item of a list. A mark tells apart two loops over the same list."""

    items: Location
    mark: str

    def __new__(cls, items: Location, mark: str = "") -> "Element":
        element = super().__new__(cls, f"{spell(str(items[0]), items[1:])}[*]{mark}")
        element.items, element.mark = items, mark
        return element


class Key(str):
    """The segment `[PATH]`: the key that another path finds."""

    path: Location

    def __new__(cls, path: Location) -> "Key":
        key = super().__new__(cls, f"[{spelt(path)}]")
        key.path = path
        return key


@dataclass(frozen=True)
class Copy:
    """A `$from`."""

    path: Location
    otherwise: Json = None
    pattern: str | None = None
    replacement: str = ""
    split: str | None = None
    as_type: str | None = None

    def written(self) -> JsonObject:
        replace = None if self.pattern is None else {"pattern": self.pattern, "with": self.replacement}
        beside = {"$replace": replace, "$split": self.split, "$as": self.as_type, "$else": self.otherwise}
        return {"$from": path_text(self.path)} | {k: v for k, v in beside.items() if v is not None}


@dataclass(frozen=True)
class Join(Copy):
    """A `$join`. It has no path of its own."""

    parts: tuple[str | Copy, ...] = ()

    def written(self) -> JsonObject:
        return {"$join": list(map(written, self.parts))}


def written(value: Json) -> Json:
    return value.written() if isinstance(value, Copy) else value


def spelt(path: Location) -> str:
    """For a message."""
    return str(path[0]) + "".join(p if isinstance(p, Key) else spell("_", [p])[1:] for p in path[1:])


def path_text(path: Location) -> str:
    """For a policy."""
    if any(isinstance(each[0], Element) for each in paths_in(Copy(path))):
        raise Declined("it compares the items of several lists, and `each` names those of one")
    if COUNT in path or ENTRIES in path:
        raise Declined("a `where` cannot count all that a path finds, or search the keys of a map")
    return spelt(path)


def paths_in(part: object) -> Iterator[Location]:
    """All that a formula, a term or a value reads."""
    if isinstance(part, tuple):
        for each in part:
            yield from paths_in(each)
    for name in ["path"] if isinstance(part, Key) else _fields(part):
        member = getattr(part, name)
        if name == "path" and member:
            yield member
        if name == "element":
            yield member.items
        yield from paths_in(member.items if name == "element" else member)


def rerooted(part: _Part, old: Segment, new: Location) -> _Part:
    """A formula, a term or a value, in which the paths that start at `old` start at `new`."""

    def moved(each: Any, is_path: bool = False) -> Any:
        if isinstance(each, Element):
            return new[0] if each == old else Element(moved(each.items, True), each.mark)
        if isinstance(each, Key):
            return Key(moved(each.path, True))
        if isinstance(each, tuple):
            starts_there = is_path and each[:1] == (old,)
            return (*new, *map(moved, each[1:])) if starts_there else tuple(map(moved, each))
        if getattr(each, "element", None) == old:  # a loop of its own over the same list
            return each
        names = _fields(each)
        return type(each)(*(moved(getattr(each, name), name == "path") for name in names)) if names else each

    result: _Part = moved(part)
    return result


def _fields(part: object) -> tuple[str, ...]:
    return getattr(type(part), "__match_args__", ())  # terms are Structs, and formulas are dataclasses
