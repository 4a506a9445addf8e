"""Holds one state of an object against a rule: first for a yes or no, and after a no for the violations."""

from collections.abc import Sequence

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, follow
from kubegraft.core.jsonvalues import Json
from kubegraft.patch import Schema
from kubegraft.policy.expressions.computed import computed_in
from kubegraft.policy.expressions.conditions import Condition
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.compiling import compile_test
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import Evidence, evidence_at
from kubegraft.policy.validation.explaining import Demand, Explanation, Fault, compile_explanation
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Place, container_places, is_every_container, locate
from kubegraft.policy.validation.rules import Rule
from kubegraft.policy.validation.violations import Violation
from kubegraft.policy.values import as_text, fingerprint


def compile_check(rule: Rule, schema: Schema, *, strict: bool) -> "Check | None":
    """See `Rule.for_schema`."""
    fitted = rule.for_schema(schema, strict=strict)
    return None if fitted is None else Check(rule, *fitted)


class Check:
    """A rule, compiled for one schema."""

    def __init__(self, rule: Rule, pattern: Pattern, slot: Slot) -> None:
        self.rule = rule
        self._pattern = pattern
        self._slot = slot
        self._wanted, self._each, self._at = rule.wanted, rule.each, rule.at
        self._is_for_containers = rule.each is not None and is_every_container(rule.each)
        self._has_quick_answer = not rule.narrowing or rule.at is not None
        self._for_all = [each for each in rule.where if all(path.root != "item" for path in each.paths)]
        self._for_item = [each for each in rule.where if each not in self._for_all]
        operands = computed_in(patterns.operands(pattern))
        #: Whether each item takes more than a test of itself.
        self._has_paths = bool(rule.at or self._for_item or operands)
        self._test = compile_test(pattern, slot, rule.wanted)
        self._explanation: Explanation | None = None
        self._has_causes = len(rule.subject.reads) > 1 or rule.forbids_outright
        #: The fields of an item by which `forbid: {}` refuses it. A container that cannot have one is spared.
        self._demanded = {
            field
            for each in self._for_item
            if rule.forbids_outright and each.path.root == "item"
            for field in each.path.segments[:1]
        }

    def passes(self, context: RuleContext) -> bool:
        """A quick answer. After False, `violations` has the last word."""
        if not self._has_quick_answer:
            return not self.violations(context)
        if self._for_all and not _all_hold(self._for_all, context):
            return True
        at = self._at
        for item in self._items(context):
            subject = item
            if self._has_paths:
                deadline.check()
                context.item = item
                if not _all_hold(self._for_item, context):
                    continue
                if at is not None:
                    found = self.rule.narrowed(at, context).find(context)
                    subject = found if at.has_wildcard else found[0]
            if self._test.fits(subject, context) is not self._wanted:
                return False
        return True

    def _items(self, context: RuleContext) -> list[Json]:
        if self._is_for_containers:
            return context.containers or []
        return [context.object] if self._each is None else self._each.find(context)

    def violations(self, context: RuleContext, within: Rule | None = None) -> list[Violation]:
        """`within` is the written rule, if this is one check of several that it stands for."""
        written = within or self.rule
        name, check, message = written.name, self.rule.name if within else "", written.message
        conditions = self._for_all + self._for_item
        found = []
        for index, item in enumerate(self._item_places(context)):
            if self._has_paths or index % 16 == 15:
                deadline.check()
            context.item = item.value if item else None
            if self._demanded and not self._demanded.isdisjoint(context.forbidden.get(id(context.item), ())):
                continue
            try:
                if conditions and not _all_hold(conditions, context):
                    continue
                conditions = self._for_item  # the others hold for the next item too
                faults, is_error = self._faults(context, item), False
            except StepFailed as error:
                faults, is_error = [self._error(str(error), context)], True
            for fault in faults:
                found.append(Violation(name, check, message, item, fault, context, is_error))
        return found

    def _item_places(self, context: RuleContext) -> Sequence[Place | None]:
        if self._is_for_containers:
            return container_places(context)
        return [None] if self._each is None else locate(self.rule.narrowed(self._each, context), context)

    def _faults(self, context: RuleContext, item: Place | None) -> list[Fault]:
        if self._at is None:
            faults = self._faults_at(item or Place(context.object, ()), context)
        else:
            places = self._places(self._at, context, item)
            faults = [fault for place in places for fault in self._faults_at(place, context)]
        if self._has_causes and faults and context.needs_evidence:
            faults[0].evidence = faults[0].evidence + self._causes(context)
        return faults

    def _faults_at(self, place: Place, context: RuleContext) -> list[Fault]:
        if self._test.fits(place.value, context) is self._wanted:
            return []
        if self._explanation is None:
            self._explanation = compile_explanation(self._pattern, self._slot, self._wanted)
        return self._explanation.explain(place.value, place, context)

    def _places(self, at: Path, context: RuleContext, item: Place | None) -> list[Place]:
        if at.root == "containers" and context.containers is None:
            return []
        subject = self.rule.narrowed(at, context)
        places = locate(subject, context, item)
        if not subject.has_wildcard:
            return places
        return [_before_wildcard(subject, context, item).gathering(places)]

    def _causes(self, context: RuleContext) -> list[Evidence]:
        """Offending values that the pattern never sees: the subject's key or name, or a `where`'s."""
        rule = self.rule
        found = {path.text: [*map(as_text, path.find(context))] for path in rule.subject.reads[1:]}
        for each in rule.where if rule.forbids_outright else ():
            found[str(each)] = [*filter(each.bound(context).accepts, each.path.find(context))]
        return evidence_at("cause", Place(found, ())) if found else []

    def _error(self, message: str, context: RuleContext) -> Fault:
        """Its evidence is all that the rule reads, so only an update that leaves that alone can pass."""
        deadline.check()
        values = [
            follow(each, rest) for path, rest in self.rule.reads_per_item for each in path.find(context)
        ]
        return Fault(Place(None, ()), Demand((), message), [Evidence(hash(fingerprint([message, values])))])


def all_pass(checks: list[Check], context: RuleContext) -> bool:
    return all(each.passes(context) for each in checks)


def violations_within(rule: Rule, checks: list[Check], context: RuleContext) -> list[Violation]:
    """For a written rule that stands for several checks."""
    if not _all_hold(list(rule.where), context):
        return []
    return [each for check in checks if not check.passes(context) for each in check.violations(context, rule)]


def _all_hold(conditions: list[Condition], context: RuleContext) -> bool:
    for condition in conditions:  # noqa: SIM110 (a generator takes twice as long)
        if not condition.holds(context):
            return False
    return True


def _before_wildcard(path: Path, context: RuleContext, item: Place | None) -> Place:
    depth = next(
        depth for depth, each in enumerate(path.segments) if each is EVERY and depth not in path.keys
    )
    return next(iter(locate(path.cut(path.segments[:depth]), context, item)), Place(None, ()))
