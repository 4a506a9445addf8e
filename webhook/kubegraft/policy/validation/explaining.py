"""Says why a value is on the wrong side of a pattern: where, what was expected, and on what evidence.

Like the tests, the explanations are closures, so their words are put together only once.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns, phrases
from kubegraft.policy.validation.comparing import Test
from kubegraft.policy.validation.compiling import compile_test, is_lenient
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import Evidence, evidence_at, evidence_for, sought, stable
from kubegraft.policy.validation.joins import compile_candidates
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Item, Place
from kubegraft.policy.validation.views import SIZE, entries_of, entries_slot, size_of


class Fault(NamedTuple):
    place: Place
    #: Such as "must not be true". Empty if there are `choices`.
    expected: str
    #: Empty unless the context `needs_evidence`.
    evidence: list[Evidence]
    #: It is enough to mend all the faults of one of these.
    choices: "tuple[list[Fault], ...]" = ()


#: Takes a value that has failed its test, and a place that holds it. Gives at least one fault.
Explain: TypeAlias = Callable[[Json, Place, RuleContext], list[Fault]]


class _Node(NamedTuple):
    """A part of a pattern, and where it stands."""

    pattern: Pattern
    slot: Slot
    wanted: bool
    #: The fields from the place that `Explain` is given down to the value. No place is made for each of them.
    keys: tuple[str, ...] = ()
    #: Whether the value is known to be there.
    is_set: bool = False

    @property
    def test(self) -> Test:
        return compile_test(self.pattern, self.slot, self.wanted)


def compile_explanation(pattern: Pattern, slot: Slot, wanted: bool) -> Explain:
    return _compile(_Node(pattern, slot, wanted))


def _compile(node: _Node) -> Explain:
    deadline.check()
    slot, wanted = node.slot, node.wanted
    match pattern := node.pattern:
        case patterns.Leaf():
            return _leaf(node, pattern)
        case patterns.Not(inner=inner):
            return _compile(node._replace(pattern=inner, wanted=not wanted))
        case patterns.IfSet(inner=inner):
            return _if_set(node, _compile(node._replace(pattern=inner, is_set=True)))
        case patterns.Fields():
            return _fields(node, pattern)
        case patterns.Count(inner=inner):
            return _view(
                node, _Node(inner, SIZE, wanted, is_set=True), _size, (dict, list), "a list or a map"
            )
        case patterns.Entries(inner=inner):
            return _view(node, _Node(inner, entries_slot(slot), wanted), _entries, (dict,), "a map")
        case patterns.Every(inner=inner):
            item = _Node(inner, slot.item, wanted)
            return _list(node, [_each_item(item) if wanted else _missing(item, fitting=False)])
        case patterns.Items(parts=parts):
            items = [_Node(each, slot.item, wanted) for each in parts]
            return _list(node, [_missing(each, fitting=True) if wanted else _present(each) for each in items])
    return _group(node)


def _leaf(node: _Node, pattern: patterns.Leaf) -> Explain:
    expected, keys, slot = phrases.must(pattern, node.wanted, is_set=node.is_set), node.keys, node.slot

    def explain(value: Json, base: Place, context: RuleContext) -> list[Fault]:
        place = base.below(keys, value)
        evidence = evidence_for(pattern, slot, place, context) if context.needs_evidence else []
        return [Fault(place, expected, evidence)]

    return explain


def _if_set(node: _Node, inner: Explain) -> Explain:
    return lambda value, base, context: (
        _at_fault(node, value, base, "must be set") if value is None else inner(value, base, context)
    )


def _fields(node: _Node, pattern: patterns.Fields) -> Explain:
    wanted, may_forbid = node.wanted, is_lenient(pattern, node.slot)
    nodes = {
        key: _Node(each, node.slot.child(key), wanted, (*node.keys, key))
        for key, each in pattern.members.items()
    }
    members = [(key, each.test, _compile(each)) for key, each in nodes.items()]

    def explain(value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) is not dict:
            return _at_fault(node, value, base, "must be a map")
        if len(members) == 1:  # so that is the one that failed
            key, _, explain_member = members[0]
            return explain_member(value.get(key) if value else None, base, context)
        fields, forbidden = value or {}, context.forbidden_in(value) if may_forbid else ()
        parts = [
            explain_member(fields.get(key), base, context)
            for key, test, explain_member in members
            if key not in forbidden and test(fields.get(key), context) is not wanted
        ]
        return _joined(node, value, base, parts)

    return explain


def _group(node: _Node) -> Explain:
    nodes = [node._replace(pattern=each) for each in patterns.children(node.pattern)]
    members = [(each.test, _compile(each)) for each in nodes]

    def explain(value: Json, base: Place, context: RuleContext) -> list[Fault]:
        parts = [
            each(value, base, context) for test, each in members if test(value, context) is not node.wanted
        ]
        return _joined(node, value, base, parts)

    return explain


def _view(
    node: _Node, inner: _Node, view_of: Callable[[Place], Place], types: tuple[type, ...], shape: str
) -> Explain:
    explain_view = _compile(inner)

    def explain(value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) not in types:
            return _at_fault(node, value, base, f"must be {shape}")
        view = view_of(base.below(node.keys, value))
        return explain_view(view.value, view, context)

    return explain


#: Finds the faults of a list, if it has any, by one pattern for its items.
_Search: TypeAlias = Callable[[Place, RuleContext], list[Fault]]


def _list(node: _Node, searches: list[_Search]) -> Explain:
    def explain(value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) is not list:
            return _at_fault(node, value, base, "must be a list")
        place = base.below(node.keys, value)
        return _joined(node, value, base, [search(place, context) for search in searches])

    return explain


def _each_item(item: _Node) -> _Search:
    test, explain = item.test, _compile(item)
    candidates = None if item.wanted else compile_candidates(item.pattern, item.slot)

    def search(in_list: Place, context: RuleContext) -> list[Fault]:
        faults = []
        for place in in_list.items(candidates(in_list.value or [], context) if candidates else None):
            deadline.check()
            if test(place.value, context) is not item.wanted:
                faults += explain(place.value, place, context)
        return faults

    return search


def _present(item: _Node) -> _Search:
    """For items that the list must not have. A plain value is said of the list, and not of each item."""
    each_item = _each_item(item)
    if not isinstance(item.pattern, patterns.Equal | patterns.OneOf):
        return each_item
    expected = f"must not {phrases.include(item.pattern, fitting=True)}"

    def search(in_list: Place, context: RuleContext) -> list[Fault]:
        faults = each_item(in_list, context)
        return faults if in_list.gathered is not None else [Fault(in_list, expected, _evidence_of(faults))]

    return search


def _missing(item: _Node, *, fitting: bool) -> _Search:
    """For an item that the list must have: one that fits the pattern, or one that does not."""
    pattern, test = item.pattern, item.test
    expected = f"must {phrases.include(pattern, fitting=fitting)}"

    def search(in_list: Place, context: RuleContext) -> list[Fault]:
        for each in in_list.value or ():
            if test(each, context) is fitting:
                return []
        evidence = []
        if context.needs_evidence:
            evidence = [Evidence((pattern, stable(in_list.address))), *sought(pattern, in_list, context)]
        return [Fault(in_list, expected, evidence)]

    return search


def _joined(node: _Node, value: Json, base: Place, parts: list[list[Fault]]) -> list[Fault]:
    """The faults of a pattern, from those of its parts."""
    if len(parts) == 1:
        return parts[0]
    faults = [fault for part in parts for fault in part]
    if parts and isinstance(node.pattern, patterns.AnyOf) != node.wanted:
        return faults
    place = base.below(node.keys, value)
    if not parts:
        return [Fault(place, "is not allowed", [Evidence((node.pattern, stable(place.address)))])]
    return [Fault(place, "", _evidence_of(faults), (*parts,))]


def _at_fault(node: _Node, value: Json, base: Place, expected: str) -> list[Fault]:
    place = base.below(node.keys, value)
    return [Fault(place, expected, evidence_at(node.pattern, place))]


def _size(of: Place) -> Place:
    return of._replace(value=size_of(of.value), is_size=True)


def _evidence_of(faults: list[Fault]) -> list[Evidence]:
    return [each for fault in faults for each in fault.evidence]


def _entries(of: Place) -> Place:
    entries = entries_of(of.value) or []
    places = [
        Place(each, (*of.address, Item(index, each["key"])), container=of.container)
        for index, each in enumerate(entries)
    ]
    return of._replace(value=entries, gathered=places)
