"""Paths such as `object.metadata.labels['example.com/team']` and `containers[*].image`."""

import re
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Protocol

from kubegraft.core.fieldpaths import EVERY, PLAIN_FIELD, FieldPath, Segment, follow, overlap
from kubegraft.core.jsonvalues import Json
from kubegraft.core.suggestions import closest
from kubegraft.patch import Schema
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.context import EvalContext, StepFailed
from kubegraft.policy.stores import Having
from kubegraft.policy.values import as_text


class LookedUp(Protocol):
    """An entry of `spec.lookups`."""

    is_list: bool
    schema: Schema

    @property
    def paths(self) -> list["Path"]: ...

    def keep(self, fields: Iterable[FieldPath]) -> None: ...

    def index(self, field: FieldPath) -> FieldPath: ...

    def read(self, context: EvalContext, having: Having | None = None) -> Json: ...


def _undeclared(context: EvalContext) -> Json:
    raise StepFailed("`lookups` cannot be read here")


_ROOTS: dict[str, Callable[[EvalContext], Json]] = {
    "object": attrgetter("object"),
    "oldObject": attrgetter("old_object"),
    "request": attrgetter("request_fields"),
    "namespace": attrgetter("namespace"),
    "item": attrgetter("item"),
    "containers": attrgetter("containers"),
    "lookups": _undeclared,
}
_SEGMENT = re.compile(
    rf"""\.(?P<field>{PLAIN_FIELD.pattern})|\['(?P<single>[^']*)'\]|\["(?P<double>[^"]*)"\]"""
    r"|\[(?P<index>[0-9]{1,9})\]|\[\*\]"
)
_MOST_NESTED = 8
_NO_KEY = 10**9  # an index that neither a list nor a map has


class Path:
    """Raises InvalidValue if the text is not a path.

    In `segments`, a `[PATH]` key stands as `[*]`, since it may be any key. To walk them, take `bound` first.
    """

    def __init__(self, text: str, depth: int = 0) -> None:
        """With `depth`, the text starts with a path that is inside that many brackets."""
        self.root, parts, end = _parse(text, depth)
        self.text = text[:end]
        self.segments: FieldPath = tuple(EVERY if isinstance(part, Path) else part for part in parts)
        #: The `[PATH]` keys, by their place in `segments`.
        self.keys = {place: part for place, part in enumerate(parts) if isinstance(part, Path)}
        self.has_wildcard = EVERY in parts
        #: The look-up that it starts at, once a PathChecker has found that.
        self.looked_up: LookedUp | None = None
        #: The field by which that look-up is indexed for `find_among`.
        self.indexed: FieldPath | None = None
        self._read_root = _ROOTS[self.root]
        if self.root == "object" and self.segments == ("metadata", "namespace"):
            self._read_root = _namespace_from_request
        elif self.root == "namespace" and self.segments == ("metadata", "name"):
            self._read_root = _namespace_by_name
        elif self.root == "lookups" and not (self.segments and isinstance(self.segments[0], str)):
            raise InvalidValue("go on with the name of one of `spec.lookups`, as in `lookups.teams.data`")

    @property
    def reads(self) -> list["Path"]:
        """Itself, its keys and, once it is checked, what its look-up's `name` or `selects` reads."""
        keys = [path for key in self.keys.values() for path in key.reads]
        return [self, *keys, *(self.looked_up.paths if self.looked_up else ())]

    @property
    def is_through_list(self) -> bool:
        """Whether it finds a look-up's list, or something in each of its objects."""
        return bool(
            self.looked_up
            and self.looked_up.is_list
            and not self.keys
            and self.segments[1:2] in ((), (EVERY,))
        )

    def may_read(self, field: FieldPath) -> bool:
        """Whether it can reach this field of the object, which for a Namespace is `namespace` too."""
        return self.root in ("object", "namespace") and overlap(self.segments, field)

    def attach(self, looked_up: LookedUp, having: Having | None = None) -> None:
        name = self.segments[0]
        self.looked_up, self._read_root = looked_up, lambda context: {name: looked_up.read(context, having)}

    def keep(self, below: Iterable[FieldPath]) -> None:
        """At load: its look-up, if it has one, has to keep these fields of what it finds."""
        if looked_up := self.looked_up:
            looked_up.keep((*self.segments, *field)[1 + looked_up.is_list :] for field in below)

    def index(self) -> None:
        """At load, once it is checked: prepares `find_among`, if this goes through a look-up's list."""
        if self.looked_up and self.is_through_list and self.has_wildcard:
            self.indexed = self.looked_up.index(self.segments[2:])

    def narrowed(self, having: Having) -> "Path":
        """One whose look-up may leave out the objects that do not have that."""
        assert self.looked_up
        narrowed = self.cut(self.segments)
        narrowed.attach(self.looked_up, having)
        return narrowed

    def find_among(self, context: EvalContext, texts: Sequence[str]) -> list[Json]:
        """Like `find`, for a caller who cares only about these values: others may be left out."""
        return (self if self.indexed is None else self.narrowed(((self.indexed, tuple(texts)),))).find(
            context
        )

    def find(self, context: EvalContext) -> list[Json]:
        """One value, or under `[*]` one for each item. None stands for an absent field."""
        return follow(self._read_root(context), self.bound(context).segments if self.keys else self.segments)

    def bound(self, context: EvalContext) -> "Path":
        """With each `[PATH]` replaced by the key that it finds. That is a value, so show only `text`."""
        if not self.keys:
            return self
        segments = list(self.segments)
        for place, key in self.keys.items():
            (found,) = key.find(context)
            parents = follow(self._read_root(context), segments[:place]) if type(found) is int else ()
            if any(type(parent) is list for parent in parents):
                segments[place] = found if found >= 0 else _NO_KEY
            else:
                segments[place] = _NO_KEY if (text := as_text(found)) is None else text
        bound = self.cut(tuple(segments))
        bound.keys = {}
        return bound

    def cut(self, segments: FieldPath) -> "Path":
        """A copy with other segments, which start like its own."""
        other = Path("object")  # `copy.copy` cannot make a compiled class
        other.root, other.text, other.has_wildcard = self.root, self.text, self.has_wildcard
        other.looked_up, other.indexed, other._read_root = self.looked_up, self.indexed, self._read_root
        other.segments = segments
        other.keys = {place: key for place, key in self.keys.items() if place < len(segments)}
        return other

    def __str__(self) -> str:
        return self.text


def parse_path(text: str, *, has_item: bool) -> Path:
    path = Path(text)
    if not has_item and any(each.root == "item" for each in path.reads):
        raise InvalidValue("`item` exists only in a step that has `each`; to test every item, use `[*]`")
    return path


def _namespace_by_name(context: EvalContext) -> Json:
    """The request gives the name, so no cluster is needed for it."""
    return {"metadata": {"name": context.namespace_name or None}}


def _namespace_from_request(context: EvalContext) -> Json:
    """An object may leave its namespace to the URL."""
    return {"metadata": {"namespace": None if context.is_namespace else context.request.namespace or None}}


def _parse(text: str, depth: int) -> tuple[str, list[Segment | Path], int]:
    start = PLAIN_FIELD.match(text)
    root = start[0] if start else ""
    if root not in _ROOTS:
        raise InvalidValue(f"a path starts at one of {', '.join(_ROOTS)}{_mend_root(root, text)}")
    segments: list[Segment | Path] = []
    position = len(root)
    while position < len(text) and not (depth and text[position] == "]"):
        if text[position] == "[" and (word := PLAIN_FIELD.match(text, position + 1)) and word[0] in _ROOTS:
            segments.append(key := _parse_key(text[position + 1 :], depth + 1))
            position += len(key.text) + 2
            continue
        if not (part := _SEGMENT.match(text, position)):
            raise InvalidValue(
                f"cannot read the path from `{text[position:][:40]}` on; go on with `.field`, `[0]`, `[*]`, "
                "`[PATH]`, or `['example.com/key']` for a key with dots or slashes"
            )
        name = part.lastgroup
        segments.append(EVERY if name is None else int(part[name]) if name == "index" else part[name])
        position = part.end()
    return root, segments, position


def _parse_key(text: str, depth: int) -> Path:
    if depth > _MOST_NESTED:
        raise InvalidValue(f"has more than {_MOST_NESTED} paths inside each other")
    key = Path(text, depth)
    if key.text == text:
        raise InvalidValue(f"`[{text[:40]}` lacks its `]`")
    if key.has_wildcard:
        raise InvalidValue(f"`{key}` stands for one key, so it cannot have `[*]`")
    return key


def _mend_root(root: str, text: str) -> str:
    if match := closest(root, _ROOTS):
        return f"; did you mean `{match}{text.removeprefix(root)}`?"
    return f"; did you mean `object.{text}`?" if root else ""
