"""The `json` verb: a JSON Patch, made safe to apply again and again."""

import re
from collections import defaultdict
from functools import lru_cache, reduce
from itertools import accumulate

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import MAX_DEPTH, Json, JsonObject
from kubegraft.core.suggestions import suggest
from kubegraft.patch import FailedTest, json_patch, pointer
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.positions import Positions, Sought
from kubegraft.policy.slots import Slot
from kubegraft.policy.typecheck import TypeChecker, TypeMismatch, fail_on

_MEMBERS = {
    "add": ("path", "value"),
    "remove": ("path",),
    "replace": ("path", "value"),
    "move": ("path", "from"),
    "copy": ("path", "from"),
    "test": ("path", "value"),
}
_POINTER = re.compile(rf"(?:/(?:[^~/]|~[01])*){{0,{MAX_DEPTH}}}")


def check_operation(operation: JsonObject, diagnostics: Diagnostics) -> None:
    verb = operation.get("op")
    if not isinstance(verb, str) or verb not in _MEMBERS:
        diagnostics.at("op").add(f"is not an operation; {suggest(str(verb), _MEMBERS)}")
        return
    for key in operation:
        if key not in ("op", "path", "value", "from"):
            diagnostics.at(key).add(f"is not a known field; {suggest(key, _MEMBERS[verb])}")
    for key in _MEMBERS[verb]:
        # A test for null asks whether the field is absent, and kubectl apply drops that null.
        if key not in operation and (verb, key) != ("test", "value"):
            diagnostics.at(key).add(f"is required for `{verb}`")
        elif key != "value" and not (isinstance(operation[key], str) and _POINTER.fullmatch(operation[key])):
            diagnostics.at(key).add(
                "must be a JSON Pointer such as /spec/replicas, with ~1 for a / inside a key"
            )


@lru_cache(maxsize=1024)
def slot_of(path: str, root: Slot) -> Slot:
    return reduce(_slot_below, pointer.split(path), root)


def _slot_below(parent: Slot, step: str) -> Slot:
    return parent.item if _is_index(step, parent) else parent.child(step)


def mismatches_of(operation: JsonObject, number: int, root: Slot) -> list[TypeMismatch]:
    """Checks a pointer and its value against the schema, as one nested fragment."""
    mismatches = []
    for member in ("path", "from") if operation["op"] in ("move", "copy") else ("path",):
        steps = pointer.split(operation[member])
        fragment = operation["value"] if operation["op"] in ("add", "replace") else None
        parents = list(accumulate(steps, _slot_below, initial=root))
        for step, parent in reversed(list(zip(steps, parents, strict=False))):
            fragment = [fragment] if _is_index(step, parent) else {step: fragment}
        checker = TypeChecker("json")
        checker.check(fragment, root)
        for found in checker.mismatches:
            inside = found.path[len(steps) :]
            at = operation[member] + pointer.join(inside)
            if inside or (len(found.path) == len(steps) and not found.is_unknown_field):
                mismatches.append(found._replace(path=(number, "value", *inside), pointer=at))
                continue
            fault, remedy = (
                f"`{found.path[-1] if found.path else '/'}` {found.fault}",
                found.remedy,
            )
            if not found.is_unknown_field:
                remedy = "write ~1 for a / inside a key, and an index or - for an item of a list"
            mismatches.append(found._replace(path=(number, member), pointer=at, fault=fault, remedy=remedy))
    return mismatches


def untested_removals(operations: list[JsonObject], root: Slot) -> list[int]:
    """Run again, a removal by index would take the next item too."""
    untested = []
    tested: list[str] = []
    for number, operation in enumerate(operations):
        deadline.check()
        path = operation["from" if operation["op"] == "move" else "path"]
        parent, _, last = path.rpartition("/")
        if operation["op"] == "test":
            tested.append(path)
        elif (
            operation["op"] in ("remove", "move")
            and _is_index(last, slot_of(parent, root))
            and not any(each == parent or f"{each}/".startswith(f"{path}/") for each in tested)
        ):
            untested.append(number)
    return untested


def apply_operations(operations: list[JsonObject], root: Slot, value: Json, at: str, draft: Draft) -> Json:
    present = _present_additions(value, operations, root, at, draft.positions)
    result = value
    for number, operation in enumerate(operations):
        deadline.check()
        verb = operation["op"]
        if number in present:
            continue
        if verb in ("remove", "move", "copy"):
            source = pointer.read(result, operation["path" if verb == "remove" else "from"])
            if source is None:
                continue
            if verb == "copy":
                draft.copied(source)
            if verb != "remove":
                draft.may_be_deeper = True
                landing = {"op": "add", "path": operation["path"], "value": source}
                fail_on(mismatches_of(landing, number, root), at)
        steps = [operation]
        if verb in ("add", "move", "copy"):
            steps = [*_missing_parents(result, operation["path"], root), operation]
        try:
            result = json_patch(result, steps)
        except FailedTest:
            return value
    return result


def _is_index(step: str, parent: Slot) -> bool:
    return parent.schema.type in ("array", None) and (step == "-" or bool(pointer.INDEX.fullmatch(step)))


def _missing_parents(value: Json, path: str, root: Slot) -> list[JsonObject]:
    """A missing list item is not made up: its index would be a guess."""
    steps = pointer.split(path)
    parents: list[JsonObject] = []
    for length in range(1, len(steps)):
        above, parent = pointer.join(steps[: length - 1]), pointer.join(steps[:length])
        if pointer.read(value, parent) is None:
            if type(parents[-1]["value"] if parents else pointer.read(value, above)) is list:
                return []
            empty: Json = [] if _is_index(steps[length], slot_of(parent, root)) else {}
            parents.append({"op": "add", "path": parent, "value": empty})
    return parents


def _present_additions(
    value: Json, operations: list[JsonObject], root: Slot, at: str, positions: Positions
) -> set[int]:
    """The operations that would put into a list what it has already.

    An item with a key is known by that, since other policies may have changed the rest of it. Items without
    one may belong together, as a flag and its value do, so they are skipped only if all are there.
    """
    additions: defaultdict[str, dict[int, Json]] = defaultdict(dict)
    reset: list[str] = []
    for number, operation in enumerate(operations):
        deadline.check()
        verb, path = operation["op"], operation["path"]
        parent, _, last = path.rpartition("/")
        is_insertion = verb in ("add", "copy") and (last == "-" or pointer.INDEX.fullmatch(last))
        if is_insertion and type(pointer.read(value, parent)) is list:
            if not any(f"{parent}/".startswith(f"{each}/") for each in reset):
                item = operation["value"] if verb == "add" else pointer.read(value, operation["from"])
                additions[parent][number] = item
        elif verb in ("add", "copy", "replace", "remove"):
            reset.append(path)  # what follows no longer finds the list as it was
    present: set[int] = set()
    for path, items in additions.items():
        live, slot = pointer.read(value, path), slot_of(path, root)
        if reset:
            live = [item for index, item in enumerate(live) if f"{path}/{index}" not in reset]
        if keys_of := slot.keys_function(live, list(items.values())):
            keys = zip(items, keys_of(list(items.values())), strict=True)
            present.update(number for number, key in keys if positions.of(key, keys_of, live, at + path))
        elif all(Sought(item, slot.item).is_in(live, at + path, positions) for item in items.values()):
            present.update(items)
    return present
