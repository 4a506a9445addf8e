"""One rule of a ClusterPolicy or a Policy."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kubegraft.convert.declining import Declined, check_loads, understood
from kubegraft.convert.feedback import check_single_pass
from kubegraft.convert.kyverno import models, validations
from kubegraft.convert.kyverno.conditions import outcome, preconditions
from kubegraft.convert.kyverno.exceptions import check_ids
from kubegraft.convert.kyverno.matching import Matcher, intersection
from kubegraft.convert.kyverno.mutations import mutation_steps
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import OBJECT, Copy
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, all_of, checks_in, negation
from kubegraft.convert.refusals import rules_refusing, where_for
from kubegraft.convert.rules import OPERATIONS, Criteria, Options, Rule, selections
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import Step, leaves
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import SelectorModel

_Case: TypeAlias = tuple[Criteria, Formula]
#: A `mode`, with what it is for and what it is not.
_Mode: TypeAlias = tuple[JsonObject, Options, Options]

_USER = ("request", "userInfo")
_OTHER_TYPES = ("generate", "verifyImages")
_TYPES = ("mutate", "validate", *_OTHER_TYPES)
_OTHER_CHECKS = ("cel", "manifests", "assert")
_BY_USER = (
    "Kyverno also applies it to the workloads that this user writes, but their Pods come from a "
    "controller; write the rule for those kinds, or set autogen-controllers to none"
)


class PolicyContext(NamedTuple):
    """What the rules of one policy share."""

    lookup: Lookup
    matcher: Matcher
    spec: models.Spec
    #: The namespace of a Policy. Empty for a ClusterPolicy.
    namespace: str
    #: Whether Kyverno repeats a rule on Pods for the templates of workloads.
    has_autogen: bool

    @property
    def fails_open(self) -> bool:
        configured = self.spec.webhook_configuration and self.spec.webhook_configuration.failure_policy
        return (configured or self.spec.failure_policy) == "Ignore"


class Translation(NamedTuple):
    kind: str
    specs: list[JsonObject]
    #: Of a mutation, for the rules before it.
    steps: Sequence[Step] = ()
    #: The Pod Security checks that it leaves out.
    skipped_checks: Sequence[str] = ()


class _Source(NamedTuple):
    rule: models.Rule
    matches: Options
    excludes: Options
    variables: Variables
    context: PolicyContext


def convert_rule(written: JsonObject, context: PolicyContext, later: Sequence[Step]) -> Translation:
    """`later` is the steps of the rules that follow."""
    if other := next((name for name in _OTHER_TYPES if written.get(name)), None):
        raise Declined(f"it is a `{other}` rule, and only `mutate` and `validate` rules are converted")
    if other := next((name for name in _OTHER_CHECKS if dig(written, "validate", name)), None):
        raise Declined(f"`validate.{other}` is not converted")
    # The API server stores the parts that a rule does not use as empty maps.
    used = {key: value for key, value in written.items() if value or key not in _TYPES}
    rule = understood(models.Rule, used)
    matches, excludes = context.matcher.criteria(rule.match), context.matcher.criteria(rule.exclude)
    if not matches or not all("kinds" in criteria.fields for criteria in matches):
        raise Declined("each entry of its `match` needs `kinds`")
    if context.namespace:
        matches = intersection([Criteria({"namespaces": [context.namespace]})], matches)
    kinds = [kind for criteria in matches for kind in criteria.fields["kinds"]]
    variables = Variables(Shapes.of(kinds, context.lookup)).with_context(rule.context)
    source = _Source(rule, matches, excludes, variables, context)
    if rule.validate_ and not rule.mutate:
        result = _validation(source, rule.validate_)
    elif rule.mutate and not rule.validate_:
        result = _mutation(source, rule.mutate, later)
    else:
        raise Declined("it needs exactly one of `mutate` and `validate`")
    specs = [_with_lookups(spec, variables.shapes.declared) for spec in result.specs]
    for spec in specs:
        check_loads(result.kind, spec, context.lookup)
    return result._replace(specs=specs)


def _mutation(source: _Source, mutate: models.Mutate, later: Sequence[Step]) -> Translation:
    rule, matches, excludes, variables, context = source
    anchored, steps = mutation_steps(mutate, variables)
    condition = all_of(preconditions(rule.preconditions, variables), anchored)
    decided = [case for step in steps for case in step.decided()]
    is_on_pods = all(criteria.fields["kinds"] == ["Pod"] for criteria in matches)
    if context.has_autogen and is_on_pods and _depends_on_user(matches, condition, decided):
        raise Declined(_BY_USER)
    selection = [*map(_as_formula, matches), *(negation(_as_formula(entry)) for entry in excludes)]
    check_single_pass(steps, condition, selection, later)
    matches = [criteria._replace(condition=all_of(criteria.condition, condition)) for criteria in matches]
    specs = Rule(matches, excludes, decided).specs()
    return Translation("PatchPolicy", specs, [step.only_if(condition) for step in decided])


def _validation(source: _Source, validate: models.Validate) -> Translation:
    rule, matches, excludes, variables, context = source
    applies = outcome(rule.preconditions, variables)
    formula = validations.refusal(applies, validate, variables, context.fails_open)
    on_pods = [each for each in matches if "Pod" in each.fields["kinds"]]
    if on_pods and context.has_autogen and _depends_on_user(on_pods, formula, ()):
        raise Declined(_BY_USER)
    message, specs = {"message": variables.prose(validate.message)} if validate.message else {}, []
    for criteria, case in (each for match in matches for each in _cases(match, formula, source, validate)):
        kinds, operations = criteria.fields["kinds"], set(criteria.fields["operations"])
        shapes = Shapes.of(kinds, context.lookup, variables.shapes.declared)
        if security := validate.pod_security:
            standard = security.as_written("exclude")
            rules = [where_for(case, shapes) | {"podSecurity": standard}]
        else:
            rules = rules_refusing(case, shapes)
        body: JsonObject = {"workloads": False} if {"Pod", "*"} & {*kinds} and not context.has_autogen else {}
        names = [rule.name, *(f"{rule.name}-{number + 2}" for number in range(len(rules)))]
        body["rules"] = [{"name": name} | each | message for name, each in zip(names, rules, strict=False)]
        relevant = [each for each in excludes if operations & {*each.fields.get("operations", OPERATIONS)}]
        for mode, selected, others in _by_mode(validate, criteria, context.spec):
            specs += [mode | each | body for each in selections(selected, [*relevant, *others], OPERATIONS)]
    if not specs:
        raise Declined("it never refuses an object")
    skipped = check_ids(validate.pod_security.exclude) if validate.pod_security else ()
    return Translation("ValidationPolicy", specs, (), skipped)


def _cases(match: Criteria, formula: Formula, source: _Source, validate: models.Validate) -> Iterator[_Case]:
    """Splits the kinds and operations where the formula differs for them."""
    barred = [op for e in source.excludes if [*e.fields] == ["operations"] for op in e.fields["operations"]]
    groups: dict[tuple[Formula, tuple[str, ...]], list[str]] = {}
    for kind in match.fields["kinds"]:
        own = validations.for_kind(formula, kind, source.variables.shapes)
        cases = validations.by_operation(own, match.fields.get("operations", ()), validate.deny)
        for case in dict.fromkeys(each for each in cases.values() if each != NEVER):
            if operations := tuple(each for each in cases if cases[each] == case and each not in barred):
                groups.setdefault((case, operations), []).append(kind)
    for (case, operations), kinds in groups.items():
        yield match._replace(fields=match.fields | {"kinds": kinds, "operations": list(operations)}), case


def _by_mode(validate: models.Validate, criteria: Criteria, spec: models.Spec) -> Iterator[_Mode]:
    """The first override for a namespace counts."""

    def mode(action: str) -> JsonObject:
        return {} if action.lower() == "enforce" else {"mode": "Warn" if spec.emit_warning else "Audit"}

    usual = mode(validate.failure_action or spec.validation_failure_action)
    overrides = list(validate.failure_action_overrides or spec.validation_failure_action_overrides)
    while overrides and mode(overrides[-1].action) == usual:
        overrides.pop()
    earlier: list[Criteria] = []
    for override in overrides:
        fields = override.as_written("action")
        if not fields or "?" in str(override.namespaces):
            raise Declined("an override of its action needs `namespaces` without `?`, or a selector")
        scope = Criteria(fields)
        yield mode(override.action), intersection([criteria], [scope]), list(earlier)
        earlier.append(scope)
    yield usual, [criteria], earlier


def _with_lookups(spec: JsonObject, declared: dict[str, JsonObject]) -> JsonObject:
    """With those that it reads, just before its rules or steps."""
    used: dict[str, JsonObject] = {}
    for name, entry in reversed(declared.items()):  # one's name may come from an earlier one
        if re.search(rf"lookups\W+{re.escape(name)}(?![\w-])", str([spec, used])):
            used = {name: entry} | used
    *start, last = spec.items()
    return dict([*start, *([("lookups", used)] if used else []), last])


def _depends_on_user(matches: Sequence[Criteria], condition: Formula, steps: Sequence[Step]) -> bool:
    """Whether the result depends on the user, who for a workload's Pods is a controller."""
    fillers = (step for step in steps if step.verb == "default" or step.where != ALWAYS)
    paths = [leaf.path for step in fillers for _, leaf in leaves(step.argument) if isinstance(leaf, Copy)]
    paths += [check.path for check in checks_in(condition) if not check.accepts(None)]
    by_subject = any(field in criteria.fields for criteria in matches for field in ("users", "groups"))
    return by_subject or any(path[:2] == _USER for path in paths)


def _as_formula(criteria: Criteria) -> Formula:
    """The parts of a `match` or `exclude` that a step could change: its conditions and labels."""
    return all_of(criteria.condition, *_label_checks(criteria.fields.get("objectSelector", {})))


def _label_checks(written: JsonObject) -> Iterator[Check]:
    selector, labels = understood(SelectorModel, written, "selector"), (*OBJECT, "metadata", "labels")
    for key, value in selector.match_labels.items():
        yield Check((*labels, key), "In", (value,))
    for each in selector.match_expressions:
        yield Check((*labels, each.key), each.operator, tuple(each.values))
