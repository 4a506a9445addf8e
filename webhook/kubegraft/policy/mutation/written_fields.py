"""The fields that a step may set, known without an object. They decide which subresources a policy needs."""

from collections.abc import Iterator

from kubegraft.core.fieldpaths import EVERY, FieldPath
from kubegraft.core.jsonvalues import Json
from kubegraft.patch import pointer
from kubegraft.policy.matching.subresources import fields_of
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.mutation.verbs import JsonPatch, Templated


def written_by(step: Step) -> list[FieldPath]:
    """`containers` is taken for a Pod's. No subresource reaches those of a template."""
    verb = step.verb
    if isinstance(verb, JsonPatch):
        below = [field for operation in verb.template for field in _of_operation(operation)]
    elif isinstance(verb, Templated):
        below = list(_leaves(verb.template))
    else:
        return []  # no subresource adds an item for `remove` to drop, or changes an image
    if step.each is None:
        return below
    lists = [each[:-1] if each[-1] is EVERY else each for each in fields_of(step.each)]
    return [(*items, EVERY, *field) for items in lists for field in below]


def _of_operation(operation: Json) -> Iterator[FieldPath]:
    for member in {"test": (), "move": ("path", "from")}.get(operation["op"], ("path",)):
        steps = pointer.split(operation[member])
        path = tuple(EVERY if step == "-" or pointer.INDEX.fullmatch(step) else step for step in steps)
        is_new_item = operation["op"] == "add" and path[-1:] == (EVERY,)
        yield from ((*path, *rest) for rest in _leaves(operation["value"] if is_new_item else None))


def _leaves(fragment: Json) -> Iterator[FieldPath]:
    if type(fragment) is dict and fragment and not any(key.startswith("$") for key in fragment):
        yield from ((key, *rest) for key, member in fragment.items() for rest in _leaves(member))
    elif type(fragment) is list and fragment:
        yield from ((EVERY, *rest) for item in fragment for rest in _leaves(item))
    else:
        yield ()
