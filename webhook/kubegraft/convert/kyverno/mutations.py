"""A rule's `mutate`, with its loops."""

from kubegraft.convert.declining import Declined
from kubegraft.convert.feedback import guarded
from kubegraft.convert.kyverno import models
from kubegraft.convert.kyverno.json_patches import json_steps
from kubegraft.convert.kyverno.preconditions import preconditions
from kubegraft.convert.kyverno.strategic import Loop, strategic_steps, strategic_steps_in_loop
from kubegraft.convert.kyverno.terms import Constant, Fallback, Field, Items, Term
from kubegraft.convert.kyverno.variables import Variables
from kubegraft.convert.logic import ALWAYS, ITEM, OBJECT, Formula, all_of
from kubegraft.convert.shapes import absolute
from kubegraft.convert.steps import Step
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
    items = _items(outer.expression(loop.list_), loop.list_)
    lists = tuple(absolute(path, outer.shapes.each) for path in items.lists)
    if any(path[:1] != (ITEM if outer.shapes.each else OBJECT) for path in items.lists):
        raise Declined(f"`{loop.list_}` is not a list in the object, or in the outer loop's element")
    variables = outer.in_loop(lists[0]).with_context(loop.context)
    condition = all_of(items.condition, preconditions(loop.preconditions, variables))
    if loop.patch_strategic_merge is not None:
        if outer.shapes.each or any(EVERY in path for path in lists):
            raise Declined(
                "a patchStrategicMerge is converted only in a loop over a list that is in no other"
            )
        return strategic_steps_in_loop(loop.patch_strategic_merge, Loop(Items(lists, condition), variables))
    if len(lists) > 1 or items.condition != ALWAYS or EVERY in items.lists[0]:
        raise Declined(
            f"`{loop.list_}` joins or filters lists, so `elementIndex` is not an index into the object"
        )
    if loop.foreach:
        return guarded(
            [step for inner in loop.foreach for step in _loop_steps(inner, variables)], condition, lists[0]
        )
    steps = json_steps(loop.patches_json6902, variables)
    if steps[0].verb == "remove" and loop.order != "Descending":
        raise Declined(
            "it removes by index in ascending order, which takes wrong items; set `order: Descending`"
        )
    return guarded(steps, condition, lists[0])


def _items(term: Term, source: str) -> Items:
    match term:
        case Items():
            return term
        case Field(path):
            return Items((path[:-1] if path[-1] is EVERY else path,))
        case Fallback(first, Constant([] | None)):
            return _items(first, source)
    raise Declined(f"`each` goes through a list in the object, and `{source}` is computed")
