"""Which policy and step changed which path."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from kubegraft import deadline
from kubegraft.findings import Change
from kubegraft.jsonvalues import Json, same
from kubegraft.patch import diff
from kubegraft.policy.patching.operations import read

_Author = TypeVar("_Author")


class Journal(Generic[_Author]):
    """A path belongs to whoever changed it last, and follows its list item when that moves."""

    def __init__(self) -> None:
        self._written: dict[str, tuple[_Author, int]] = {}
        self._removed_items: dict[tuple[str, tuple[_Author, int]], None] = {}
        #: Whether a change may have been taken back since.
        self.is_contested = False

    def record(self, author: _Author, step: int, written: list[tuple[str, Sequence[str]]]) -> None:
        """For a step that has only overwritten and appended."""
        entries, entry = self._written, (author, step)
        for at, leaves in written:
            for leaf in leaves:
                if (pointer := at + leaf) in entries:
                    self.is_contested = True
                entries[pointer] = entry

    def record_difference(self, author: _Author, step: int, before: Json, after: Json) -> None:
        self.is_contested = True
        for operation in diff(before, after):
            deadline.check()
            verb, pointer = operation["op"], operation["path"]
            parent, _, index = pointer.rpartition("/")
            is_item = index.isdecimal() and type(read(after, parent)) is list
            was_written = pointer in self._written
            if verb != "add":
                self._forget(pointer)
            if is_item and verb != "replace":
                self._shift(f"{parent}/", int(index), 1 if verb == "add" else -1)
            if not is_item or verb != "remove":
                self._written[pointer] = author, step
            elif not was_written:
                self._removed_items[pointer, (author, step)] = None

    def changes(self, original: Json, final: Json) -> dict[_Author, list[Change]]:
        entries: Iterable[tuple[str, tuple[_Author, int]]] = self._written.items()
        if self.is_contested:
            entries = [
                *self._removed_items,
                *(each for each in entries if _differs(each[0], original, final)),
            ]
        changes: dict[_Author, list[Change]] = {}
        for pointer, (author, step) in entries:
            changes.setdefault(author, []).append(Change(step, pointer))
        return changes

    def _forget(self, pointer: str) -> None:
        inside = f"{pointer}/"
        for each in [each for each in self._written if each == pointer or each.startswith(inside)]:
            del self._written[each]

    def _shift(self, prefix: str, start: int, by: int) -> None:
        def shifted(pointer: str) -> str:
            if pointer.startswith(prefix):
                index, slash, rest = pointer[len(prefix) :].partition("/")
                if index.isdecimal() and int(index) >= start:
                    return f"{prefix}{int(index) + by}{slash}{rest}"
            return pointer

        self._written = {shifted(pointer): entry for pointer, entry in self._written.items()}


def _differs(pointer: str, original: Json, final: Json) -> bool:
    """Follows a named list item by its name, since it may have moved."""
    for step in pointer.split("/")[1:]:
        member = read(final, f"/{step}")
        name = member.get("name") if type(member) is dict and type(final) is list else None
        before = read(original, f"/{step}")
        if name is not None and type(original) is list and read(before, "/name") != name:
            before = next((item for item in original if read(item, "/name") == name), None)
        original, final = before, member
    return not same(original, final)
