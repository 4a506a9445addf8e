"""One mutate rule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubegraft.convert.declining import Declined, understood
from kubegraft.convert.feedback import check_single_pass
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.matching import Matcher, intersection
from kubegraft.convert.kyverno.mutations import mutation_steps
from kubegraft.convert.kyverno.preconditions import preconditions
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.logic import ALWAYS, OBJECT, Check, Formula, all_of, checks_in, negation
from kubegraft.convert.rules import Criteria, Rule
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import Copy, Step, leaves
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import SelectorModel

_USER = ("request", "userInfo")
_OTHER_TYPES = ("validate", "generate", "verifyImages")


class PolicyContext(NamedTuple):
    """What the rules of one policy share."""

    lookup: Lookup
    matcher: Matcher
    #: The namespace of a Policy. Empty for a ClusterPolicy.
    namespace: str
    #: Whether Kyverno repeats a rule on Pods for the templates of workloads.
    has_autogen: bool


def convert_rule(
    written: JsonObject, context: PolicyContext, later: Sequence[Step]
) -> tuple[Rule, list[Step]]:
    """`later` is the steps of the rules that follow. Also returns this one's, for the rules before it."""
    if other := next((name for name in _OTHER_TYPES if written.get(name)), None):
        raise Declined(f"it is a `{other}` rule, and only `mutate` rules are converted")
    rule = understood(models.Rule, {key: value for key, value in written.items() if key not in _OTHER_TYPES})
    matches, excludes = context.matcher.criteria(rule.match), context.matcher.criteria(rule.exclude)
    if not matches or not all("kinds" in criteria.fields for criteria in matches):
        raise Declined("each entry of its `match` needs `kinds`")
    if context.namespace:
        matches = intersection([Criteria({"namespaces": [context.namespace]})], matches)
    kinds = [kind for criteria in matches for kind in criteria.fields["kinds"]]
    variables = Variables(Shapes.of(kinds, context.lookup)).with_context(rule.context)
    anchored, steps = mutation_steps(rule.mutate, variables)
    condition = all_of(preconditions(rule.preconditions, variables), anchored)
    decided = [case for step in steps for case in step.decided()]
    if context.has_autogen and set(kinds) == {"Pod"} and _depends_on_user(matches, condition, decided):
        raise Declined(
            "Kyverno also applies it to the workloads that this user writes, but their Pods come from a "
            "controller; write the rule for those kinds, or set autogen-controllers to none"
        )
    selection = [*map(_as_formula, matches), *(negation(_as_formula(entry)) for entry in excludes)]
    check_single_pass(steps, condition, selection, later)
    matches = [criteria._replace(condition=all_of(criteria.condition, condition)) for criteria in matches]
    return Rule(matches, excludes, decided), [step.only_if(condition) for step in decided]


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
