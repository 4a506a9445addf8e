"""Which parts of an object a step may read and write. A step need not run again until one of them changes."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TypeAlias

from kubegraft.core.jsonvalues import Json
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS
from kubegraft.policy.expressions.paths import Path, Segment
from kubegraft.policy.mutation import compatibility
from kubegraft.policy.mutation.slots import Slot

#: Field names from the object's root, or from CONTAINERS. It stands for all that lies below.
Area: TypeAlias = tuple[str, ...]

WHOLE_OBJECT: Area = ()
CONTAINERS: Area = ("every container",)


def reading(areas: Iterable[Area]) -> frozenset[str]:
    """Shares a member with `writing(others)` exactly if an area lies at, above or below one of the others."""
    return _marks(areas, itself="below ", above="at ")


def writing(areas: Iterable[Area]) -> frozenset[str]:
    return _marks(areas, itself="at ", above="below ")


def _marks(areas: Iterable[Area], *, itself: str, above: str) -> frozenset[str]:
    marks = set()
    for area in (alias for each in areas for alias in _aliases(each)):
        marks.add(itself + "/".join(area))
        marks.update(above + "/".join(area[:length]) for length in range(len(area) + 1))
    return frozenset(marks)


def _aliases(area: Area) -> Iterator[Area]:
    yield area
    for spec in POD_SPECS:
        for name in CONTAINER_LISTS:
            containers = (*spec, name)
            if area[: len(containers)] == containers[: len(area)]:
                yield CONTAINERS
                return


def names_of(segments: Iterable[Segment]) -> Area:
    return tuple(map(str, takewhile(lambda segment: isinstance(segment, str), segments)))


def areas_of_path(path: Path, each: Path | None) -> list[Area]:
    if path.root == "containers":
        return [CONTAINERS + names_of(path.segments[1:])]
    if path.root == "item" and each is not None:
        return (
            [CONTAINERS + names_of(path.segments)] if is_all_containers(each) else areas_of_path(each, None)
        )
    # A Namespace is its own `namespace`.
    return [names_of(path.segments)] if path.root in ("object", "namespace") else []


def is_all_containers(each: Path) -> bool:
    return each.root == "containers" and len(each.segments) <= 1


def areas_of_fragment(fragment: Json, slot: Slot, area: Area) -> Iterator[Area]:
    if type(fragment) is not dict or not fragment or slot.definition == compatibility.RESOURCES:
        yield area
        return
    for key, member in fragment.items():
        yield from ((*area, rival) for rival in compatibility.rivals_of(key, slot))
        yield from areas_of_fragment(member, slot.child(key), (*area, key))
