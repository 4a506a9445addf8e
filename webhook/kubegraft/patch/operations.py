"""JSON Patch (RFC 6902), as kubectl and the API server apply it.

The jsonpatch library makes the edits. This module first handles the cases where Kubernetes departs from
the RFC, and copies just the containers on each operation's path, so that the input stays as it is.
"""

import json
import re

from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.patch import pointer
from kubegraft.patch.errors import FailedTest, PatchError, refuses_bad_values
from kubegraft.patch.objects import is_kubernetes_object, require_still_an_object, type_name

# The API server's limit. Without one, thirty operations that each double a value would fill the memory.
MAX_COPIED_BYTES = 3 * 1024 * 1024

VERBS = ("add", "remove", "replace", "move", "copy", "test")
_INDEX = re.compile(r"([+-]?)0*([0-9]{1,18})")


@refuses_bad_values
def json_patch(obj: Json, operations: list[JsonObject]) -> Json:
    """`kubectl patch --type json`. A `test` that does not hold raises FailedTest."""
    if not isinstance(operations, list):
        raise PatchError(f"a JSON Patch must be a list of operations, not {type_name(operations)}")
    draft = _Draft(obj)
    for number, operation in enumerate(operations, 1):
        try:
            draft.perform(operation)
        except PatchError as error:
            error.reason += f" (operation {number})"
            raise
    require_still_an_object(obj, draft.root)
    return draft.root


class _Target:
    """A member of a map, or a slot of a list, which need not be filled."""

    def __init__(self, parent: Json, key: str | int, path: list[str | int]) -> None:
        self.parent = parent
        self.key = key
        self.path = (*path, key)

    @property
    def exists(self) -> bool:
        return isinstance(self.parent, list) or self.key in self.parent

    @property
    def value(self) -> Json:
        """Kubernetes reads an absent member as null."""
        return self.parent[self.key] if self.exists else None

    def edit(self, verb: str, value: Json = None) -> None:
        import jsonpatch  # slow to import, and most runs of the command line never need it

        operation = {"op": verb, "path": pointer.join([self.key]), "value": value}
        jsonpatch.JsonPatch.operations[verb](operation).apply(self.parent)


class _Draft:
    def __init__(self, root: Json) -> None:
        self.root = root
        self._own: dict[int, Json] = {}
        self._copied_bytes = 0

    def perform(self, operation: Json) -> None:
        if not isinstance(operation, dict):
            raise PatchError(f"an operation must be a map, not {type_name(operation)}")
        verb, value = operation.get("op"), operation.get("value")
        if verb not in VERBS:
            raise PatchError(f"`op` must be one of {', '.join(VERBS)}")
        path = _pointer_in(operation, "path")
        match verb:
            case "add":
                self._find(path, to_insert=True).edit("add", value)
            case "remove":
                self._remove(path)
            case "test" | "replace" if "value" not in operation and (verb == "test" or path == ""):
                raise PatchError(f"`{verb}` needs a `value`")
            case "replace" if path == "":
                # kubectl silently declines to swap an object for a scalar.
                if isinstance(value, dict | list) or not is_kubernetes_object(self.root):
                    self.root = value
            case "replace":
                target = self._find(path)
                target.edit("replace" if target.exists else "add", value)
            case "move":
                moved = self._remove(_pointer_in(operation, "from"))
                target = self._find(path, to_insert=True)
                target.edit("add")  # the library would copy the value, however large it is
                target.parent[target.key] = moved
            case "copy":
                self._copy(_pointer_in(operation, "from"), path)
            case "test":
                self._test(path, value)

    def _remove(self, path: str) -> Json:
        target = self._find(path)
        if not target.exists:
            raise PatchError("does not exist", *target.path)
        removed = target.value
        target.edit("remove")
        return removed

    def _copy(self, source: str, path: str) -> None:
        value = self._find(source, to_read=True).value
        target = self._find(path, to_insert=True)
        self._copied_bytes += len(json.dumps(value, separators=(",", ":"), ensure_ascii=False))
        if self._copied_bytes > MAX_COPIED_BYTES:
            raise PatchError(f"the copies come to more than {MAX_COPIED_BYTES >> 20} MiB", *target.path)
        target.edit("add", value)

    def _test(self, path: str, expected: Json) -> None:
        try:
            target = self._find(path, to_read=True) if path else None
        except PatchError as error:
            raise FailedTest(error.reason, *error.path) from None
        value, steps = (target.value, target.path) if target else (self.root, ())
        if not same(value, expected):
            raise FailedTest("does not have the value that `test` expects", *steps)
        if _has_null_item(expected):
            raise PatchError("Kubernetes cannot `test` a list that holds null", *steps)

    def _find(self, path: str, *, to_read: bool = False, to_insert: bool = False) -> _Target:
        steps = pointer.split(path)
        if not steps:
            raise PatchError("the path must start with / and lead to something inside the object")
        if not to_read:
            self.root = self._owned(self.root)
        parent = self.root
        walked: list[str | int] = []
        for step in steps[:-1]:
            key = _key_in(parent, step, walked)
            walked.append(key)
            if isinstance(parent, dict) and key not in parent:
                raise PatchError("does not exist, and JSON Patch creates no parents", *walked)
            if not to_read:
                parent[key] = self._owned(parent[key])
            parent = parent[key]
        return _Target(parent, _key_in(parent, steps[-1], walked, to_insert=to_insert), walked)

    def _owned(self, value: Json) -> Json:
        """A container that may be edited: each is copied once, however many operations pass through it."""
        if isinstance(value, dict | list) and id(value) not in self._own:
            value = value.copy()
            self._own[id(value)] = value
        return value


def _has_null_item(value: Json) -> bool:
    if isinstance(value, list):
        return None in value or any(map(_has_null_item, value))
    return isinstance(value, dict) and any(map(_has_null_item, value.values()))


def _pointer_in(operation: JsonObject, member: str) -> str:
    path = operation.get(member)
    if not isinstance(path, str):
        raise PatchError(f"`{member}` must be a string such as /spec/replicas")
    return path


def _key_in(parent: Json, step: str, path: list[str | int], *, to_insert: bool = False) -> str | int:
    if isinstance(parent, dict):
        return step
    if not isinstance(parent, list):
        raise PatchError(f"is {type_name(parent)}, so the path cannot go on", *path)
    if to_insert and step == "-":
        return len(parent)
    # Unlike the RFC, Kubernetes takes signs and leading zeros, and counts negative indices from the end.
    if not (digits := _INDEX.fullmatch(step)):
        raise PatchError("is not an index of this list", *path, step)
    index, slots = int(digits[1] + digits[2]), len(parent) + to_insert
    if not -slots <= index < slots:
        raise PatchError("is past the end of the list", *path, index)
    return index % slots
