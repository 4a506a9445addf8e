"""Turns a pattern into closures that say whether a value fits. They build no path and no message."""

import functools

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

_NO_FIELDS: JsonObject = {}
_FORBIDDEN_SOMEWHERE = frozenset(field for fields in constraints.FORBIDDEN.values() for field in fields)


def compile_test(pattern: Pattern, slot: Slot, wanted: bool) -> Test:
    """`wanted` is the result that satisfies the rule. A field that Kubernetes forbids always gives that."""
    if (test := pattern.tests.get((slot, wanted))) is None:
        deadline.check()
        test = _compile(pattern, slot, wanted)
        if len(pattern.tests) > 512:  # each change to a CRD brings new slots
            pattern.tests.clear()
        pattern.tests[slot, wanted] = test
    return test


def _compile(pattern: Pattern, slot: Slot, wanted: bool) -> Test:
    match pattern:
        case patterns.Fields():
            return _fields(pattern, slot, wanted)
        case patterns.Items(parts=parts):
            return _all([_some(each, slot.item, wanted) for each in parts] or [_is_list])
        case patterns.AllOf(parts=parts):
            return _all([compile_test(each, slot, wanted) for each in parts])
        case patterns.AnyOf(parts=parts):
            return _any([compile_test(each, slot, wanted) for each in parts])
        case patterns.Leaf():
            return compile_leaf(pattern, slot)
        case patterns.Not(inner=inner):
            test = compile_test(inner, slot, not wanted)
            return lambda value, context: not test(value, context)
        case patterns.IfSet(inner=inner):
            test = compile_test(inner, slot, wanted)
            return lambda value, context: value is None or test(value, context)
        case patterns.Every(inner=inner):
            return _every(compile_test(inner, slot.item, wanted))
        case patterns.Count(inner=inner):
            test = compile_test(inner, SIZE, wanted)
            return lambda value, context: (size := size_of(value)) is not None and test(size, context)
        case patterns.Entries(inner=inner):
            test = compile_test(inner, entries_slot(slot), wanted)
            return lambda value, context: (found := entries_of(value)) is not None and test(found, context)
    raise TypeError(pattern)


def _fields(pattern: patterns.Fields, slot: Slot, wanted: bool) -> Test:
    members = [_member(key, each, slot, wanted) for key, each in pattern.members.items()]

    def fits_all(value: Json, context: RuleContext) -> bool:
        if type(value) is not dict:
            if value is not None:
                return False
            value = _NO_FIELDS
        for key, test, may_be_absent in members:
            if (key in value or not may_be_absent) and not test(value.get(key), context):
                return False
        return True

    fits = _only_field(*members[0][:2]) if len(members) == 1 else fits_all

    def fits_container(value: Json, context: RuleContext) -> bool:
        if (result := fits(value, context)) is wanted or not (forbidden := context.forbidden_in(value)):
            return result
        if not wanted:
            return pattern.members.keys().isdisjoint(forbidden)
        return all(test(value.get(key), context) for key, test, _ in members if key not in forbidden)

    return fits_container if is_lenient(pattern, slot) else fits


def is_lenient(pattern: patterns.Fields, slot: Slot) -> bool:
    """Whether it may meet a container that Kubernetes does not let have one of its fields."""
    return slot.field in CONTAINER_LISTS and not _FORBIDDEN_SOMEWHERE.isdisjoint(pattern.members)


def _member(key: str, pattern: Pattern, parent: Slot, wanted: bool) -> tuple[str, Test, bool]:
    """Its key, its test, and whether it is known to fit if it is absent, as most fields are."""
    test = compile_test(pattern, parent.child(key), wanted)
    return key, test, patterns.is_literal(patterns.operands(pattern)) and test(None, _no_request())


@functools.cache
def _no_request() -> RuleContext:
    kind, resource = GroupVersionKind(version="", kind=""), GroupVersionResource(version="", resource="")
    request = Request(uid="", kind=kind, resource=resource, operation="CREATE")
    return RuleContext(request, StaticLookup([], assume_namespaces=False))


def _only_field(key: str, test: Test) -> Test:
    def fits(value: Json, context: RuleContext) -> bool:
        if type(value) is dict:
            return test(value.get(key), context)
        return value is None and test(None, context)

    return fits


def _all(tests: list[Test]) -> Test:
    def fits(value: Json, context: RuleContext) -> bool:
        for test in tests:  # noqa: SIM110
            if not test(value, context):
                return False
        return True

    return tests[0] if len(tests) == 1 else fits


def _any(tests: list[Test]) -> Test:
    def fits(value: Json, context: RuleContext) -> bool:
        for test in tests:  # noqa: SIM110
            if test(value, context):
                return True
        return False

    return fits


def _is_list(value: Json, context: RuleContext) -> bool:
    return value is None or type(value) is list


def _some(pattern: Pattern, slot: Slot, wanted: bool) -> Test:
    test, candidates = compile_test(pattern, slot, wanted), compile_candidates(pattern, slot)

    def fits(value: Json, context: RuleContext) -> bool:
        if type(value) is list:
            for item in [value[each] for each in candidates(value, context)] if candidates else value:
                if test(item, context):
                    return True
        return False

    return fits


def _every(test: Test) -> Test:
    def fits(value: Json, context: RuleContext) -> bool:
        if type(value) is not list:
            return value is None
        for item in value:  # noqa: SIM110
            if not test(item, context):
                return False
        return True

    return fits
