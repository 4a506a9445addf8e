"""Says why a value is on the wrong side of a pattern: where, what was expected, and on what evidence.

Like the tests, the explanations are a tree that is made in advance, so their words are put together
only once.
"""

from abc import abstractmethod
from typing import NamedTuple

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns, phrases
from kubegraft.policy.validation.compiling import compile_test, is_lenient
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import Evidence, evidence_at, evidence_for, sought, stable
from kubegraft.policy.validation.joins import compile_candidates
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Item, Place
from kubegraft.policy.validation.views import SIZE, entries_of, entries_slot, size_of


class Fault:
    def __init__(
        self,
        place: Place,
        expected: str,
        evidence: list[Evidence],
        choices: "list[list[Fault]] | None" = None,
    ) -> None:
        self.place = place
        #: Such as "must not be true". Empty if there are `choices`.
        self.expected = expected
        #: May be empty unless the context `needs_evidence`.
        self.evidence = evidence
        #: It is enough to mend all the faults of one of these.
        self.choices = choices


class _Node(NamedTuple):
    """A part of a pattern, and where it stands."""

    pattern: Pattern
    slot: Slot
    wanted: bool
    #: The fields from the place that `explain` is given down to the value. No place is made for each of them.
    keys: tuple[str, ...] = ()
    #: Whether the value is known to be there.
    is_set: bool = False


class Explanation:
    def __init__(self, node: _Node) -> None:
        self._pattern, self._wanted, self._keys = node.pattern, node.wanted, node.keys
        self._test = compile_test(node.pattern, node.slot, node.wanted)
        self._needs_all = isinstance(node.pattern, patterns.AnyOf) != node.wanted

    def fails(self, value: Json, context: RuleContext) -> bool:
        return self._test.fits(value, context) is not self._wanted

    @abstractmethod
    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        """Takes a value that `fails`, and a place that holds it. Gives at least one fault."""

    def _at_fault(self, value: Json, base: Place, expected: str) -> list[Fault]:
        place = base.below(self._keys, value)
        return [Fault(place, expected, evidence_at(self._pattern, place))]

    def _joined(self, value: Json, base: Place, parts: list[list[Fault]]) -> list[Fault]:
        """Its faults, from those of its parts."""
        if len(parts) == 1:
            return parts[0]
        faults = [fault for part in parts for fault in part]
        if parts and self._needs_all:
            return faults
        place = base.below(self._keys, value)
        if not parts:
            return [Fault(place, "is not allowed", [Evidence((self._pattern, stable(place.address)))])]
        return [Fault(place, "", _evidence_of(faults), parts)]


def compile_explanation(pattern: Pattern, slot: Slot, wanted: bool) -> Explanation:
    return _compile(_Node(pattern, slot, wanted))


def _compile(node: _Node) -> Explanation:
    deadline.check()
    pattern, slot, wanted = node.pattern, node.slot, node.wanted
    match pattern:
        case patterns.Leaf():
            return _Leaf(node, pattern)
        case patterns.Not(inner=inner):
            return _compile(node._replace(pattern=inner, wanted=not wanted))
        case patterns.IfSet(inner=inner):
            return _IfSet(node, node._replace(pattern=inner, is_set=True))
        case patterns.Fields():
            return _Fields(node, pattern)
        case patterns.Count(inner=inner):
            return _Count(node, _Node(inner, SIZE, wanted, is_set=True))
        case patterns.Entries(inner=inner):
            return _Entries(node, _Node(inner, entries_slot(slot), wanted))
        case patterns.Every(inner=inner):
            item = _Node(inner, slot.item, wanted)
            return _List(node, [_EachItem(item) if wanted else _Missing(item, fitting=False)])
        case patterns.Items(parts=parts):
            items = [_Node(each, slot.item, wanted) for each in parts]
            return _List(node, [_Missing(each, fitting=True) if wanted else _present(each) for each in items])
    return _Group(node)


class _Leaf(Explanation):
    def __init__(self, node: _Node, pattern: patterns.Leaf) -> None:
        super().__init__(node)
        self._leaf, self._slot = pattern, node.slot
        self._expected = phrases.must(pattern, node.wanted, is_set=node.is_set)

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        place = base.below(self._keys, value)
        evidence = evidence_for(self._leaf, self._slot, place, context) if context.needs_evidence else []
        return [Fault(place, self._expected, evidence)]


class _Fields(Explanation):
    def __init__(self, node: _Node, pattern: patterns.Fields) -> None:
        super().__init__(node)
        self._may_forbid = is_lenient(pattern, node.slot)
        self._members = [
            (key, _compile(_Node(each, node.slot.child(key), node.wanted, (*node.keys, key))))
            for key, each in pattern.members.items()
        ]

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) is not dict:
            return self._at_fault(value, base, "must be a map")
        fields: JsonObject = value or {}
        if len(self._members) == 1:  # so that is the one that failed
            key, member = self._members[0]
            return member.explain(fields.get(key), base, context)
        forbidden = context.forbidden_in(value) if self._may_forbid else ()
        parts = [
            member.explain(fields.get(key), base, context)
            for key, member in self._members
            if key not in forbidden and member.fails(fields.get(key), context)
        ]
        return self._joined(value, base, parts)


class _Group(Explanation):
    def __init__(self, node: _Node) -> None:
        super().__init__(node)
        self._parts = [_compile(node._replace(pattern=each)) for each in patterns.children(node.pattern)]

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        parts = [each.explain(value, base, context) for each in self._parts if each.fails(value, context)]
        return self._joined(value, base, parts)


class _Wrapper(Explanation):
    def __init__(self, node: _Node, inner: _Node) -> None:
        super().__init__(node)
        self._inner = _compile(inner)


class _IfSet(_Wrapper):
    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is None:
            return self._at_fault(value, base, "must be set")
        return self._inner.explain(value, base, context)


class _Count(_Wrapper):
    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if (size := size_of(value)) is None:
            return self._at_fault(value, base, "must be a list or a map")
        of = base.below(self._keys, value)
        return self._inner.explain(size, Place(size, of.address, of.container, is_size=True), context)


class _Entries(_Wrapper):
    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if (entries := entries_of(value)) is None:
            return self._at_fault(value, base, "must be a map")
        of = base.below(self._keys, value)
        places = [of.below((Item(index, each["key"]),), each) for index, each in enumerate(entries)]
        return self._inner.explain(entries, of.gathering(places), context)


class _Search:
    @abstractmethod
    def faults(self, in_list: Place, context: RuleContext) -> list[Fault]:
        """Those of a list, if it has any, by one pattern for its items."""


class _List(Explanation):
    def __init__(self, node: _Node, searches: list[_Search]) -> None:
        super().__init__(node)
        self._searches = searches

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) is not list:
            return self._at_fault(value, base, "must be a list")
        place = base.below(self._keys, value)
        return self._joined(value, base, [each.faults(place, context) for each in self._searches])


class _EachItem(_Search):
    def __init__(self, item: _Node) -> None:
        self._item = _compile(item)
        self._candidates = None if item.wanted else compile_candidates(item.pattern, item.slot)

    def faults(self, in_list: Place, context: RuleContext) -> list[Fault]:
        items: list[Json] = in_list.value or []
        faults: list[Fault] = []
        for position in self._candidates(items, context) if self._candidates else range(len(items)):
            if self._item.fails(items[position], context):
                deadline.check()
                faults += self._item.explain(items[position], in_list.item(position), context)
        return faults


def _present(item: _Node) -> _Search:
    """For items that the list must not have."""
    return _PlainValue(item) if isinstance(item.pattern, patterns.Equal | patterns.OneOf) else _EachItem(item)


class _PlainValue(_EachItem):
    """It is said of the list, and not of each item."""

    def __init__(self, item: _Node) -> None:
        super().__init__(item)
        self._expected = f"must not {phrases.include(item.pattern, fitting=True)}"

    def faults(self, in_list: Place, context: RuleContext) -> list[Fault]:
        faults = super().faults(in_list, context)
        return (
            faults if in_list.gathered is not None else [Fault(in_list, self._expected, _evidence_of(faults))]
        )


class _Missing(_Search):
    """For an item that the list must have: one that fits the pattern, or one that does not."""

    def __init__(self, item: _Node, *, fitting: bool) -> None:
        self._pattern, self._fitting = item.pattern, fitting
        self._test = compile_test(item.pattern, item.slot, item.wanted)
        self._expected = f"must {phrases.include(item.pattern, fitting=fitting)}"

    def faults(self, in_list: Place, context: RuleContext) -> list[Fault]:
        for each in in_list.value or ():
            if self._test.fits(each, context) is self._fitting:
                return []
        evidence = []
        if context.needs_evidence:
            evidence = [
                Evidence((self._pattern, stable(in_list.address))),
                *sought(self._pattern, in_list, context),
            ]
        return [Fault(in_list, self._expected, evidence)]


def _evidence_of(faults: list[Fault]) -> list[Evidence]:
    return [each for fault in faults for each in fault.evidence]
