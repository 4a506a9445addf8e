"""A rule: its pattern, what that is tested on, and its conditions."""

import dataclasses
from collections.abc import Callable, Sequence

from kubegraft.core import deadline
from kubegraft.core.fieldpaths import EVERY, FieldPath, follow
from kubegraft.core.jsonvalues import Json
from kubegraft.kube.schemas import ANY_SCHEMA, ANYTHING, NAMESPACE, REQUEST
from kubegraft.patch import Schema, schema_for
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Computed, computed_in
from kubegraft.policy.expressions.conditions import Condition, compile_conditions
from kubegraft.policy.expressions.context import StepFailed, once
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.matching.path_checks import exists_in
from kubegraft.policy.matching.subresources import fields_of
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.compiling import compile_test
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import Evidence, evidence_at
from kubegraft.policy.validation.explaining import Explain, Fault, compile_explanation
from kubegraft.policy.validation.models import VERBS, RuleModel
from kubegraft.policy.validation.narrowing import Narrowing, compares_whole, for_each, for_subject
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.places import Place, cut, is_every_container, locate
from kubegraft.policy.validation.views import can_have, list_of
from kubegraft.policy.validation.violations import Violation
from kubegraft.policy.values import as_text, fingerprint

_OBJECT, _ITEM = Path("object"), Path("item")
_OBJECT_ROOTS = ("object", "oldObject", "containers")


@dataclasses.dataclass(eq=False)
class Rule:
    """As it was written."""

    name: str
    message: str
    diagnostics: Diagnostics
    pattern: Pattern
    #: True for `require`, and False for `forbid`.
    wanted: bool
    #: It ends in `[*]`, and so finds the items.
    each: Path | None = None
    where: Sequence[Condition] = ()
    at: Path | None = None
    #: For `each` or `at`, if an index can tell which looked-up objects matter.
    narrowing: Narrowing | None = None

    @property
    def subject(self) -> Path:
        return self.at or (_ITEM if self.each else _OBJECT)

    @property
    def forbids_outright(self) -> bool:
        """`forbid: {}` refuses all that `match` and `where` select."""
        return not self.wanted and isinstance(self.pattern, patterns.Fields) and not self.pattern.members

    @property
    def reads_per_item(self) -> list[tuple[Path, FieldPath]]:
        """All that its result depends on: each a path, and the segments that it goes on with."""
        subject, each = self.subject, self.each
        computed = computed_in(patterns.operands(self.pattern))
        paths = [path for source in self.where for path in source.paths]
        paths += [path for source in computed for path in source.paths]
        paths += [*subject.reads[1:], *(each.reads[1:] if each else ())]
        within = patterns.fields_read(self.pattern) or [()]
        return [
            *((path, ()) for path in paths),
            *((subject, rest[1:] if subject.has_wildcard else rest) for rest in within),
        ]

    @property
    def reads(self) -> list[tuple[Path, FieldPath]]:
        """The same, with `each` in place of `item`."""
        reads, each = self.reads_per_item, self.each
        if each is None:
            return reads
        reads = [
            (each, (*path.segments, *rest)) if path.root == "item" else (path, rest) for path, rest in reads
        ]
        return reads if any(path is each for path, _ in reads) else [*reads, (each, ())]

    @property
    def fields(self) -> list[FieldPath]:
        """The parts of the object that it reads. `containers` is taken to be a Pod's."""
        paths = [cut(path, (*path.segments, *rest)) for path, rest in self._object_reads]
        return [field for path in paths for field in fields_of(path)]

    @property
    def is_about_containers(self) -> bool:
        return {path.root for path, _ in self._object_reads} == {"containers"}

    @property
    def needs_schema(self) -> bool:
        """All kinds have the same metadata, and the same containers."""
        reads = [(*path.segments, *rest) for path, rest in self._object_reads if path.root != "containers"]
        return any(segments[:1] != ("metadata",) for segments in reads)

    @property
    def _object_reads(self) -> list[tuple[Path, FieldPath]]:
        return [(path, rest) for path, rest in self.reads if path.root in _OBJECT_ROOTS]

    def prepare_lookups(self) -> None:
        """Once its paths are checked: tells the look-ups which fields to keep, and which to index."""
        for path, rest in self.reads:
            # To count a list takes none of its objects' fields.
            is_counted = path is self.at and not rest and path.is_through_list and not path.has_wildcard
            if (path is self.each or path is self.at) and not (
                is_counted and not compares_whole(self.pattern)
            ):
                path.keep([rest])
        for pattern in patterns.walk(self.pattern):
            for operand in pattern.operand if isinstance(pattern, patterns.OneOf) else ():
                if isinstance(operand, Computed):
                    operand.index()
        if self.at and self.at.looked_up:
            slot = _slot_of(self.at, ANY_SCHEMA, Slot(ANYTHING))
            self.narrowing = for_subject(self.at, self.pattern, slot if self.at.has_wildcard else slot.item)
        elif self.each and self.each.looked_up and not self.at:
            slot = _slot_of(self.each, ANY_SCHEMA, Slot(ANYTHING))
            self.narrowing = for_each(self.each, self.pattern, slot, wanted=self.wanted)

    def narrowed(self, path: Path, context: RuleContext) -> Path:
        return self.narrowing.narrowed(context) if self.narrowing and path is self.narrowing.path else path

    def compile(self, schema: Schema, *, strict: bool) -> "Check | None":
        """None if the rule was written for another of the policy's kinds, which `strict` rules out."""
        item = _slot_of(self.each, schema, Slot(ANYTHING)) if self.each else Slot(ANYTHING)
        slot = _slot_of(subject := self.subject, schema, item)
        if subject.has_wildcard:
            slot = list_of(slot)
        if strict:
            return Check(self, self.pattern, slot)
        if subject.root == "object" and not exists_in(schema, subject):
            return None
        if (pattern := _for_kind(self.pattern, slot)) is None:
            return None
        return Check(self, pattern if self.wanted else self.pattern, slot)


def parse_rule(number: int, model: RuleModel, diagnostics: Diagnostics) -> Rule:
    """Raises InvalidValue if it has no single verb."""
    given = [name for name in VERBS if getattr(model, name) is not None]
    if not given:
        raise InvalidValue(f"has no verb; give it one of {', '.join(VERBS)}, podSecurity")
    if len(given) > 1:
        raise InvalidValue(
            f"has both `{given[0]}` and `{given[1]}`; start a new rule, with `- `, for each verb"
        )
    has_item = model.each is not None
    pattern = patterns.Parser(has_item=has_item).parse(getattr(model, given[0]), diagnostics.at(given[0]))
    name, message = model.name or f"rules[{number}]", " ".join(model.message.split())
    rule = Rule(name, message, diagnostics, pattern, wanted=given[0] == "require")
    rule.where = compile_conditions(model.where, diagnostics.at("where"), has_item=has_item)
    with diagnostics.at("each").catching():
        if model.each is not None:
            rule.each = parse_path(model.each, has_item=False)
            if not rule.each.text.endswith("[*]"):
                rule.each = parse_path(f"{model.each}[*]", has_item=False)
    with diagnostics.at("at").catching():
        if model.at is not None:
            rule.at = parse_path(model.at, has_item=has_item)
    return rule


def _slot_of(path: Path, schema: Schema, item: Slot) -> Slot:
    if looked_up := path.looked_up:
        found = Slot(looked_up.schema)
        return slot_at(list_of(found) if looked_up.is_list else found, path.segments[1:])
    if path.root == "containers":
        start = slot_at(Slot(schema_for("v1", "Pod") or ANY_SCHEMA), ("spec", "containers"))
    else:
        roots = {"object": schema, "oldObject": schema, "request": REQUEST, "namespace": NAMESPACE}
        start = item if path.root == "item" else Slot(roots.get(path.root, ANYTHING))
    return slot_at(start, path.segments)


def _for_kind(pattern: Pattern, slot: Slot) -> Pattern | None:
    """Without the fields that this kind does not have. None if that leaves nothing."""
    match pattern:
        case patterns.Fields(members=members) if members and slot.schema.type == "object":
            kept = {
                key: part
                for key, each in members.items()
                if can_have(slot, key) and (part := _for_kind(each, slot.child(key)))
            }
            return patterns.Fields(pattern.at, kept) if kept else None
        case patterns.AllOf(parts=parts):
            parts = [part for each in parts if (part := _for_kind(each, slot))]
            return patterns.AllOf(pattern.at, parts) if parts else None
        case patterns.AnyOf(parts=parts):
            return pattern if any(_for_kind(each, slot) for each in parts) else None
        case patterns.Not(inner=inner):
            return pattern if _for_kind(inner, slot) else None
    return pattern


class Check:
    """A rule, compiled for one schema."""

    def __init__(self, rule: Rule, pattern: Pattern, slot: Slot) -> None:
        self.rule = rule
        self._pattern = pattern
        self._slot = slot
        self._for_all = [each for each in rule.where if all(path.root != "item" for path in each.paths)]
        self._for_item = [each for each in rule.where if each not in self._for_all]
        self._test = compile_test(pattern, slot, rule.wanted)
        self._subject = rule.subject
        #: The fields of an item by which `forbid: {}` refuses it. A container that cannot have one is spared.
        self._demanded = {
            field
            for each in self._for_item
            if rule.forbids_outright and each.path.root == "item"
            for field in each.path.segments[:1]
        }
        #: A quick answer. After False, `violations` has the last word.
        self.passes = self._compile()

    def _compile(self) -> Callable[[RuleContext], bool]:
        rule, for_all, for_item = self.rule, self._for_all, self._for_item
        test, wanted, at = self._test, rule.wanted, rule.at
        items_of = _finder(rule.each or _OBJECT)
        if rule.narrowing and not at:
            return lambda context: not self.violations(context)

        def passes(context: RuleContext) -> bool:
            if for_all and not _all_hold(for_all, context):
                return True
            for item in items_of(context):
                context.item = item
                if at or for_item:
                    deadline.check()
                    if not _all_hold(for_item, context):
                        continue
                subject = item
                if at:
                    found = rule.narrowed(at, context).find(context)
                    subject = found if at.has_wildcard else found[0]
                if test(subject, context) is not wanted:
                    return False
            return True

        return passes

    @once
    def _explain(self) -> Explain:
        return compile_explanation(self._pattern, self._slot, self.rule.wanted)

    def violations(self, context: RuleContext, within: Rule | None = None) -> list[Violation]:
        """`within` is the written rule, if this is one check of several that it stands for."""
        rule, found = self.rule, []
        name, check, message = (
            (within.name, rule.name, within.message) if within else (rule.name, "", rule.message)
        )
        conditions = [*self._for_all, *self._for_item]
        for item in locate(rule.narrowed(rule.each, context), context) if rule.each else [None]:
            deadline.check()
            context.item = item and item.value
            if self._demanded and not self._demanded.isdisjoint(context.forbidden_in(context.item)):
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

    def _faults(self, context: RuleContext, item: Place | None) -> list[Fault]:
        faults = []
        for place in (item,) if item and self._subject is _ITEM else self._places(context, item):
            if self._test(place.value, context) is not self.rule.wanted:
                faults += self._explain(place.value, place, context)
        if context.needs_evidence and faults and (causes := self._causes(context)):
            faults[0] = faults[0]._replace(evidence=faults[0].evidence + causes)
        return faults

    def _places(self, context: RuleContext, item: Place | None) -> list[Place]:
        if self._subject.root == "containers" and context.containers is None:
            return []
        subject = self.rule.narrowed(self._subject, context)
        places = locate(subject, context, item)
        if not subject.has_wildcard:
            return places
        start = _before_wildcard(subject, context, item)
        return [start._replace(value=[each.value for each in places], gathered=places)]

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
        return Fault(Place(None, ()), message, [Evidence(hash(fingerprint([message, values])))])


def _all_hold(conditions: list[Condition], context: RuleContext) -> bool:
    for condition in conditions:  # noqa: SIM110 (a generator takes twice as long)
        if not condition.holds(context):
            return False
    return True


def _finder(path: Path) -> Callable[[RuleContext], Sequence[Json]]:
    if path is _OBJECT:
        return lambda context: (context.object,)
    if is_every_container(path):
        return lambda context: context.containers or ()
    return path.find


def _before_wildcard(path: Path, context: RuleContext, item: Place | None) -> Place:
    depth = next(
        depth for depth, each in enumerate(path.segments) if each is EVERY and depth not in path.keys
    )
    return next(iter(locate(cut(path, path.segments[:depth]), context, item)), Place(None, ()))
