"""One rule of a ClusterPolicy or a Policy."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.feedback import check_single_pass
from kubegraft.convert.kyverno import models, validations
from kubegraft.convert.kyverno.conditions import preconditions
from kubegraft.convert.kyverno.exceptions import check_ids
from kubegraft.convert.kyverno.matching import Matcher, intersection
from kubegraft.convert.kyverno.mutations import mutation_steps
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import OBJECT, Copy
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, checks_in, negation
from kubegraft.convert.rules import WRITES, Criteria, Rule, selections
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import Step, leaves
from kubegraft.convert.verifying import check_loads
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import SelectorModel

_USER = ("request", "userInfo")
_OTHER_TYPES = ("generate", "verifyImages")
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


def convert_rule(written: JsonObject, context: PolicyContext, later: Sequence[Step]) -> Translation:
    """`later` is the steps of the rules that follow."""
    if other := next((name for name in _OTHER_TYPES if written.get(name)), None):
        raise Declined(f"it is a `{other}` rule, and only `mutate` and `validate` rules are converted")
    validate = written.get("validate")
    if other := next(
        (name for name in _OTHER_CHECKS if isinstance(validate, dict) and validate.get(name)), None
    ):
        raise Declined(f"`validate.{other}` is not converted")
    # The API server stores the parts that a rule does not use as empty maps.
    unused = (
        *_OTHER_TYPES,
        "mutate" if validate and not written.get("mutate") else "",
        "" if validate else "validate",
    )
    rule = understood(models.Rule, {key: value for key, value in written.items() if key not in unused})
    matches, excludes = context.matcher.criteria(rule.match), context.matcher.criteria(rule.exclude)
    if not matches or not all("kinds" in criteria.fields for criteria in matches):
        raise Declined("each entry of its `match` needs `kinds`")
    if context.namespace:
        matches = intersection([Criteria({"namespaces": [context.namespace]})], matches)
    kinds = [kind for criteria in matches for kind in criteria.fields["kinds"]]
    variables = Variables(Shapes.of(kinds, context.lookup)).with_context(rule.context)
    if rule.validate_ and not rule.mutate:
        result = _validation(rule, rule.validate_, matches, excludes, variables, context)
    elif rule.mutate and not rule.validate_:
        result = _mutation(rule, rule.mutate, matches, excludes, variables, context, later)
    else:
        raise Declined("it needs exactly one of `mutate` and `validate`")
    specs = [_with_lookups(spec, variables.shapes.declared) for spec in result.specs]
    for spec in specs:
        check_loads(result.kind, spec, context.lookup)
    return result._replace(specs=specs)


def _mutation(
    rule: models.Rule,
    mutate: models.Mutate,
    matches: Sequence[Criteria],
    excludes: Sequence[Criteria],
    variables: Variables,
    context: PolicyContext,
    later: Sequence[Step],
) -> Translation:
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


def _validation(
    rule: models.Rule,
    validate: models.Validate,
    matches: Sequence[Criteria],
    excludes: Sequence[Criteria],
    variables: Variables,
    context: PolicyContext,
) -> Translation:
    formula = validations.refusal(rule, validate, variables, fails_open=context.fails_open)
    message, specs = variables.prose(validate.message), []
    for criteria in matches:
        is_on_pods = "Pod" in criteria.fields["kinds"]
        if is_on_pods and context.has_autogen and _depends_on_user([criteria], formula, ()):
            raise Declined(_BY_USER)
        for narrowed, rules in validations.rules_by_criteria(
            formula, validate, criteria, excludes, variables.shapes
        ):
            named = [
                {"name": f"{rule.name}-{number}" if number > 1 else rule.name, **each}
                | ({"message": message} if message else {})
                for number, each in enumerate(rules, 1)
            ]
            operations = narrowed.fields["operations"]
            relevant = [
                each
                for each in excludes
                if set(each.fields.get("operations") or operations) & set(operations)
            ]
            on_workloads = (
                {}
                if context.has_autogen or not {"Pod", "*"} & {*narrowed.fields["kinds"]}
                else {"workloads": False}
            )
            for mode, selected, others in _by_mode(validate, narrowed, context.spec):
                found = selections(selected, [*relevant, *others], [*WRITES, "DELETE"])
                specs += [mode | selection | on_workloads | {"rules": named} for selection in found]
    if not specs:
        raise Declined("it never refuses an object")
    return Translation(
        "ValidationPolicy",
        specs,
        (),
        check_ids(validate.pod_security.exclude if validate.pod_security else ()),
    )


def _by_mode(
    validate: models.Validate, criteria: Criteria, spec: models.Spec
) -> Iterator[tuple[JsonObject, list[Criteria], list[Criteria]]]:
    """Each `mode`, with what it is for and what it is not. The first override for a namespace counts."""

    def mode(action: str) -> JsonObject:
        return {} if action.lower() == "enforce" else {"mode": "Warn" if spec.emit_warning else "Audit"}

    usual = mode(validate.failure_action or spec.validation_failure_action)
    overrides = list(validate.failure_action_overrides or spec.validation_failure_action_overrides)
    while overrides and mode(overrides[-1].action) == usual:
        overrides.pop()
    earlier: list[Criteria] = []
    for override in overrides:
        if any("?" in name for name in override.namespaces) or not (
            override.namespaces or override.namespace_selector
        ):
            raise Declined("an override of its action needs `namespaces` without `?`, or a selector")
        fields = {"namespaces": override.namespaces, "namespaceSelector": override.namespace_selector}
        scope = Criteria({name: value for name, value in fields.items() if value})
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
