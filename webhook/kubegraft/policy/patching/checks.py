"""The load checks that hold a step against the schemas of its policy's kinds."""

from kubegraft.policy.patching.draft import Layout
from kubegraft.policy.patching.fitting import Misfit
from kubegraft.policy.patching.steps import Step
from kubegraft.policy.patching.stored import Slot
from kubegraft.policy.patching.verbs import Images
from kubegraft.policy.path_checks import PathChecker, exists_in, pod_spec_in


def check_step(step: Step, paths: PathChecker) -> None:
    """A step passes if it fits one of the kinds. If not, its faults against the nearest are reported."""
    report, problems = step.report, len(step.report.problems)
    items = None
    if step.each:
        found = paths.check(step.each, report.at("each"), segments=step.to_list)
        lists = [each for each in found if each.type in ("array", None)]
        if found and not lists:
            report.at("each").add("must lead to a list; to change a single field, leave `each` out")
        items = [Slot(each).item.schema for each in lists]
    if len(report.problems) > problems:
        return
    paths.check_conditions(step.where, report.at("where"), items)
    for source in step.sources:
        types = {each.type for each in paths.check(source.path, source.report.at("$from"), items)}
        if source.path.has_wildcard:
            source.types = frozenset({"array"})
        elif None not in types:
            source.types = frozenset(
                str(each) if each == "array" or not source.replacement else "string" for each in types
            )
    layouts = [Layout(schema, pod_spec_in(schema)) for schema in paths.schemas]
    attempts = [misfits for layout in layouts for misfits in _attempts(step, layout)]
    for misfit in min(attempts, key=_distance, default=[]):
        report.at(step.verb.name, *misfit.path).add("; ".join(filter(None, (misfit.fault, misfit.remedy))))


def _attempts(step: Step, layout: Layout) -> list[list[Misfit]]:
    if step.each:
        if not exists_in(layout.schema, step.each):
            return []
        return [step.verb.misfits(slot.item) for slot in step.lists(layout).values()]
    if not isinstance(step.verb, Images):
        return [step.verb.misfits(Slot(layout.schema))]
    remedy = "add `each`, with the path to a list of images or of items that have an `image`"
    return [[] if layout.pod_spec else [Misfit((), "", "none of the kinds has containers", remedy)]]


def _distance(misfits: list[Misfit]) -> tuple[bool, int, int]:
    """A fault deep inside shows that the way to it was right."""
    return bool(misfits), -min((len(each.path) for each in misfits), default=0), len(misfits)
