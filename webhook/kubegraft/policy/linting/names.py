"""Names in a step that fit the schema, but that the API server's validation refuses."""

import re
from collections.abc import Iterator

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json
from kubegraft.kube import constraints
from kubegraft.patch import pointer
from kubegraft.policy.matching import selectors
from kubegraft.policy.mutation import operations
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.slots import Slot

_RESOURCE = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.+|.+/.+")
_REFUSED = "the API server refuses every object with this {}; {}"


def bad_names(step: Step, root: Slot) -> Iterator[tuple[FieldPath, str]]:
    """Each with its path in the verb's argument."""
    if step.verb.name != "json":
        yield from _bad_names_in(step.verb.template, root, ())
        return
    for number, each in enumerate(step.verb.template):
        if each["op"] in ("add", "replace") and (steps := pointer.split(each["path"])):
            if message := _bad_key(steps[-1], operations.slot_of(pointer.join(steps[:-1]), root)):
                yield (number, "path"), message
            yield from _bad_names_in(each["value"], operations.slot_of(each["path"], root), (number, "value"))


def _bad_names_in(value: Json, slot: Slot, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    deadline.check()
    if type(value) is list:
        for index, item in enumerate(value):
            yield from _bad_names_in(item, slot.item, (*path, index))
    elif type(value) is dict:
        for key, member in value.items():
            if member is not None and not key.startswith("$") and (message := _bad_key(key, slot)):
                yield (*path, key), message
            yield from _bad_names_in(member, slot.child(key), (*path, key))
    elif (slot.owner, slot.field) == ("Container", "name") and type(value) is str and "*" in value:
        yield path, _REFUSED.format("name", "to change every container, use `each: containers`")


def _bad_key(key: str, slot: Slot) -> str | None:
    field = (slot.owner, slot.field)
    if field == ("ObjectMeta", "annotations") and not selectors.KEY.fullmatch(key.lower()):
        return _REFUSED.format("annotation", selectors.KEY_RULE)
    if field in constraints.LABEL_MAPS and not selectors.KEY.fullmatch(key):
        return _REFUSED.format("label", selectors.KEY_RULE)
    is_amounts = slot.owner == "ResourceRequirements" and slot.field in ("limits", "requests")
    if is_amounts and not _RESOURCE.fullmatch(key):
        return _REFUSED.format("resource", "use cpu, memory, ephemeral-storage, or a name with a domain")
    return None
