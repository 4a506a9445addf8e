"""Says why a value is on the wrong side of a pattern: where, what was expected, and on what evidence.

Like the tests, the explanations are a tree that is made in advance, so their words are put together
only once.
"""

from abc import abstractmethod
from typing import Final, NamedTuple

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns, phrases
from kubegraft.policy.validation.compiling import compile_test, is_lenient
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import Evidence, evidence_at, evidence_for, sought, stable
from kubegraft.policy.validation.joins import compile_candidates
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Address, Item, Place, spell_address
from kubegraft.policy.validation.views import SIZE, entries_of, entries_slot, size_of

_NO_EVIDENCE: Final[list[Evidence]] = []


class Demand:
    """What is expected of the value under some fields."""

    def __init__(self, keys: Address, expected: str) -> None:
        self.keys = keys
        #: Such as "must not be true".
        self.expected = expected
        self.sentence = f"{spell_address(keys)} {expected}"


class Fault:
    def __init__(self, base: Place, demand: Demand, evidence: list[Evidence]) -> None:
        #: Where the demand's keys start.
        self.base = base
        self.demand = demand
        #: May be empty unless the context `needs_evidence`. It may be shared, so never add to it.
        self.evidence = evidence
        #: If there are any, it is enough to mend all the faults of one, and the demand expects nothing.
        self.choices: list[list[Fault]] | None = None

    @property
    def address(self) -> Address:
        return self.base.address + self.demand.keys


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
        evidence = evidence_at(self._pattern, base.below(self._keys, value))
        return [Fault(base, Demand(self._keys, expected), evidence)]

    def _joined(self, base: Place, parts: list[list[Fault]]) -> list[Fault]:
        """Its faults, from those of its parts."""
        if len(parts) == 1:
            return parts[0]
        faults = [fault for part in parts for fault in part]
        if parts and self._needs_all:
            return faults
        if not parts:
            evidence = Evidence((self._pattern, stable(base.address + self._keys)))
            return [Fault(base, Demand(self._keys, "is not allowed"), [evidence])]
        either = Fault(base, Demand(self._keys, ""), _evidence_of(faults))
        either.choices = parts
        return [either]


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
            return _List(node, [_EachItem(node, item) if wanted else _Missing(node, item)])
        case patterns.Items(parts=parts):
            items = [_Node(each, slot.item, wanted) for each in parts]
            return _List(node, [_Missing(node, each) if wanted else _present(node, each) for each in items])
    return _Group(node)


class _Leaf(Explanation):
    def __init__(self, node: _Node, pattern: patterns.Leaf) -> None:
        super().__init__(node)
        self._leaf, self._slot = pattern, node.slot
        self._demand = Demand(node.keys, phrases.must(pattern, node.wanted, is_set=node.is_set))

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        evidence = _NO_EVIDENCE
        if context.needs_evidence:
            evidence = evidence_for(self._leaf, self._slot, base.below(self._keys, value), context)
        return [Fault(base, self._demand, evidence)]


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
        forbidden = context.forbidden.get(id(value), ()) if self._may_forbid else ()
        parts = [
            member.explain(fields.get(key), base, context)
            for key, member in self._members
            if key not in forbidden and member.fails(fields.get(key), context)
        ]
        return self._joined(base, parts)


class _Group(Explanation):
    def __init__(self, node: _Node) -> None:
        super().__init__(node)
        self._parts = [_compile(node._replace(pattern=each)) for each in patterns.children(node.pattern)]

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        parts = [each.explain(value, base, context) for each in self._parts if each.fails(value, context)]
        return self._joined(base, parts)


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


class _List(Explanation):
    """Each of `searches` has one pattern for the items. Unlike other explanations, it may find no fault."""

    def __init__(self, node: _Node, searches: list[Explanation]) -> None:
        super().__init__(node)
        self._searches = searches

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        if value is not None and type(value) is not list:
            return self._at_fault(value, base, "must be a list")
        return self._joined(base, [each.explain(value, base, context) for each in self._searches])


class _EachItem(_Wrapper):
    def __init__(self, node: _Node, item: _Node) -> None:
        super().__init__(node, item)
        self._candidates = None if item.wanted else compile_candidates(item.pattern, item.slot)

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        items: list[Json] = value or []
        in_list = base.below(self._keys, value)
        faults: list[Fault] = []
        for position in self._candidates(items, context) if self._candidates else range(len(items)):
            if self._inner.fails(items[position], context):
                deadline.check()
                faults += self._inner.explain(items[position], in_list.item(position), context)
        return faults


def _present(node: _Node, item: _Node) -> Explanation:
    """For items that the list must not have."""
    is_plain = isinstance(item.pattern, patterns.Equal | patterns.OneOf)
    return _PlainValue(node, item) if is_plain else _EachItem(node, item)


class _PlainValue(_EachItem):
    """It is said of the list, and not of each item."""

    def __init__(self, node: _Node, item: _Node) -> None:
        super().__init__(node, item)
        self._demand = Demand(node.keys, f"must not {phrases.include(item.pattern, fitting=True)}")

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        faults = super().explain(value, base, context)
        return faults if base.gathered is not None else [Fault(base, self._demand, _evidence_of(faults))]


class _Missing(Explanation):
    """For an item that the list must have: one that fits or, under `forbid`, one that does not."""

    def __init__(self, node: _Node, item: _Node) -> None:
        super().__init__(item._replace(keys=node.keys))
        self._demand = Demand(node.keys, f"must {phrases.include(item.pattern, fitting=item.wanted)}")

    def explain(self, value: Json, base: Place, context: RuleContext) -> list[Fault]:
        for each in value or ():
            if not self.fails(each, context):
                return []
        evidence = _NO_EVIDENCE
        if context.needs_evidence:
            pattern, in_list = self._pattern, base.below(self._keys, value)
            evidence = [Evidence((pattern, stable(in_list.address))), *sought(pattern, in_list, context)]
        return [Fault(base, self._demand, evidence)]


def _evidence_of(faults: list[Fault]) -> list[Evidence]:
    return [each for fault in faults for each in fault.evidence]
