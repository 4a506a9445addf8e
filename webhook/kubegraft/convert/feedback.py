"""Declines a Kyverno rule whose result would differ if it ran more than once.

Kyverno runs each rule once, in order. PatchPolicies run in rounds until nothing changes, so a step also
sees what it and later steps wrote. That matters if it tests, copies or indexes something that they write.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import Copy, Location, paths_in, spelt
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, checks_in, conjuncts, reads, truth
from kubegraft.convert.shapes import absolute
from kubegraft.convert.steps import Choice, Step, leaves
from kubegraft.core.fieldpaths import EVERY, overlap
from kubegraft.core.jsonvalues import Json
from kubegraft.patch import pointer
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.expressions.conversions import Replace
from kubegraft.policy.expressions.paths import Path

_IMAGES = ("redis", "redis:7", "team/app:latest", "docker.io/library/redis:7", "localhost:5000/a/b@sha256:0a")
_SAMPLES = (*_IMAGES, "quay.io/a/b/c:1.2@sha256:0a", "www.example.com", "Some text, 12")
_INDEX = re.compile(r"-|-?[0-9]+")


class Write(NamedTuple):
    #: From the top of the object, with `[*]` for any item.
    path: Location
    value: Json
    step: Step

    @property
    def rewrites_itself(self) -> bool:
        return isinstance(self.value, Copy) and absolute(self.value.path, self.step.each) == self.path


def guarded(steps: Sequence[Step], condition: Formula, each: Location) -> list[Step]:
    """Adds the condition to each step. A step that changes what the condition tests has to go last."""
    if reads(condition, "item") and any(step.each != each for step in steps):
        raise Declined(f"it changes a list inside some of `{spelt(each)}`, and `each` cannot pick those")
    tested = [absolute(check.path, each) for check in checks_in(condition)]
    last = [
        step for step in steps if any(overlap(write.path, path) for write in _writes(step) for path in tested)
    ]
    if len(last) > 1:
        raise Declined("it takes several steps that change what its own condition tests")
    return [step.only_if(condition) for step in (*(step for step in steps if step not in last), *last)]


def check_single_pass(
    steps: Sequence[Step], condition: Formula, selection: Sequence[Formula], later_rules: Sequence[Step]
) -> None:
    """Declines a rule if a second round could add to what the first did.

    `selection` is what its `match` and its `exclude` ask of the object.
    """
    for number, step in enumerate(steps):
        later = [*steps[number + 1 :], *later_rules]
        _check_condition(step.where, step.each, later)
        _check_indexes(step, later)
        for decided in step.decided():
            _check_copies(decided, [decided, *(case for other in later for case in other.decided())])
    for formula in (condition, *selection):
        _check_condition(formula, (), later_rules)
    own = [case.only_if(condition) for step in steps for case in step.decided()]
    rewrites = [write for step in (*own, *later_rules) for write in _writes(step) if write.rewrites_itself]
    for path in dict.fromkeys(write.path for write in rewrites if write.step in own):
        _check_rewrites([write for write in rewrites if write.path == path and write.step.verb != "default"])


def _check_condition(condition: Formula, each: Location, later: Sequence[Step]) -> None:
    for check, read in ((one, read) for one in checks_in(condition) for read in paths_in(one)):
        path = absolute(read, each)
        writes = (write for step in later if check not in conjuncts(step.where) for write in _writes(step))
        if any(overlap(path, write.path) and _may_satisfy(check, path, write) for write in writes):
            raise Declined(
                f"it tests `{spelt(path)}`, which is changed later on; "
                "PatchPolicies run again until they settle, so it would see that change"
            )


def _may_satisfy(check: Check, path: Location, write: Write) -> bool:
    if check.is_computed:
        return True
    if write.value is None:
        return check.accepts(None)
    if check.operator == "DoesNotExist" or (check.inverted and EVERY in path):
        return False
    return isinstance(write.value, Copy | Choice) or len(write.path) < len(path) or check.accepts(write.value)


def _check_copies(step: Step, onwards: Sequence[Step]) -> None:
    for write in _writes(step):
        if isinstance(write.value, Copy) and not write.rewrites_itself:
            changed = [other.path for each in onwards for other in _writes(each)]
            sources = (absolute(path, step.each) for path in paths_in(write.value))
            if source := next((each for each in sources if any(overlap(each, p) for p in changed)), None):
                raise Declined(
                    f"it copies `{spelt(source)}`, which is then changed; "
                    "PatchPolicies run again until they settle, so it would copy the new value"
                )


def _check_indexes(step: Step, later: Sequence[Step]) -> None:
    """An index must lead to the same item in the next round."""
    for number, operation in enumerate(step.argument if step.verb == "json" else ()):
        onwards = [replace(step, argument=step.argument[number + 1 :]), *later]
        for length, part in enumerate(pointer.split(operation["path"])[:-1]):
            if _INDEX.fullmatch(part):
                items = (*absolute(step.root, step.each), *_location(operation["path"])[:length])
                if any(_shifts(other, items, from_end=part.startswith("-")) for other in onwards):
                    raise Declined(
                        f"it goes by an index into `{spelt(items)}`, whose items are then moved; "
                        "PatchPolicies run again until they settle, so it would reach another item"
                    )


def _shifts(step: Step, items: Location, *, from_end: bool) -> bool:
    root = absolute(step.root, step.each)
    if step.verb == "json":
        return any(
            (*root, *_location(operation["path"])) == (*items, EVERY)
            for operation in step.argument
            if operation["op"] not in ("replace", "test")
            and (from_end or not operation["path"].endswith("/-"))
        )
    may_add = len(root) <= len(items) and (from_end or step.verb == "strategic")
    is_written = any(write.path[: len(items)] == items for write in _writes(step))
    return step.each == items if step.verb == "remove" else may_add and is_written


def _check_rewrites(writes: Sequence[Write]) -> None:
    """Declines a `$replace` that would change its own result, as judged on sample texts."""

    def after_round(text: str) -> str:
        for write in writes:
            text = _rewritten_text(text, write)
        return text

    writes = [write for write in writes if write.value.pattern is not None]
    hints = [write.value.pattern for write in writes]
    hints += [
        str(value) for write in writes for check in checks_in(write.step.where) for value in check.values
    ]
    pieces = [re.sub(r"\(\?s\)|\.[*+]|[\\^$()?*+]", "", part) for hint in hints for part in hint.split("|")]
    texts = [*_SAMPLES, *(form.format(piece) for piece in pieces for form in ("{}", "a{}", "{}a", "{0}{0}"))]
    results = [result for text in texts if (result := after_round(text)) != text]
    if writes and (not results or any(after_round(result) != result for result in results)):
        raise Declined(
            f"it may change `{spelt(writes[0].path)}` again each time that it runs, and so never settle; "
            "give it a precondition that its own result fails"
        )


def _rewritten_text(text: str, write: Write) -> str:
    def decide(check: Check) -> Formula:
        return truth(check.accepts(text)) if absolute(check.path, write.step.each) == write.path else ALWAYS

    if logic.rewritten(write.step.where, decide) == NEVER:
        return text
    try:
        return str(
            Replace({"pattern": write.value.pattern, "with": write.value.replacement}, Path("object"))(text)
        )
    except InvalidValue as error:
        raise Declined(f"`{write.value.pattern}` {error}") from None


def _writes(step: Step) -> Iterator[Write]:
    root = absolute(step.root, step.each)
    parts: list[tuple[Location, Json]] = [((), None if step.verb == "remove" else step.argument)]
    if step.verb == "json":
        parts = [part for operation in step.argument for part in _effects(operation, step.root)]
    for start, value in parts:
        for path, leaf in leaves(value, start):
            yield Write((*root, *(EVERY if isinstance(part, int) else part for part in path)), leaf, step)


def _effects(operation: Json, root: Location) -> Iterator[tuple[Location, Json]]:
    if operation["op"] == "copy":
        yield _location(operation["path"]), Copy((*root, *_location(operation["from"])))
    elif operation["op"] == "move":
        yield from ((_location(operation["from"]), None), (_location(operation["path"]), Choice(())))
    elif operation["op"] != "test":
        yield _location(operation["path"]), operation.get("value")


def _location(path: str) -> Location:
    return tuple(EVERY if _INDEX.fullmatch(part) else part for part in pointer.split(path))
