"""The load checks that compare a step with the schemas of its policy's kinds."""

from collections.abc import Iterator

from kubegraft.policy.matching.path_checks import PathChecker, exists_in, pod_spec_in
from kubegraft.policy.mutation.draft import Layout
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.slots import Slot
from kubegraft.policy.typecheck import TypeMismatch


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
    paths.check_computed(step.verb.template, items)
    if step.verb.name == "images" and not step.each:
        if not any(map(pod_spec_in, paths.schemas)):
            remedy = "add `each`, with the path to a list of images or of items that have an `image`"
            diagnostics.at("images").add(f"none of the kinds has containers; {remedy}")
        return
    by_kind = [step.verb.mismatches(slot) for slot in slots_of(step, paths)]
    for mismatch in min(by_kind, key=_distance, default=[]):
        message = "; ".join(filter(None, (mismatch.fault, mismatch.remedy)))
        diagnostics.at(step.verb.name, *mismatch.path).add(message)


def slots_of(step: Step, paths: PathChecker) -> Iterator[Slot]:
    """All that the step's verb may be applied to."""
    for schema in paths.schemas_for(step.each):
        if step.each is None:
            yield Slot(schema)
        elif exists_in(schema, step.each):
            yield from (slot.item for slot in step.lists(Layout(schema, pod_spec_in(schema))).values())


def _distance(mismatches: list[TypeMismatch]) -> tuple[bool, int, int]:
    """The likeliest kind sorts first: a mismatch deep inside shows that the fields above it were right."""
    return bool(mismatches), -min((len(each.path) for each in mismatches), default=0), len(mismatches)
