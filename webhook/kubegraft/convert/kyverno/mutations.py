"""A rule's `mutate`, with its loops."""

from kubegraft.convert.declining import Declined
from kubegraft.convert.feedback import guarded
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.comparing import branches
from kubegraft.convert.kyverno.conditions import preconditions
from kubegraft.convert.kyverno.json_patches import json_steps
from kubegraft.convert.kyverno.strategic import Loop, strategic_steps, strategic_steps_in_loop
from kubegraft.convert.kyverno.terms import Field
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.locations import ITEM, OBJECT, Location, rerooted
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, conjuncts
from kubegraft.convert.shapes import absolute
from kubegraft.convert.simplifying import implies, simplified
from kubegraft.convert.steps import Step
from kubegraft.convert.where import as_conditions
from kubegraft.core.fieldpaths import EVERY


def mutation_steps(mutate: models.Mutate, variables: Variables) -> tuple[Formula, list[Step]]:
    """The condition that anchors put on the whole rule, and the steps."""
    if mutate.targets:
        raise Declined("`targets` changes other objects than the one that is being admitted")
    _check_one_patch(mutate)
    if mutate.patch_strategic_merge is not None:
        return strategic_steps(mutate.patch_strategic_merge, variables)
    if mutate.patches_json6902:
        return ALWAYS, json_steps(mutate.patches_json6902, variables)
    return ALWAYS, [step for loop in mutate.foreach for step in _loop_steps(loop, variables)]


def _check_one_patch(patches: models.Mutate | models.Loop) -> None:
    given = (patches.patch_strategic_merge is not None, patches.patches_json6902, patches.foreach)
    if sum(map(bool, given)) != 1:
        raise Declined("it needs exactly one of patchStrategicMerge, patchesJson6902 and foreach")


def _loop_steps(loop: models.Loop, outer: Variables) -> list[Step]:
    _check_one_patch(loop)
    written, filters = _lists(loop.list_, outer)
    lists = tuple(absolute(path, outer.shapes.each) for path in written)
    if any(path[:1] != (ITEM if outer.shapes.each else OBJECT) for path in written):
        raise Declined(f"`{loop.list_}` is not a list in the object, or in the outer loop's element")
    variables = outer.in_loop(lists[0]).with_context(loop.context)
    condition = all_of(as_conditions(filters, variables.shapes), preconditions(loop.preconditions, variables))
    if loop.patch_strategic_merge is not None:
        if outer.shapes.each or any(EVERY in path for path in lists):
            raise Declined("a patchStrategicMerge is converted only in a loop over an outermost list")
        return strategic_steps_in_loop(loop.patch_strategic_merge, Loop(lists, condition, variables))
    if len(lists) > 1 or filters != ALWAYS or EVERY in written[0]:
        raise Declined(f"`{loop.list_}`: it joins or filters lists, so `elementIndex` is no real index")
    if loop.foreach:
        inner = [step for each in loop.foreach for step in _loop_steps(each, variables)]
        return guarded(inner, condition, lists[0])
    steps = json_steps(loop.patches_json6902, variables)
    if steps[0].verb == "remove" and loop.order != "Descending":
        raise Declined("it removes by ascending index, which takes wrong items; set `order: Descending`")
    return guarded(steps, condition, lists[0])


def _lists(source: str, variables: Variables) -> tuple[list[Location], Formula]:
    """The lists that a loop goes through, and its filter on `item`."""
    lists, filters = [], set()
    computed = Declined(f"`each` goes through a list in the object, and `{source}` is computed")
    for branch in branches(variables.expression(source), variables.shapes, surely_list=True):
        if not branch.elements or branch.value != Field((branch.elements[-1],)):
            raise computed
        lists.append(absolute(branch.elements[-1].items, ()))
        is_there = all_of(*(Check(each.items, "Exists") for each in branch.elements))
        own = (part for part in conjuncts(simplified(branch.condition)) if not implies(is_there, part))
        filters.add(rerooted(all_of(*own), branch.elements[-1], ITEM))
    if len(filters) != 1:
        raise computed
    return lists, filters.pop()
