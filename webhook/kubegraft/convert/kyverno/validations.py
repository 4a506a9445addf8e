"""A rule's `validate`, as the formula for "Kyverno refuses this"."""

from collections.abc import Callable, Sequence

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import anchors, comparing, models
from kubegraft.convert.kyverno.conditions import Outcome, outcome
from kubegraft.convert.kyverno.terms import Field
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import ENTRIES, OBJECT, Copy, Location, paths_in, rerooted
from kubegraft.convert.logic import NEVER, Check, Formula, all_of, any_of, given, negation, rewritten
from kubegraft.convert.rules import OPERATION, OPERATIONS
from kubegraft.convert.shapes import Shapes, absolute, parsed_kind
from kubegraft.convert.simplifying import simplified

_OLD = "oldObject"


def refusal(applies: Outcome, validate: models.Validate, variables: Variables, fails_open: bool) -> Formula:
    if not validate.allow_existing_violations:
        raise Declined("`allowExistingViolations: false` has no counterpart; an update that adds none passes")
    return simplified(_refused(applies.then(_checks(validate, OBJECT, variables, fails_open)), fails_open))


def for_kind(formula: Formula, kind: str, shapes: Shapes) -> Formula:
    """A field that only the rule's other kinds have is absent."""
    own = Shapes.of([kind], shapes.lookup)

    def lacks(path: Location) -> bool:
        is_typed = own.is_builtin and absolute(path, ())[0] in (OBJECT[0], _OLD) and path[-1] != ENTRIES
        return is_typed and own.type_at(path) is None and shapes.type_at(path) is not None

    if (name := parsed_kind(kind)[0].kind) != "*":
        formula = given(given(formula, (*OBJECT, "kind"), name), ("request", "kind", "kind"), name)
    return _without(formula, lacks)


def by_operation(formula: Formula, named: Sequence[str], deny: models.Deny | None) -> dict[str, Formula]:
    """`named` is the `operations` of its `match`."""
    found = {each: given(formula, OPERATION, each) for each in OPERATIONS if each in (named or OPERATIONS)}
    create = simplified(_without(found.get("CREATE", NEVER), lambda path: path[0] == _OLD))
    update = simplified(given(found.get("UPDATE", NEVER), (_OLD,), {}))
    if update != create and not logic.reads(update, "lookups"):
        _check_update(update, create)
    # Kyverno also refuses to delete an object that breaks a `deny` rule, which hardly anyone means.
    tests = (each for each in logic.checks_in(formula) if each.path == OPERATION and each.operator == "In")
    paths = {path[:2] for path in paths_in(formula)}
    is_outright = paths <= {OPERATION, ("request", "userInfo")} and (paths or not (deny and deny.conditions))
    is_meant = deny and (named or is_outright or any("DELETE" in each.values for each in tests))
    delete = simplified(rerooted(found.get("DELETE", NEVER), _OLD, OBJECT)) if is_meant else NEVER
    return dict(zip(OPERATIONS, (create, update, delete), strict=True))


def _refused(found: Outcome, fails_open: bool) -> Formula:
    """An error refuses the request too, unless the `failurePolicy` is Ignore."""
    return all_of(negation(found.errs), found.holds) if fails_open else any_of(found.errs, found.holds)


def _checks(checks: models.Checks, subject: Location, variables: Variables, fails_open: bool) -> Outcome:
    """It holds if the request is refused."""
    security = checks.pod_security if isinstance(checks, models.Validate) else None
    verbs = [checks.pattern, checks.any_pattern, checks.deny, checks.foreach or None, security]
    if sum(each is not None for each in verbs) != 1:
        raise Declined("it needs exactly one of pattern, anyPattern, deny, foreach and podSecurity")
    if checks.deny or security:
        return outcome(checks.deny and checks.deny.conditions, variables)
    if checks.foreach:
        return Outcome(any_of(*(_loop(each, variables, fails_open) for each in checks.foreach)), NEVER)
    variables.take_needs()
    verdicts = [anchors.verdict(subject, each, variables) for each in checks.any_pattern or [checks.pattern]]
    fails = simplified(any_of(*(each.fails for each in verdicts)))
    none_passes = (simplified(negation(each.passes)) for each in verdicts if len(verdicts) > 1)
    return Outcome(all_of(*none_passes, fails), negation(variables.take_needs()))


def _loop(loop: models.CheckLoop, outer: Variables, fails_open: bool) -> Formula:
    """Kyverno passes over a list that it cannot evaluate."""
    outer.take_needs()
    items, shapes, options = outer.expression(loop.list_), outer.shapes, []
    evaluates, is_list = outer.take_needs(), comparing.type_of(items, shapes) in ("array", None)
    for found in comparing.branches(items, shapes, surely_list=is_list):
        branch = comparing.marked(found, "'" * (outer.depth + 2))
        variables, subject = outer.with_element(branch.value).with_context(loop.context), OBJECT
        is_map = comparing.type_of(branch.value, shapes) in ("object", None)
        if is_map and loop.element_scope is not False and not (loop.deny or loop.foreach):
            if not isinstance(branch.value, Field):
                raise Declined(f"a pattern tests a part of the object, and `{loop.list_}` is computed")
            subject = branch.value.path
        result = outcome(loop.preconditions, variables).then(_checks(loop, subject, variables, fails_open))
        options.append(comparing.for_each_choice(branch, _refused(result, fails_open)))
    return all_of(evaluates, any_of(*options))


def _without(formula: Formula, is_absent: Callable[[Location], bool]) -> Formula:
    def decided(check: Check) -> Formula:
        lacks_operand = check.values and all(type(v) is Copy and is_absent(v.path) for v in check.values)
        return logic.truth(check.accepts(None)) if is_absent(check.path) or lacks_operand else check

    return rewritten(formula, decided)


def _check_update(update: Formula, create: Formula) -> None:
    """A ValidationPolicy admits an update if the old object, taken for the new one, is refused as well."""

    def unchanged(check: Check) -> Formula:
        operator = {"In": "Exists", "NotIn": "DoesNotExist"}.get(check.operator)
        return Check(check.path, operator) if operator and check.values == (Copy(check.path),) else check

    if simplified(all_of(rewritten(rerooted(update, _OLD, OBJECT), unchanged), negation(create))) != NEVER:
        raise Declined("it refuses updates that add no violation; write an AccessPolicy")
