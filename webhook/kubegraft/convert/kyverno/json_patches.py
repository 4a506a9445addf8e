"""`patchesJson6902`."""

import functools
import re
from collections.abc import Iterator, Sequence

from kubegraft import manifests
from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno.functions import MASK
from kubegraft.convert.kyverno.terms import Constant, Index
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import ITEM, OBJECT, Copy, Location, spelt
from kubegraft.convert.logic import Check
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import Choice, Step, combined, nested
from kubegraft.core.errors import InputError
from kubegraft.core.fieldpaths import EVERY
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch import pointer
from kubegraft.patch.operations import VERBS

_QUOTED_MASK = re.compile(rf"""(?<=(["'])){MASK.pattern}(?=\1)""")
_INDEX = re.compile("-|-?[0-9]{1,9}")
_MEMBERS = ("op", "from", "path", "value")


def json_steps(text: str, variables: Variables) -> list[Step]:
    """In a loop, every operation must be on the loop's element."""
    shapes = variables.shapes
    each, root = shapes.each, ITEM if shapes.each else OBJECT
    operations = [_operation(written, variables) for written in _parse(text, variables)]
    match operations:
        case [{"op": "remove", "path": ""}] if each:
            return [Step("remove", True, each)]
        case [{"op": "replace", "path": "", "value": value}] if each and _is_scalar(value, root, shapes):
            return [Step("ensure", value, each)]
    if each and any(operation["path"] == "" and operation["op"] != "replace" for operation in operations):
        raise Declined("it inserts or removes items among other changes, which shifts the loop's indexes")
    fragments = [_as_fragment(operation, root, shapes) for operation in operations]
    if None not in fragments:
        return [Step("ensure", functools.reduce(combined, fragments), each)]
    lists = dict.fromkeys(_lists_entered(operations, root, shapes))
    first_items = [_first_item(path, each) for path in lists]
    return [*first_items, Step("json", operations, each), *_overwritten_variables(operations, root, shapes)]


def _parse(text: str, variables: Variables) -> list[JsonObject]:
    """Kyverno fills in the variables and then reads the YAML, so quotes decide a value's type."""
    masked = _QUOTED_MASK.sub(lambda mask: variables.as_text(mask[0]), variables.masked(text))
    try:
        documents = [document.value for document in manifests.read_values(masked.encode(), "")]
    except InputError as error:
        raise Declined.for_problems(error, "patchesJson6902: ") from None
    match documents:
        case [[_, *_] as operations] if all(isinstance(each, dict) for each in operations):
            return list(operations)
    raise Declined("patchesJson6902 must be a list of operations")


def _operation(written: JsonObject, variables: Variables) -> JsonObject:
    verb = written.get("op")
    required = {"op", "path", *(["from"] if verb in ("move", "copy") else [])}
    if verb not in VERBS or not required <= written.keys() <= set(_MEMBERS):
        raise Declined(
            f"patchesJson6902 has an operation with the wrong `op` or fields ({', '.join(written)})"
        )
    operation = {
        name: variables.masked_value(value) if name in ("op", "value") else _pointer(value, variables)
        for name in _MEMBERS
        if name in written
        for value in [written[name]]
    }
    if verb == "add" and operation["path"].endswith("/-1"):
        operation["path"] = operation["path"].removesuffix("1")
    return operation


def _pointer(text: Json, variables: Variables) -> str:
    """The operation's path. In a loop, it is made relative to the loop's element."""
    if not isinstance(text, str) or not text.startswith("/"):
        raise Declined("patchesJson6902 has a path that does not start with /")
    parts = [variables.unmasked(part, typed=True) for part in pointer.split(text)]
    if each := variables.shapes.each:
        depths = iter(range(len(each) + 1))
        start = [Index(next(depths)) if part is EVERY else Constant(str(part)) for part in (*each[1:], EVERY)]
        if parts[: len(start)] != start:
            raise Declined(f"it loops over `{spelt(each)}`, but a path leads elsewhere than to the element")
        del parts[: len(start)]
    names = [str(part.value) for part in parts if isinstance(part, Constant)]
    if len(names) < len(parts):
        raise Declined("patchesJson6902 has a variable in a path, and `$from` gives only values")
    return pointer.join(names)


def _location(path: str, root: Location, shapes: Shapes) -> Location:
    """A JSON Pointer as a Location, in which -1 is the end of a list."""
    location = root
    for part in pointer.split(path):
        is_index = _INDEX.fullmatch(part) and shapes.type_at(location) in ("array", None)
        location = (*location, (-1 if part == "-" else int(part)) if is_index else part)
    return location


def _is_scalar(value: Json, path: Location, shapes: Shapes) -> bool:
    if isinstance(value, Copy | Choice):
        is_text = isinstance(value, Copy) and value.pattern is not None
        return is_text or shapes.type_at(path) not in ("array", "object", None)
    return not isinstance(value, dict | list | None)


def _as_fragment(operation: JsonObject, root: Location, shapes: Shapes) -> Json:
    """The fragment with which `ensure` does what the operation does, or None."""
    path, value = _location(operation["path"], root, shapes), operation.get("value")
    # Kyverno's `replace` fails on an absent field, and a `$from` of that same field skips the step.
    rewrites = operation["op"] == "replace" and isinstance(value, Copy) and value.path == path
    if (operation["op"] != "add" and not rewrites) or _indexes(path[:-1]) or path == root:
        return None
    if _appends_variable(operation, path, shapes):
        return nested(path[1:-1], [value])
    return nested(path[1:], value) if not _indexes(path) and _is_scalar(value, path, shapes) else None


def _indexes(path: Location) -> list[int]:
    return [part for part in path if isinstance(part, int)]


def _appends_variable(operation: JsonObject, path: Location, shapes: Shapes) -> bool:
    is_appended = operation["op"] == "add" and path[-1] == -1 and isinstance(operation.get("value"), dict)
    return is_appended and shapes.at(path).definition == "EnvVar"


def _overwritten_variables(
    operations: Sequence[JsonObject], root: Location, shapes: Shapes
) -> Iterator[Step]:
    """Of two variables with one name the later wins, but a `json` step does not add the second."""
    for operation in operations:
        path, variable = _location(operation["path"], root, shapes), operation.get("value", {})
        if not _appends_variable(operation, path, shapes):
            continue
        name, indexes = variable.get("name"), _indexes(path[:-1])
        is_tested = any(other["op"] == "test" for other in operations)
        if is_tested or (indexes and (shapes.each or min(indexes) < 0 or not isinstance(name, str))):
            raise Declined(f"no step can overwrite a variable that `{operation['path']}` may have already")
        if indexes:
            yield Step("ensure", variable, path[:-1], Check((*ITEM, "name"), "In", (name,)))
        else:
            yield Step("ensure", nested(path[1:-1], [variable]), shapes.each)


def _lists_entered(operations: Sequence[JsonObject], root: Location, shapes: Shapes) -> Iterator[Location]:
    """The lists whose first or last item an `add` goes through, and which may have none."""
    paths = [_location(operation["path"], root, shapes) for operation in operations]
    for number, (operation, path) in enumerate(zip(operations, paths, strict=True)):
        for length in range(2, len(path) - 1) if operation["op"] == "add" else ():
            items = path[:length]
            is_filled = any(items[: len(each)] == each or each[:-1] == items for each in paths[:number])
            if path[length] not in (0, -1) or items[-1] == "containers" or is_filled:
                continue
            if "/-/" in operation["path"] or -1 in items:
                raise Declined(f"`{operation['path']}` may lead through items that Kyverno would make up")
            yield items


def _first_item(items: Location, each: Location) -> Step:
    """Kyverno creates the item that a path leads through, and a `json` step does not."""
    addition = {"op": "add", "path": pointer.join([*map(str, items[1:]), "-"]), "value": {}}
    return Step("json", [addition], each, Check((*items, 0), "DoesNotExist"))
