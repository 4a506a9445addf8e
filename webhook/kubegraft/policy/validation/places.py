"""Where a value is, in terms that a refusal may show. Only a rule that is violated needs to know."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, follow, spell_field
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.validation.context import RuleContext

_LONGEST_NAME = 253
_FROM_THE_WORKLOAD = [("metadata", name) for name in ("name", "generateName", "namespace")]


class Item(NamedTuple):
    """Of a list. It is shown by its name, if it has one."""

    position: int
    name: str = ""
    #: Then it is not shown at all: the requester may have no right to know of it.
    is_looked_up: bool = False

    def __str__(self) -> str:
        return "*" if self.is_looked_up else printable(self.name) or str(self.position)


#: From the top of what was applied, or else from a root such as `namespace`.
Address: TypeAlias = tuple[str | Item, ...]


class Place(NamedTuple):
    value: Json
    address: Address
    #: The items of a list that is in no one place, such as `containers`.
    gathered: "list[Place] | None" = None
    #: The name of the container that it is, or is in.
    container: str = ""
    #: Whether it is the size of what is at the address.
    is_size: bool = False

    def child(self, key: str) -> "Place":
        return Place(dig(self.value, key), (*self.address, key), container=self.container)

    def items(self) -> "list[Place]":
        if self.gathered is not None:
            return self.gathered
        hidden = self.address[:1] == ("lookups",)
        holds_containers = bool(self.address) and self.address[-1] in CONTAINER_LISTS and not hidden
        return [
            Place(
                value,
                (*self.address, Item(index, name, hidden)),
                None,
                name if holds_containers else self.container,
            )
            for index, value in enumerate(self.value if type(self.value) is list else ())
            for name in [_name_of(value)]
        ]


def _name_of(item: Json) -> str:
    name = dig(item, "name") or dig(item, "metadata", "name")
    return name if type(name) is str else ""


def locate(path: Path, context: RuleContext, item: Place | None = None) -> list[Place]:
    """Like `path.find`. It leaves out a field that Kubernetes forbids on its container."""
    bound = path.bound(context)
    places = [item if item and path.root == "item" else _root(bound, context)]
    for depth, segment in enumerate(bound.segments):
        places = [found for place in places for found in _step(place, segment, context)]
        if key := path.keys.get(depth):  # what it found is a value, and so is not shown
            places = [each._replace(address=(*each.address[:-1], Item(0, key.text))) for each in places]
    return places


def cut(path: Path, segments: FieldPath) -> Path:
    """With the same root, and segments that start like its own."""
    other = copy.copy(path)
    other.segments = segments
    other.keys = {depth: key for depth, key in path.keys.items() if depth < len(segments)}
    return other


def _root(path: Path, context: RuleContext) -> Place:
    (value,) = cut(path, ()).find(context)
    if path.root != "containers":
        return Place(value, () if path.root == "object" else (path.root,))
    specs = [Place(follow(context.object, each)[0], _address(each)) for each in context.pod_specs]
    gathered = [each for spec in specs for name in CONTAINER_LISTS for each in spec.child(name).items()]
    return Place(value, (*(specs[0].address if specs else ()), "containers"), gathered)


def _address(path: FieldPath) -> tuple[str | Item, ...]:
    return tuple(Item(step, "") if isinstance(step, int) else str(step) for step in path)


def _step(place: Place, segment: Segment, context: RuleContext) -> Iterator[Place]:
    if isinstance(segment, str):
        if segment not in context.forbidden_in(place.value):
            yield place.child(segment)
    elif segment is EVERY:
        yield from map(place.child, place.value) if type(place.value) is dict else place.items()
    else:
        absent = Place(None, (*place.address, Item(segment)), container=place.container)
        yield absent if follow(place.value, [segment]) == [None] else place.items()[segment]


def as_applied(address: Address, context: RuleContext) -> Address:
    """For a Pod that a workload would make, its fields are shown in the workload's template."""
    is_templated = address[:1] in (("spec",), ("metadata",)) and address[:2] not in _FROM_THE_WORKLOAD
    return (*context.template, *address) if is_templated else address


def spell_address(address: Sequence[str | Item]) -> str:
    parts = [
        f"[{each}]" if isinstance(each, Item) else spell_field(("_", each[:_LONGEST_NAME]))[1:]
        for each in address
    ]
    return "".join(parts).removeprefix(".")


def printable(name: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in name[:_LONGEST_NAME])
