"""Turns a pattern into closures that say whether a value fits. They build no path and no message."""

from kubegraft.core import deadline
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import constraints
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.comparing import Test, compile_leaf
from kubegraft.policy.validation.context import RuleContext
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
            return _all([_some(compile_test(each, slot.item, wanted)) for each in parts] or [_is_list])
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
    members = [(key, compile_test(each, slot.child(key), wanted)) for key, each in pattern.members.items()]

    def fits(value: Json, context: RuleContext) -> bool:
        if type(value) is not dict:
            if value is not None:
                return False
            value = _NO_FIELDS
        for key, test in members:  # noqa: SIM110 (a generator takes twice as long)
            if not test(value.get(key), context):
                return False
        return True

    def fits_container(value: Json, context: RuleContext) -> bool:
        if (result := fits(value, context)) is wanted or not (forbidden := context.forbidden_in(value)):
            return result
        if not wanted:
            return pattern.members.keys().isdisjoint(forbidden)
        return all(test(value.get(key), context) for key, test in members if key not in forbidden)

    is_lenient = slot.field in CONTAINER_LISTS and not _FORBIDDEN_SOMEWHERE.isdisjoint(pattern.members)
    return fits_container if is_lenient else fits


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


def _some(test: Test) -> Test:
    def fits(value: Json, context: RuleContext) -> bool:
        if type(value) is list:
            for item in value:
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
