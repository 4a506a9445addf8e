"""What a step is compiled to: a tree of edits, which copy a map or a list only if they change it.

Those that most steps need are classes: under mypyc, a method is much cheaper to call than a closure.
"""

from collections.abc import Callable
from typing import Final

from kubegraft.core.jsonvalues import Json
from kubegraft.patch.pointer import escape
from kubegraft.policy.mutation.draft import Draft


class Edit:
    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        """Given a value (None if absent) and its pointer. The very same value, unless it changes it."""
        return value


NO_EDIT: Final = Edit()


class Calling(Edit):
    def __init__(self, function: Callable[[Json, str, Draft], Json]) -> None:
        self._function = function

    def apply(self, value: Json, at: str, draft: Draft) -> Json:
        return self._function(value, at, draft)


class Member:
    """The edit for one field of a map."""

    def __init__(self, key: str, edit: Edit) -> None:
        self.key = key
        self.pointer = f"/{escape(key)}"
        self.edit = edit
