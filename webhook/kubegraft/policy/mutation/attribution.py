"""Which policy and step changed which path."""

from collections.abc import Iterator

from kubegraft.core import deadline
from kubegraft.core.findings import Change
from kubegraft.core.jsonvalues import Json, dig, same
from kubegraft.patch import diff, pointer
from kubegraft.policy.base import Policy


class Writer:
    def __init__(self, policy: Policy, step: int) -> None:
        self.policy = policy
        self.step = step


class Attribution:
    """A path belongs to whoever changed it last, and follows its list item when that moves.

    While steps only set new paths, a map of pointers says it all. Anything else calls for a tree.
    """

    def __init__(self, original: Json) -> None:
        self._recent: dict[str, Writer] = {}
        self._tree = _Node(original)
        #: Whether a change may have been taken back since.
        self.is_contested = False

    def record(self, writer: Writer, paths: list[str]) -> None:
        """For a step that has only overwritten and appended."""
        recent = self._recent
        expected = len(recent) + len(paths)
        for path in paths:
            recent[path] = writer
        self.is_contested = self.is_contested or len(recent) != expected

    def record_difference(self, writer: Writer, before: Json, after: Json) -> None:
        self.is_contested = True
        self._move_to_tree(before)
        for operation in diff(before, after):
            deadline.check()
            *steps, last = pointer.split(operation["path"])
            parent, value = self._tree.find(steps, after)
            if type(value) is not list or operation["op"] == "replace":
                parent.find([last], value)[0].overwrite(writer)
            elif operation["op"] == "add":
                parent.items(int(last)).insert(int(last), _Node(None, writer))
            elif parent.items(int(last) + 1).pop(int(last)).original is not None:
                parent.removed_items.append((last, writer))

    def changes(self, final: Json) -> dict[Policy, list[Change]]:
        changes: dict[Policy, list[Change]] = {}
        if self.is_contested:
            self._move_to_tree(final)
            for path, writer in self._tree.lasting_changes("", final):
                _add(changes, writer, path)
        for path, writer in self._recent.items():
            _add(changes, writer, path)
        return changes

    def _move_to_tree(self, current: Json) -> None:
        for path, writer in self._recent.items():
            deadline.check()
            self._tree.find(pointer.split(path), current)[0].writer = writer
        self._recent.clear()


class _Node:
    """A field or item of the object, with what the request had there."""

    __slots__ = ("_items", "_members", "original", "removed_items", "writer")

    def __init__(self, original: Json, writer: Writer | None = None) -> None:
        self.original = original
        self.overwrite(writer)

    def overwrite(self, writer: Writer | None) -> None:
        self.writer = writer
        #: By the index that each had when it went.
        self.removed_items: list[tuple[str, Writer]] = []
        self._members: dict[str, _Node] = {}
        self._items: list[_Node] | None = None

    def items(self, at_least: int) -> list["_Node"]:
        if self._items is None:
            self._items = list(map(_Node, self.original if type(self.original) is list else ()))
        self._items += [_Node(None) for _ in range(at_least - len(self._items))]
        return self._items

    def find(self, steps: list[str], value: Json) -> tuple["_Node", Json]:
        """`value` is what stands here now. It tells an index from a key that is a number."""
        node = self
        for step in steps:
            if type(value) is list and step.isdecimal():
                node, value = node.items(int(step) + 1)[int(step)], _item(value, int(step))
            else:
                if step not in node._members:
                    node._members[step] = _Node(dig(node.original, step))
                node, value = node._members[step], dig(value, step)
        return node, value

    def lasting_changes(self, at: str, final: Json) -> Iterator[tuple[str, Writer]]:
        if final is self.original:
            return
        if self.writer and not same(self.original, final):
            yield at, self.writer
        for position, writer in self.removed_items:
            yield f"{at}/{position}", writer
        for key, node in self._members.items():
            yield from node.lasting_changes(f"{at}/{pointer.escape(key)}", dig(final, key))
        for index, node in enumerate(self._items or ()):
            yield from node.lasting_changes(f"{at}/{index}", _item(final, index))


def _add(changes: dict[Policy, list[Change]], writer: Writer, path: str) -> None:
    if (known := changes.get(writer.policy)) is None:
        known = changes[writer.policy] = []
    known.append(Change(writer.step, path))


def _item(items: Json, index: int) -> Json:
    return items[index] if type(items) is list and index < len(items) else None
