"""Where a value is, in terms that a refusal may show. Only a rule that is violated needs to know."""

from typing import Final, TypeAlias

from kubegraft.core.fieldpaths import EVERY, FieldPath, Segment, escaped, follow, spell_segment
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.validation.context import RuleContext

_LONGEST_NAME: Final = 253
_FROM_THE_WORKLOAD: Final = [("metadata", name) for name in ("name", "generateName", "namespace")]


class Item:
    """Of a list. It is shown by its name, if it has one."""

    def __init__(self, position: int, name: str = "", is_looked_up: bool = False) -> None:
        self.position = position
        self.name = name
        #: Then it is not shown at all: the requester may have no right to know of it.
        self.is_looked_up = is_looked_up

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and self.position == other.position and self.name == other.name

    def __str__(self) -> str:
        return "*" if self.is_looked_up else printable(self.name) or str(self.position)


#: From the top of what was applied, or else from a root such as `namespace`.
Address: TypeAlias = tuple[str | Item, ...]


class Place:
    """It is never changed."""

    def __init__(
        self,
        value: Json,
        address: Address,
        container: str = "",
        gathered: "list[Place] | None" = None,
        is_size: bool = False,
    ) -> None:
        self.value = value
        self.address = address
        #: The name of the container that it is, or is in.
        self.container = container
        #: The items of a list that is in no one place, such as `containers`.
        self.gathered = gathered
        #: Whether it is the size of what is at the address.
        self.is_size = is_size

    @property
    def is_container(self) -> bool:
        return bool(self.container) and self.address[-2] in CONTAINER_LISTS

    def child(self, key: str) -> "Place":
        return self.below((key,), self.value.get(key) if type(self.value) is dict else None)

    def below(self, keys: Address, value: Json) -> "Place":
        """Where those fields lead, for a caller who has the value already."""
        return Place(value, self.address + keys, self.container) if keys else self

    def gathering(self, places: "list[Place]") -> "Place":
        """The same address, for a list of what is in those places."""
        return Place([each.value for each in places], self.address, self.container, places, self.is_size)

    def item(self, position: int) -> "Place":
        if self.gathered is not None:
            return self.gathered[position]
        value, address = self.value[position], self.address
        name, hidden = _name_of(value), bool(address) and address[0] == "lookups"
        is_container = bool(address) and address[-1] in CONTAINER_LISTS and not hidden
        return Place(
            value, (*address, Item(position, name, hidden)), name if is_container else self.container
        )

    def items(self) -> "list[Place]":
        if self.gathered is not None:
            return self.gathered
        return [self.item(each) for each in range(len(self.value))] if type(self.value) is list else []


def _name_of(item: Json) -> str:
    name = (item.get("name") or dig(item, "metadata", "name")) if type(item) is dict else None
    return name if type(name) is str else ""


def locate(path: Path, context: RuleContext, item: Place | None = None) -> list[Place]:
    """Like `path.find`. It leaves out a field that Kubernetes forbids on its container."""
    if is_every_container(path):
        return container_places(context)
    bound = path.bound(context)
    places = [item if item and path.root == "item" else _root(bound, context)]
    for depth, segment in enumerate(bound.segments):
        places = [found for place in places for found in _step(place, segment, context)]
        if key := path.keys.get(depth):  # what it found is a value, and so is not shown
            places = [Place(it.value, (*it.address[:-1], Item(0, key.text)), it.container) for it in places]
    return places


def is_every_container(path: Path) -> bool:
    return path.root == "containers" and path.segments == (EVERY,) and not path.keys


def _root(path: Path, context: RuleContext) -> Place:
    if path.root == "object":
        return Place(context.object, ())
    (value,) = path.cut(()).find(context)
    if path.root != "containers":
        return Place(value, (path.root,))
    first_spec = _address(context.pod_specs[0]) if context.pod_specs else ()
    return Place(value, (*first_spec, "containers"), gathered=container_places(context))


def container_places(context: RuleContext) -> list[Place]:
    places: list[Place] | None = context.container_places
    if places is None:
        specs = [Place(follow(context.object, each)[0], _address(each)) for each in context.pod_specs]
        lists = [spec.child(name) for spec in specs for name in CONTAINER_LISTS if name in spec.value]
        places = context.container_places = [each for in_list in lists for each in in_list.items()]
    return places


def _address(path: FieldPath) -> Address:
    return tuple([Item(step, "") if isinstance(step, int) else str(step) for step in path])


def _step(place: Place, segment: Segment, context: RuleContext) -> list[Place]:
    if isinstance(segment, str):
        return [] if segment in context.forbidden.get(id(place.value), ()) else [place.child(segment)]
    if not isinstance(segment, int):
        return [place.child(key) for key in place.value] if type(place.value) is dict else place.items()
    if follow(place.value, [segment]) == [None]:
        return [Place(None, (*place.address, Item(segment)), place.container)]
    return [place.item(segment)]


def as_applied(address: Address, context: RuleContext) -> Address:
    """For a Pod that a workload would make, its fields are shown in the workload's template."""
    template: Address = context.template
    if template and address and address[0] in ("spec", "metadata") and address[:2] not in _FROM_THE_WORKLOAD:
        return template + address
    return address


def spell_address(address: Address) -> str:
    parts = [
        spell_segment(each[:_LONGEST_NAME]) if isinstance(each, str) else f"[{each}]" for each in address
    ]
    return escaped("".join(parts).removeprefix("."))


def printable(name: str) -> str:
    return escaped(name[:_LONGEST_NAME])
