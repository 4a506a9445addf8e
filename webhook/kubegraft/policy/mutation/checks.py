"""The load checks that hold a step against the schemas of its policy's kinds."""

from collections.abc import Iterator

from kubegraft.patch import Schema
from kubegraft.policy.expressions.computed import Copy
from kubegraft.policy.matching.path_checks import PathChecker, exists_in, pod_spec_in
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.slots import Slot
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.mutation.typecheck import TypeMismatch


def check_step(step: Step, paths: PathChecker) -> None:
    """A step passes if it fits one of the kinds. If not, its faults against the nearest are reported."""
    diagnostics, items = step.diagnostics, None
    if step.each:
        found = paths.check(step.each, diagnostics.at("each"), segments=step.to_list)
        if not (items := [Slot(each).item.schema for each in found if each.type in ("array", None)]):
            if found:
                diagnostics.at("each").add("must lead to a list; to change a single field, leave `each` out")
            return
    paths.check_conditions(step.where, diagnostics.at("where"), items)
    for source in step.sources:
        source.types = _types_of(source, paths.check(source.path, source.diagnostics.at("$from"), items))
    if step.verb.name == "images" and not step.each:
        if not any(map(pod_spec_in, paths.schemas)):
            remedy = "add `each`, with the path to a list of images or of items that have an `image`"
            diagnostics.at("images").add(f"none of the kinds has containers; {remedy}")
        return
    attempts = [step.verb.misfits(slot) for slot in slots_of(step, paths)]
    for misfit in min(attempts, key=_distance, default=[]):
        diagnostics.at(step.verb.name, *misfit.path).add(
            "; ".join(filter(None, (misfit.fault, misfit.remedy)))
        )


def slots_of(step: Step, paths: PathChecker) -> Iterator[Slot]:
    """All that the step's verb may be applied to."""
    for schema in paths.schemas_for(step.each):
        if step.each is None:
            yield Slot(schema)
        elif exists_in(schema, step.each):
            yield from (slot.item for slot in step.lists(Layout(schema, pod_spec_in(schema))).values())


def _types_of(source: Copy, found: list[Schema]) -> frozenset[str]:
    if source.path.has_wildcard:
        return frozenset({"array"})
    types = [each.type for each in found if each.type]
    if len(types) < len(found):
        return frozenset()
    return frozenset("string" if source.replacement and each != "array" else each for each in types)


def _distance(misfits: list[TypeMismatch]) -> tuple[bool, int, int]:
    """A fault deep inside shows that the way to it was right."""
    return bool(misfits), -min((len(each.path) for each in misfits), default=0), len(misfits)
