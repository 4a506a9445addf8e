"""Paths such as `object.metadata.labels['example.com/team']` and `containers[*].image`."""

import re
from collections.abc import Callable
from operator import attrgetter

from kubegraft.core.fieldpaths import EVERY, PLAIN_FIELD, FieldPath, Segment, follow
from kubegraft.core.jsonvalues import Json
from kubegraft.core.suggestions import closest
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.context import EvalContext

_ROOTS: dict[str, Callable[[EvalContext], Json]] = {
    "object": attrgetter("object"),
    "oldObject": attrgetter("old_object"),
    "request": attrgetter("request_fields"),
    "namespace": attrgetter("namespace"),
    "item": attrgetter("item"),
    "containers": attrgetter("containers"),
}
_SEGMENT = re.compile(
    rf"""\.(?P<field>{PLAIN_FIELD.pattern})|\['(?P<single>[^']*)'\]|\["(?P<double>[^"]*)"\]"""
    r"|\[(?P<index>[0-9]{1,9})\]|\[\*\]"
)


class Path:
    """Raises InvalidValue if the text is not a path."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root, self.segments = _parse(text)
        self.has_wildcard = EVERY in self.segments
        self._read_root = _ROOTS[self.root]
        if self.root == "object" and self.segments == ("metadata", "namespace"):
            self._read_root = _namespace_from_request
        elif self.root == "namespace" and self.segments == ("metadata", "name"):
            self._read_root = _namespace_by_name

    def find(self, context: EvalContext) -> list[Json]:
        """One value, or under `[*]` one for each item. None stands for an absent field."""
        return follow(self._read_root(context), self.segments)

    def __str__(self) -> str:
        return self.text


def _namespace_by_name(context: EvalContext) -> Json:
    """The request gives the name, so no cluster is needed for it."""
    return {"metadata": {"name": context.namespace_name or None}}


def _namespace_from_request(context: EvalContext) -> Json:
    """An object may leave its namespace to the URL."""
    return {"metadata": {"namespace": None if context.is_namespace else context.request.namespace or None}}


def _parse(text: str) -> tuple[str, FieldPath]:
    start = PLAIN_FIELD.match(text)
    root = start[0] if start else ""
    if root not in _ROOTS:
        raise InvalidValue(f"a path starts at one of {', '.join(_ROOTS)}{_mend_root(root, text)}")
    segments: list[Segment] = []
    position = len(root)
    while position < len(text):
        if not (part := _SEGMENT.match(text, position)):
            raise InvalidValue(
                f"cannot read the path from `{text[position:][:40]}` on; go on with `.field`, `[0]`, `[*]`, "
                "or `['example.com/key']` for a key with dots or slashes"
            )
        name = part.lastgroup
        segments.append(EVERY if name is None else int(part[name]) if name == "index" else part[name])
        position = part.end()
    return root, tuple(segments)


def _mend_root(root: str, text: str) -> str:
    if match := closest(root, _ROOTS):
        return f"; did you mean `{match}{text.removeprefix(root)}`?"
    return f"; did you mean `object.{text}`?" if root else ""
