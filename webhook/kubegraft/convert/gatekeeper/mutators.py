"""Assign, AssignImage, AssignMetadata and ModifySet."""

from collections.abc import Iterator

from kubegraft.convert.declining import Declined, check_loads, understood
from kubegraft.convert.gatekeeper import changes, matching, models
from kubegraft.convert.gatekeeper.locations import parse_location, parse_tests
from kubegraft.convert.gatekeeper.walking import Walk
from kubegraft.convert.logic import all_of
from kubegraft.convert.rules import Converted, LeftOut, Rule
from kubegraft.convert.shapes import Shapes
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.manifests import Document
from kubegraft.policy.lookup import Lookup

#: In the order in which Gatekeeper runs them.
_KINDS = ("Assign", "AssignImage", "AssignMetadata", "ModifySet")


def is_mutator(document: Document) -> bool:
    return str(document.value.get("apiVersion")).startswith("mutations.gatekeeper.sh/")


def convert_mutator(document: Document, lookup: Lookup) -> Iterator[Converted | LeftOut]:
    kind, name = str(document.value.get("kind")), str(dig(document.value, "metadata", "name") or "")
    try:
        specs = _rule(kind, document.value.get("spec"), lookup).specs()
        for spec in specs:
            check_loads("PatchPolicy", spec, lookup)
    except Declined as reason:
        yield LeftOut(document, ("spec",), f"{kind} {name}", str(reason))
        return
    priority = {"priority": _KINDS.index(kind)} if _KINDS.index(kind) else {}
    for spec in specs:
        yield Converted([name, f"{name}-{kind}"], priority | spec, f"From Gatekeeper's {kind} {name}.")


def _rule(kind: str, written: Json, lookup: Lookup) -> Rule:
    if kind not in _KINDS:
        raise Declined(f"only {', '.join(_KINDS)} are converted")
    spec = understood(models.Spec, written, "spec")
    nodes = parse_location(spec.location)
    change, parameters = _change(kind, spec.parameters)
    tests = parse_tests(parameters.path_tests, nodes)
    if kind == "AssignMetadata":
        if len(nodes) != 3 or nodes[:2] not in (["metadata", "labels"], ["metadata", "annotations"]):
            raise Declined("its location must be one label or one annotation")
        tests[len(nodes)] = False  # it never overwrites
    elif not spec.apply_to:
        raise Declined("it needs `applyTo`")
    matches = matching.matches(spec, lookup)
    shapes = Shapes.of([kind for criteria in matches for kind in criteria.fields["kinds"]], lookup)
    walk = Walk(nodes, tests, change, shapes)
    steps = walk.steps()
    matches = [each._replace(condition=all_of(each.condition, walk.condition)) for each in matches]
    return Rule(matches, matching.excludes(spec), steps)


def _change(kind: str, parameters: Json) -> tuple[changes.Change, models.Parameters]:
    if kind == "AssignImage":
        image = understood(models.AssignImageParameters, parameters, "parameters")
        return changes.AssignImage(image), image
    if kind == "ModifySet":
        values = understood(models.ModifySetParameters, parameters, "parameters")
        return (changes.MergeIntoSet if values.operation == "merge" else changes.PruneFromSet)(values), values
    assign = understood(models.AssignParameters, parameters, "parameters")
    return changes.Assign(assign), assign
