"""A rule's `validate`, as the formula for "Kyverno refuses this", and then as ValidationPolicies."""

from collections.abc import Iterator, Sequence

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import anchors, comparing, models
from kubegraft.convert.kyverno.conditions import Outcome, outcome
from kubegraft.convert.kyverno.terms import Field
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import OBJECT, Copy, Location, paths_in, rerooted
from kubegraft.convert.logic import (
    ALWAYS,
    NEVER,
    Check,
    Formula,
    Some,
    all_of,
    any_of,
    checks_in,
    negation,
    reads,
    rewritten,
    truth,
)
from kubegraft.convert.refusals import rules_refusing, where_for
from kubegraft.convert.rules import OPERATION, WRITES, Criteria, given
from kubegraft.convert.shapes import Shapes, absolute, parsed_kind
from kubegraft.convert.simplifying import simplified
from kubegraft.core.jsonvalues import JsonObject

_OLD = "oldObject"


def refusal(
    rule: models.Rule, validate: models.Validate, variables: Variables, *, fails_open: bool
) -> Formula:
    """An error in Kyverno's rule refuses the request too, unless its `failurePolicy` is Ignore."""
    if not validate.allow_existing_violations:
        raise Declined("`allowExistingViolations: false` has no counterpart; an update that adds none passes")
    applies = outcome(rule.preconditions, variables)
    holds, errs = _after(applies, _checks(validate, OBJECT, variables))
    return simplified(all_of(negation(errs), holds) if fails_open else any_of(errs, holds))


def rules_by_criteria(
    formula: Formula,
    validate: models.Validate,
    criteria: Criteria,
    excludes: Sequence[Criteria],
    shapes: Shapes,
) -> Iterator[tuple[Criteria, list[JsonObject]]]:
    """The rules, each time with the kinds and operations that they are for."""
    named = criteria.fields.get("operations")
    barred = [op for e in excludes if e.fields.keys() == {"operations"} for op in e.fields["operations"]]
    possible = [each for each in named or (*WRITES, "DELETE") if each not in (*barred, "CONNECT")]
    kinds_by_cases: dict[tuple[tuple[str, Formula], ...], list[str]] = {}
    for kind in criteria.fields["kinds"]:
        own = _for_kind(formula, kind, shapes)
        by_operation = {each: _for_operation(own, each) for each in possible}
        if "DELETE" in possible and not _is_about_deleting(own, validate, is_named=bool(named)):
            del by_operation["DELETE"]
        _check_updates(by_operation)
        cases = tuple((each, case) for each, case in by_operation.items() if case != NEVER)
        kinds_by_cases.setdefault(cases, []).append(kind)
    for cases, kinds in kinds_by_cases.items():
        own_shapes = Shapes.of(kinds, shapes.lookup, shapes.declared)
        for case in dict.fromkeys(case for _, case in cases):
            fields = {"kinds": kinds, "operations": [each for each, other in cases if other == case]}
            if security := validate.pod_security:
                level = {"level": security.level} | (
                    {} if security.version == "latest" else {"version": security.version}
                )
                rules = [where_for(case, own_shapes) | {"podSecurity": level}]
            else:
                rules = rules_refusing(case, own_shapes)
            yield criteria._replace(fields=criteria.fields | fields), rules


def _after(first: Outcome, second: Outcome) -> Outcome:
    return Outcome(all_of(first.holds, second.holds), any_of(first.errs, all_of(first.holds, second.errs)))


def _checks(checks: models.Validate | models.CheckLoop, subject: Location, variables: Variables) -> Outcome:
    """It holds if the request is refused."""
    security = checks.pod_security if isinstance(checks, models.Validate) else None
    given = [checks.pattern, checks.any_pattern, checks.deny, checks.foreach or None, security]
    if sum(each is not None for each in given) != 1:
        raise Declined("it needs exactly one of pattern, anyPattern, deny, foreach and podSecurity")
    if checks.deny or security:
        return outcome(checks.deny and checks.deny.conditions, variables)
    if checks.foreach:
        return Outcome(any_of(*(_loop(each, variables) for each in checks.foreach)), NEVER)
    variables.take_needs()
    verdicts = [anchors.verdict(subject, each, variables) for each in checks.any_pattern or [checks.pattern]]
    fails = any_of(*(each.fails for each in verdicts))
    if len(verdicts) > 1:
        fails = all_of(*(simplified(negation(each.passes)) for each in verdicts), simplified(fails))
    return Outcome(fails, negation(variables.take_needs()))


def _loop(loop: models.CheckLoop, outer: Variables) -> Formula:
    """Kyverno passes over a list that it cannot evaluate, and over an element whose check is an error."""
    outer.take_needs()
    items, shapes, options = outer.expression(loop.list_), outer.shapes, []
    evaluates = outer.take_needs()
    is_list = comparing.type_of(items, shapes) in ("array", None)
    for found in comparing.branches(items, shapes, surely_list=is_list):
        branch = comparing.marked(found, "'" * (outer.depth + 2))
        variables = outer.with_element(branch.value).with_context(loop.context)
        subject = OBJECT
        is_map = comparing.type_of(branch.value, shapes) in ("object", None)
        if is_map and loop.element_scope is not False and not (loop.deny or loop.foreach):
            if not isinstance(branch.value, Field):
                raise Declined(f"a pattern tests a part of the object, and `{loop.list_}` is computed")
            subject = branch.value.path
        holds, errs = _after(outcome(loop.preconditions, variables), _checks(loop, subject, variables))
        options.append(comparing.for_each_choice(branch, all_of(negation(errs), holds)))
    return all_of(evaluates, any_of(*options))


def _for_kind(formula: Formula, kind: str, shapes: Shapes) -> Formula:
    """A field that only the rule's other kinds have is absent."""
    own = Shapes.of([kind], shapes.lookup, shapes.declared)

    def lacks(path: Location) -> bool:
        is_typed = own.is_builtin and absolute(path, ())[0] in (OBJECT[0], _OLD)
        return is_typed and own.type_at(path) is None and shapes.type_at(path) is not None

    def decided(part: Formula) -> Formula:
        if isinstance(part, Check):
            return truth(part.accepts(None)) if lacks(part.path) else part
        if isinstance(part, Some):
            if lacks(tuple(each for each in part.element.items if each != "$entries")):
                return truth(part.inverted)
            return part
        return type(part)(tuple(map(decided, part.parts)))

    formula = rewritten(decided(formula), decided)
    if (name := parsed_kind(kind)[0].kind) != "*":
        formula = given(given(formula, (*OBJECT, "kind"), name), ("request", "kind", "kind"), name)
    return formula


def _for_operation(formula: Formula, operation: str) -> Formula:
    formula = given(formula, OPERATION, operation)
    if operation == "CREATE":
        formula = _without_old(formula)
    elif operation == "UPDATE":
        formula = given(formula, (_OLD,), {})
    else:  # Kyverno reads the old object in place of the new one
        formula = rerooted(formula, _OLD, OBJECT)
    return simplified(formula)


def _without_old(formula: Formula) -> Formula:
    if isinstance(formula, Check):
        has_no_operand = any(type(each) is Copy and each.path[0] == _OLD for each in formula.values)
        return truth(formula.accepts(None)) if formula.path[0] == _OLD or has_no_operand else formula
    if isinstance(formula, Some):
        if formula.element.items[0] == _OLD:
            return truth(formula.inverted)
        return Some(formula.element, _without_old(formula.body), formula.inverted)
    return (all_of if isinstance(formula, type(ALWAYS)) else any_of)(*map(_without_old, formula.parts))


def _is_about_deleting(formula: Formula, validate: models.Validate, *, is_named: bool) -> bool:
    """Kyverno also refuses to delete an object that breaks a `deny` rule, which hardly anyone means."""
    tests = [check for check in checks_in(formula) if check.path == OPERATION]
    is_named = is_named or any(check.operator == "In" and "DELETE" in check.values for check in tests)
    paths = [path[:2] for path in paths_in(formula)]
    is_outright = all(path in (OPERATION, ("request", "userInfo")) for path in paths)
    deny = validate.deny
    return deny is not None and (is_named or (is_outright and bool(paths or not deny.conditions)))


def _check_updates(by_operation: dict[str, Formula]) -> None:
    """A ValidationPolicy admits an update if the old object, taken for the new one, is refused as well."""
    update = by_operation.get("UPDATE", NEVER)
    if update in (NEVER, by_operation.get("CREATE")) or reads(update, "lookups"):
        return

    def unchanged(check: Check) -> Formula:
        if check.values == (Copy(check.path),) and check.operator in ("In", "NotIn"):
            return Check(check.path, "Exists" if check.operator == "In" else "DoesNotExist")
        return check

    still = simplified(rewritten(rerooted(update, _OLD, OBJECT), unchanged))
    if simplified(all_of(still, negation(by_operation.get("CREATE", NEVER)))) != NEVER:
        raise Declined(
            "it refuses updates whatever they change, and a ValidationPolicy passes one that adds no "
            "violation; write an AccessPolicy"
        )
