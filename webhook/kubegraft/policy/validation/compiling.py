"""Turns a pattern into a tree of tests that say whether a value fits. They build no path and no message."""

import functools
from typing import Final

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import constraints
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Request
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import Test, compile_leaf
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.joins import compile_candidates
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.views import SIZE, entries_of, entries_slot, size_of

_NO_FIELDS: Final[JsonObject] = {}
_FORBIDDEN_SOMEWHERE = frozenset(field for fields in constraints.FORBIDDEN.values() for field in fields)


def compile_test(pattern: Pattern, slot: Slot, wanted: bool) -> Test:
    """`wanted` is the result that satisfies the rule. A field that Kubernetes forbids always gives that."""
    test: Test | None = pattern.tests.get((slot, wanted))
    if test is None:
        deadline.check()
        test = _compile(pattern, slot, wanted)
        if len(pattern.tests) > 512:  # each change to a CRD brings new slots
            pattern.tests.clear()
        pattern.tests[slot, wanted] = test
    return test


def _compile(pattern: Pattern, slot: Slot, wanted: bool) -> Test:
    match pattern:
        case patterns.Fields():
            return (_Container if is_lenient(pattern, slot) else _Fields)(pattern, slot, wanted)
        case patterns.Items(parts=parts) if parts:
            return _all([_Some(each, slot.item, wanted) for each in parts])
        case patterns.Items():
            return _Every(_All([]))
        case patterns.AllOf(parts=parts):
            return _all([compile_test(each, slot, wanted) for each in parts])
        case patterns.AnyOf(parts=parts):
            return _Any([compile_test(each, slot, wanted) for each in parts])
        case patterns.Leaf():
            return compile_leaf(pattern, slot)
        case patterns.Not(inner=inner):
            return _Not(compile_test(inner, slot, not wanted))
        case patterns.IfSet(inner=inner):
            return _IfSet(compile_test(inner, slot, wanted))
        case patterns.Every(inner=inner):
            return _Every(compile_test(inner, slot.item, wanted))
        case patterns.Count(inner=inner):
            return _Count(compile_test(inner, SIZE, wanted))
        case patterns.Entries(inner=inner):
            return _Entries(compile_test(inner, entries_slot(slot), wanted))
    raise TypeError(pattern)


class _Member:
    def __init__(self, key: str, pattern: Pattern, parent: Slot, wanted: bool) -> None:
        self.key = key
        self.test = compile_test(pattern, parent.child(key), wanted)
        #: Whether it is known to fit if it is absent, as most fields are.
        self.is_optional = patterns.is_literal(patterns.operands(pattern)) and self.test.fits(
            None, _no_request()
        )


@functools.cache
def _no_request() -> RuleContext:
    kind, resource = GroupVersionKind(version="", kind=""), GroupVersionResource(version="", resource="")
    request = Request(uid="", kind=kind, resource=resource, operation="CREATE")
    return RuleContext(request, StaticLookup([], assume_namespaces=False))


class _Fields(Test):
    def __init__(self, pattern: patterns.Fields, slot: Slot, wanted: bool) -> None:
        self._members = [_Member(key, each, slot, wanted) for key, each in pattern.members.items()]
        self._wanted = wanted

    def fits(self, value: Json, context: RuleContext) -> bool:
        if type(value) is not dict:
            if value is not None:
                return False
            value = _NO_FIELDS
        fields: JsonObject = value
        for member in self._members:
            found = fields.get(member.key)
            if (found is not None or not member.is_optional) and not member.test.fits(found, context):
                return False
        return True


class _Container(_Fields):
    def fits(self, value: Json, context: RuleContext) -> bool:
        result = _Fields.fits(self, value, context)
        if result is self._wanted or not (forbidden := context.forbidden.get(id(value))):
            return result
        allowed = [each for each in self._members if each.key not in forbidden]
        if not self._wanted:
            return len(allowed) == len(self._members)
        return all(each.test.fits(value.get(each.key), context) for each in allowed)


def is_lenient(pattern: patterns.Fields, slot: Slot) -> bool:
    """Whether it may meet a container that Kubernetes does not let have one of its fields."""
    return slot.field in CONTAINER_LISTS and not _FORBIDDEN_SOMEWHERE.isdisjoint(pattern.members)


def _all(tests: list[Test]) -> Test:
    return tests[0] if len(tests) == 1 else _All(tests)


class _All(Test):
    def __init__(self, tests: list[Test]) -> None:
        self._tests = tests

    def fits(self, value: Json, context: RuleContext) -> bool:
        for test in self._tests:  # noqa: SIM110
            if not test.fits(value, context):
                return False
        return True


class _Any(Test):
    def __init__(self, tests: list[Test]) -> None:
        self._tests = tests

    def fits(self, value: Json, context: RuleContext) -> bool:
        for test in self._tests:  # noqa: SIM110
            if test.fits(value, context):
                return True
        return False


class _Some(Test):
    def __init__(self, pattern: Pattern, slot: Slot, wanted: bool) -> None:
        self._test = compile_test(pattern, slot, wanted)
        self._candidates = compile_candidates(pattern, slot)

    def fits(self, value: Json, context: RuleContext) -> bool:
        if type(value) is list:
            candidates = self._candidates
            for item in value if candidates is None else [value[each] for each in candidates(value, context)]:
                if self._test.fits(item, context):
                    return True
        return False


class _Wrapper(Test):
    def __init__(self, inner: Test) -> None:
        self._inner = inner


class _Every(_Wrapper):
    def fits(self, value: Json, context: RuleContext) -> bool:
        if type(value) is not list:
            return value is None
        for item in value:  # noqa: SIM110
            if not self._inner.fits(item, context):
                return False
        return True


class _Not(_Wrapper):
    def fits(self, value: Json, context: RuleContext) -> bool:
        return not self._inner.fits(value, context)


class _IfSet(_Wrapper):
    def fits(self, value: Json, context: RuleContext) -> bool:
        return value is None or self._inner.fits(value, context)


class _Count(_Wrapper):
    def fits(self, value: Json, context: RuleContext) -> bool:
        return (size := size_of(value)) is not None and self._inner.fits(size, context)


class _Entries(_Wrapper):
    def fits(self, value: Json, context: RuleContext) -> bool:
        return (entries := entries_of(value)) is not None and self._inner.fits(entries, context)
