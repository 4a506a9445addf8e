"""Locations such as `spec.containers[name: *].image`."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.convert.declining import Declined
from kubegraft.convert.gatekeeper.models import PathTest
from kubegraft.convert.locations import Location
from kubegraft.core.fieldpaths import EVERY

_WORD = r"""[\w-]+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_PART = re.compile(
    rf"\s*(?P<field>{_WORD})\s*(?:\[\s*(?P<key>{_WORD})\s*:\s*(?P<value>\*|{_WORD})\s*\]\s*)?(?:\.(?!$)|$)"
)


class Selector(NamedTuple):
    """The items of a list whose key has this value. None is any value."""

    key: str
    value: str | int | None


Node: TypeAlias = str | Selector


def parse_location(text: str) -> list[Node]:
    nodes: list[Node] = []
    position = 0
    while position < len(text) or not nodes:
        if not (part := _PART.match(text, position)):
            raise Declined(f"cannot read the location `{text}`")
        nodes.append(_unquoted(part["field"]))
        if value := part["value"]:
            wanted = (
                None
                if value == "*"
                else int(value)
                if re.fullmatch("[0-9]{1,18}", value)
                else _unquoted(value)
            )
            nodes.append(Selector(_unquoted(part["key"]), wanted))
        position = part.end()
    return nodes


def parse_tests(tests: Sequence[PathTest], location: list[Node]) -> dict[int, bool]:
    """For each pathTest, the number of nodes in its subPath, and whether that must exist."""
    required: dict[int, bool] = {}
    for test in tests:
        nodes, must_exist = parse_location(test.sub_path), test.condition == "MustExist"
        if nodes != location[: len(nodes)]:
            raise Declined(f"the subPath `{test.sub_path}` is not a leading part of the location")
        if required.setdefault(len(nodes), must_exist) != must_exist:
            raise Declined("its pathTests contradict each other")
    return required


def as_path(root: Location, nodes: Sequence[Node]) -> Location:
    return (*root, *(node if isinstance(node, str) else EVERY for node in nodes))


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] in "'\"" else word
