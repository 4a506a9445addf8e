"""Which parts of an object a step may read and write, so that the fixpoint can skip steps.

An area is a path of field names, and stands for all that lies below it. A step must run again only if another
has written at, above or below an area that it reads. To make that one `&`, areas are compiled to marks,
each a bit: a write leaves "at P" for its path P, and "below Q" for P and each parent Q. A read looks for the
reverse. Too wide an area only costs time, but too narrow a one gives a wrong result.
"""

import threading
from collections.abc import Iterable, Iterator
from itertools import takewhile

from kubegraft.core.fieldpaths import FieldPath, Segment, overlap, spell
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.mutation import implied
from kubegraft.policy.slots import Slot

WHOLE_OBJECT: FieldPath = ()
CONTAINERS: FieldPath = ("every container",)  # a made-up root, for any container in any of the lists

_MAX_BITS = 1024  # further marks share these
_bits: dict[str, int] = {}
_numbering = threading.Lock()


def reading(areas: Iterable[FieldPath]) -> int:
    """Shares a bit with `writing(others)` if an area lies at, above or below one of the others."""
    return _marks(areas, itself="below ", above="at ")


def writing(areas: Iterable[FieldPath]) -> int:
    return _marks(areas, itself="at ", above="below ")


def _marks(areas: Iterable[FieldPath], *, itself: str, above: str) -> int:
    marks = 0
    for area in (alias for each in areas for alias in _aliases(each)):
        marks |= _bit(itself + spell("", area))
        for length in range(len(area) + 1):
            marks |= _bit(above + spell("", area[:length]))
    return marks


def _bit(mark: str) -> int:
    with _numbering:
        if len(_bits) < _MAX_BITS:
            _bits.setdefault(mark, len(_bits))
        return 1 << _bits.get(mark, hash(mark) % _MAX_BITS)


def _aliases(area: FieldPath) -> Iterator[FieldPath]:
    yield area
    if any(overlap(area, (*spec, name)) for spec in POD_SPECS for name in CONTAINER_LISTS):
        yield CONTAINERS


def names_of(segments: Iterable[Segment]) -> FieldPath:
    return tuple(takewhile(lambda segment: isinstance(segment, str), segments))


def areas_of_path(path: Path, each: Path | None) -> list[FieldPath]:
    if path.root == "containers":
        return [CONTAINERS + names_of(path.segments[1:])]
    if path.root == "item" and each is not None:
        in_container = CONTAINERS + names_of(path.segments)
        return [in_container] if is_all_containers(each) else areas_of_path(each, None)
    # When the object is a Namespace, `namespace` reads the object itself.
    return [names_of(path.segments)] if path.root in ("object", "namespace") else []


def is_all_containers(each: Path) -> bool:
    return each.root == "containers" and len(each.segments) <= 1


def areas_of_fragment(fragment: Json, slot: Slot, area: FieldPath) -> Iterator[FieldPath]:
    if type(fragment) is not dict or not fragment or slot.definition == implied.RESOURCES:
        yield area
        return
    for key, member in fragment.items():
        yield from areas_of_fragment(member, slot.child(key), (*area, key))
