"""A value, and where it was written."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import yaml

from kubegraft.core.errors import Problem
from kubegraft.core.fieldpaths import FieldPath, Segment, spell_field
from kubegraft.core.jsonvalues import Json
from kubegraft.manifests import scalars

_Entry: TypeAlias = tuple[yaml.Node, yaml.Node]  # a key and its value; in a list, the item twice


class Excerpt:
    """The text of one document. It is parsed a second time, for positions, only if someone asks."""

    def __init__(self, text: str, first_line: int) -> None:
        self.text = text
        self.first_line = first_line
        self._children: dict[yaml.Node, dict[Segment, _Entry]] = {}

    def entries(self, path: Sequence[Segment]) -> list[_Entry]:
        """The root, and then each part of the path as far as it exists."""
        if self._root is None:
            return []
        found = [(self._root, self._root)]
        for part in path:
            if not (entry := self._children_of(found[-1][1]).get(part)):
                break
            found.append(entry)
        return found

    @cached_property
    def _root(self) -> yaml.Node | None:
        # The reader has bounded the nesting, so libyaml's recursion is safe here.
        loader = yaml.CBaseLoader(self.text)
        try:
            return loader.get_node() if loader.check_node() else None
        except yaml.YAMLError:  # some valid JSON is not valid YAML
            return None

    def _children_of(self, node: yaml.Node) -> dict[Segment, _Entry]:
        if node not in self._children:
            children = self._children[node] = {}
            if isinstance(node, yaml.SequenceNode):
                children.update((index, (item, item)) for index, item in enumerate(node.value))
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.style:
                        children[key.value] = key, value
                    elif key.value != "<<":
                        children[_plain_key(key.value)] = key, value
                    else:
                        for part in (
                            reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]
                        ):
                            children.update(self._children_of(part))
        return self._children[node]


def _plain_key(text: str) -> str:
    try:
        return scalars.as_key(scalars.resolve(text))
    except scalars.Unreadable:  # it had a tag, or the reader would have refused it
        return text


class Document:
    def __init__(
        self, value: Json, source: str, excerpt: Excerpt | None = None, path: FieldPath = ()
    ) -> None:
        self.value = value
        self.source = source
        self.excerpt = excerpt
        self.path = path  # of the value within the excerpt, such as an item of a List

    def line(self, path: Sequence[Segment] = ()) -> int | None:
        """The line of a field, or of its nearest parent if it is absent. None if there was no file."""
        if self.excerpt is None:
            return None
        entries = self.excerpt.entries([*self.path, *path])
        return self.excerpt.first_line + (entries[-1][0].start_mark.line if entries else 0)

    def part(self, *path: Segment) -> "Document":
        """A value inside this one, which still knows its lines."""
        value = self.value
        for key in path:
            value = value[key]
        return Document(value, self.source, self.excerpt, (*self.path, *path))

    def repeated_keys(self) -> Iterator[Problem]:
        """kubectl silently keeps the last. The usual cause is a list item that lacks its dash."""
        if self.excerpt is None:
            return
        waiting = [value for _, value in self.excerpt.entries(self.path)[-1:]]
        visited = set()
        while waiting:
            if (node := waiting.pop()) in visited:
                continue
            visited.add(node)
            if isinstance(node, yaml.SequenceNode):
                waiting += node.value
            elif isinstance(node, yaml.MappingNode):
                lines: dict[str, int] = {}
                for key, value in node.value:
                    line = self.excerpt.first_line + key.start_mark.line
                    if key.value in lines and key.value != "<<":
                        message = f"this key is on line {lines[key.value]} too, and only the last counts"
                        yield Problem(f"{message}; merge them, or add a dash", self.source, line, key.value)
                    lines[key.value] = line
                    waiting.append(value)

    def problem(self, message: str, *path: Segment) -> Problem:
        return Problem(message, self.source, self.line(path), spell_field(path))
