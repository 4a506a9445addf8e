"""A rule: its pattern, what that is tested on, and its conditions."""

import dataclasses
from collections.abc import Sequence

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.kube.schemas import ANY_SCHEMA, ANYTHING, NAMESPACE, REQUEST
from kubegraft.patch import Schema, schema_for
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.expressions.computed import Computed, computed_in
from kubegraft.policy.expressions.conditions import Condition, compile_conditions
from kubegraft.policy.expressions.paths import Path, parse_path
from kubegraft.policy.matching.path_checks import exists_in
from kubegraft.policy.matching.subresources import fields_of
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation import patterns
from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.models import VERBS, RuleModel
from kubegraft.policy.validation.narrowing import Narrowing, compares_whole, for_each, for_subject
from kubegraft.policy.validation.patterns import Pattern
from kubegraft.policy.validation.views import can_have, list_of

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
        paths = [path.cut((*path.segments, *rest)) for path, rest in self._object_reads]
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

    def for_schema(self, schema: Schema, *, strict: bool) -> tuple[Pattern, Slot] | None:
        """None if the rule was written for another of the policy's kinds, which `strict` rules out."""
        item = _slot_of(self.each, schema, Slot(ANYTHING)) if self.each else Slot(ANYTHING)
        slot = _slot_of(subject := self.subject, schema, item)
        if subject.has_wildcard:
            slot = list_of(slot)
        if strict:
            return self.pattern, slot
        if subject.root == "object" and not exists_in(schema, subject):
            return None
        if (pattern := _for_kind(self.pattern, slot)) is None:
            return None
        return pattern if self.wanted else self.pattern, slot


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
