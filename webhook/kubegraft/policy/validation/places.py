"""Where a value is, in terms that a refusal may show. Only a rule that is violated needs to know."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, escaped, follow, spell_segment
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

    @property
    def is_container(self) -> bool:
        return bool(self.container) and self.address[-2] in CONTAINER_LISTS

    def child(self, key: str) -> "Place":
        return self.below((key,), dig(self.value, key))

    def below(self, keys: tuple[str, ...], value: Json) -> "Place":
        """Where those fields lead, for a caller who has the value already."""
        return Place(value, self.address + keys, None, self.container) if keys else self

    def items(self, positions: Iterable[int] | None = None) -> "list[Place]":
        if self.gathered is not None:
            return self.gathered if positions is None else [self.gathered[each] for each in positions]
        values = self.value if type(self.value) is list else []
        hidden = self.address[:1] == ("lookups",)
        holds_containers = bool(self.address) and self.address[-1] in CONTAINER_LISTS and not hidden
        return [
            Place(
                value,
                (*self.address, Item(index, name, hidden)),
                None,
                name if holds_containers else self.container,
            )
            for index in (range(len(values)) if positions is None else positions)
            for value in [values[index]]
            for name in [_name_of(value)]
        ]


def _name_of(item: Json) -> str:
    name = dig(item, "name") or dig(item, "metadata", "name")
    return name if type(name) is str else ""


def locate(path: Path, context: RuleContext, item: Place | None = None) -> list[Place]:
    """Like `path.find`. It leaves out a field that Kubernetes forbids on its container."""
    if is_every_container(path):
        return _containers(context)
    bound = path.bound(context)
    places = [item if item and path.root == "item" else _root(bound, context)]
    for depth, segment in enumerate(bound.segments):
        places = [found for place in places for found in _step(place, segment, context)]
        if key := path.keys.get(depth):  # what it found is a value, and so is not shown
            places = [each._replace(address=(*each.address[:-1], Item(0, key.text))) for each in places]
    return places


def is_every_container(path: Path) -> bool:
    return path.root == "containers" and path.segments == (EVERY,) and not path.keys


def cut(path: Path, segments: FieldPath) -> Path:
    """With the same root, and segments that start like its own."""
    other = copy.copy(path)
    other.segments = segments
    other.keys = {depth: key for depth, key in path.keys.items() if depth < len(segments)}
    return other


def _root(path: Path, context: RuleContext) -> Place:
    if path.root == "object":
        return Place(context.object, ())
    (value,) = cut(path, ()).find(context)
    if path.root != "containers":
        return Place(value, (path.root,))
    first_spec = _address(context.pod_specs[0]) if context.pod_specs else ()
    return Place(value, (*first_spec, "containers"), _containers(context))


def _containers(context: RuleContext) -> list[Place]:
    if (places := context.container_places) is None:
        specs = [Place(follow(context.object, each)[0], _address(each)) for each in context.pod_specs]
        lists = [spec.child(name) for spec in specs for name in CONTAINER_LISTS if name in spec.value]
        places = context.container_places = [each for in_list in lists for each in in_list.items()]
    return places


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
        f"[{each}]" if isinstance(each, Item) else spell_segment(each[:_LONGEST_NAME]) for each in address
    ]
    return escaped("".join(parts).removeprefix("."))


def printable(name: str) -> str:
    return escaped(name[:_LONGEST_NAME])
