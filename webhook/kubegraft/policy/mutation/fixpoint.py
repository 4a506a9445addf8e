"""Runs PatchPolicies in rounds, until a round ends with the object that it began with.

One policy's change can make another match, or change what it reads. After a single pass, the same object
could change again when it is sent back. So rounds repeat up to a fixpoint, skipping the steps whose input is
unchanged (see `dependencies`). A policy that still changes the object in round MAX_ROUNDS has failed. If one
fails under `failurePolicy: Ignore` after making a change, the run starts over without it.

The first run ignores the locks on immutable fields. Only if a lock objects to its result is there a second,
which obeys them at every step. What the first has and the second lacks was held back.
"""

from collections.abc import Callable
from time import monotonic
from typing import Final, TypeAlias

from kubegraft.core import deadline, internal_errors
from kubegraft.core.findings import Change, Finding, Outcome
from kubegraft.core.jsonvalues import MAX_DEPTH, Json, JsonObject, same, too_deep
from kubegraft.patch import PatchError
from kubegraft.policy.base import Evaluation, Policy
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.mutation import dependencies, held_back
from kubegraft.policy.mutation.attribution import Attribution, Writer
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.held_back import HeldBack
from kubegraft.policy.mutation.immutability import FieldLock
from kubegraft.policy.mutation.policy import PatchPolicy
from kubegraft.policy.mutation.programs import Program
from kubegraft.policy.mutation.steps import Action

MAX_ROUNDS: Final = 5
# The time that this many policies take tells what the others will.
_SAMPLE: Final = 100

_PATCHED: Final = Outcome.PATCHED
_TOO_DEEP = f"the object would be nested more than {MAX_DEPTH} levels deep"
_EVERYTHING: Final = dependencies.writing([dependencies.WHOLE_OBJECT])


class Selection:
    def __init__(
        self, candidates: Callable[[Draft], list[PatchPolicy]], basis: Callable[[Json], Json] | None
    ) -> None:
        #: The policies that may match the draft as it is now, in order.
        self.candidates = candidates
        #: Gives the part of the object that decides the candidates. None if no part does.
        self.basis = basis


class _StartOver(Exception):
    """A policy has failed after changing the object, and others may have built on that."""


class _Refused(Exception):
    """A policy has failed under `failurePolicy: Fail`."""


#: The object, the changes that made it, what was held back, and the policies that have failed.
_Result: TypeAlias = tuple[Json, dict[Policy, list[Change]], list[HeldBack], dict[PatchPolicy, Finding]]


def run_to_fixpoint(draft: Draft, selection: Selection, locks: list[FieldLock]) -> Evaluation:
    obj, changes, held, failures = _run(draft, selection, [])
    if locks:
        objecting = [lock for lock in locks if lock.objects_to(draft.request.object, obj)]
        if objecting or failures:
            unlocked, wanted = obj, changes
            obj, changes, held, failures = _run(draft, selection, locks)
            held += held_back.by_locks(wanted, unlocked, obj, objecting)
    findings = [policy.finding(_PATCHED, "", tuple(each)) for policy, each in changes.items()]
    if held:
        findings += held_back.as_findings(each for each in held if each.policy not in failures)
    if failures:
        findings += failures.values()
    return Evaluation(obj, findings)


def _run(draft: Draft, selection: Selection, locks: list[FieldLock]) -> _Result:
    original = draft.request.object
    failures: dict[PatchPolicy, Finding] = {}
    while True:
        draft.object, draft.added_bytes = original, 0
        run = _Run(draft, selection, locks, failures)
        try:
            run.converge()
        except _StartOver:
            continue
        except _Refused:
            return original, {}, [], failures
        held = [each for of_step in run.held.values() for each in of_step] if run.held else []
        attribution = run.attribution
        if draft.object is original or (attribution.is_contested and same(draft.object, original)):
            return original, {}, held, failures
        return draft.object, attribution.changes(draft.object), held, failures


class _Task(Writer):
    """A step, during one run."""

    def __init__(self, policy: PatchPolicy, action: Action) -> None:
        super().__init__(policy, action.number)
        self.action = action
        #: What it has changed in this round.
        self.writes = 0
        self.disturbs_itself = False
        #: It would do nothing in this round, unless an earlier step changes what it reads.
        self.idle_round = -1


class _Tasks:
    """A policy, during one run."""

    def __init__(self, policy: PatchPolicy, program: Program, is_sure_to_match: bool) -> None:
        self.policy = policy
        self.is_sure_to_match = is_sure_to_match
        self.in_turn = [_Task(policy, each) for each in program.in_turn]
        self.last = [_Task(policy, each) for each in program.last]


class _Run:
    """One run from the object as it was received, without the policies that have failed so far."""

    def __init__(
        self, draft: Draft, selection: Selection, locks: list[FieldLock], failures: dict[PatchPolicy, Finding]
    ) -> None:
        self.attribution = Attribution(draft.object)
        #: What each step left out when it last ran.
        self.held: dict[Action, list[HeldBack]] = {}
        self._unresolved: list[tuple[PatchPolicy, Action, Callable[[Json], str]]] = []
        self._draft = draft
        self._selection = selection
        self._locks = locks
        draft.allowed = self._allowed if locks else None
        self._failures = failures
        self._candidates = selection.candidates(draft)
        self._basis = None if selection.basis is None else selection.basis(draft.object)
        self._tasks: dict[PatchPolicy, _Tasks] = {}
        self._left_out = set(failures)  # with those that cannot come to match
        self._changed_by: list[PatchPolicy] = []  # one entry for each change so far
        self._round_number = 0
        # The steps of this round, in their order, and all that they have written.
        self._performed: list[_Task] = []
        self._written = 0

    def converge(self) -> None:
        for _ in range(MAX_ROUNDS):
            start, changes = self._draft.object, len(self._changed_by)
            self._round()
            if same(self._draft.object, start):
                for policy, action, failure in self._unresolved:
                    if message := failure(start):
                        self._fail(policy, f"steps[{action.number}]: {message}")
                return
        self._blame(list(dict.fromkeys(self._changed_by[changes:])))

    def _round(self) -> None:
        self._round_number += 1
        self._mark_idle_steps()
        self._performed, self._written = [], 0
        basis_of = self._selection.basis
        waiting: list[_Tasks] = []
        queue, position, began = self._candidates, 0, monotonic()
        while position < len(queue):
            if position == _SAMPLE and self._round_number == 1:  # most runs take two rounds
                deadline.foresee((monotonic() - began) * (2 * len(queue) / _SAMPLE - 1))
            policy, position = queue[position], position + 1
            if (tasks := self._match(policy)) is None:
                continue
            changes = len(self._changed_by)
            self._perform(policy, tasks.in_turn)
            if tasks.last:
                waiting.append(tasks)
            if basis_of is not None and len(self._changed_by) > changes and self._refresh(basis_of):
                queue, position = [each for each in self._candidates if each.rank > policy.rank], 0
        for tasks in waiting:
            if tasks.policy not in self._failures:
                self._perform(tasks.policy, tasks.last)
        if basis_of is not None and waiting:
            self._refresh(basis_of)

    def _mark_idle_steps(self) -> None:
        """Those of the last round would do nothing now, if what they read has not changed since."""
        later = 0
        for task in reversed(self._performed):
            action = task.action
            # What has held a change back can lie anywhere, and may be gone by now.
            if not (task.disturbs_itself or action.reads & later or (self.held and self.held.get(action))):
                task.idle_round = self._round_number
            if task.writes:
                later |= task.writes
                task.writes, task.disturbs_itself = 0, False

    def _match(self, policy: PatchPolicy) -> _Tasks | None:
        """None if the policy does not apply to the object as it is now."""
        tasks = self._tasks.get(policy)
        if tasks is not None and tasks.is_sure_to_match:
            return tasks
        if tasks is None and policy in self._left_out:
            return None
        try:
            always_matches = policy.always_matches
            if not (always_matches or policy.match.matches(self._draft)):
                if not policy.match_reads_object:
                    self._left_out.add(policy)
                return None
            if tasks is None:
                is_sure = always_matches or not policy.match_reads_object
                tasks = self._tasks[policy] = _Tasks(policy, policy.programs.for_draft(self._draft), is_sure)
        except Exception as error:
            self._fail(policy, _describe(error, policy))
            return None
        return tasks

    def _refresh(self, basis_of: Callable[[Json], Json]) -> bool:
        """Looks the candidates up again if the object has changed where it matters. True if they differ."""
        if (basis := basis_of(self._draft.object)) is self._basis:
            return False
        earlier = self._candidates
        self._basis, self._candidates = basis, self._selection.candidates(self._draft)
        return self._candidates != earlier

    def _perform(self, policy: PatchPolicy, tasks: list[_Task]) -> None:
        draft = self._draft
        for task in tasks:
            action = task.action
            self._performed.append(task)
            if task.idle_round == self._round_number and not action.reads & self._written:
                continue
            deadline.check()
            before, added, changes = draft.object, draft.added_bytes, len(self._changed_by)
            draft.written.clear()
            draft.written_depth = 0
            draft.is_reshaped = draft.may_be_deeper = False
            try:
                after = action.edit.apply(before, "", draft)
                if after is not before:
                    self._accept(policy, task, before, after)
            except Exception as error:
                self._fail(policy, f"steps[{action.number}]: {_describe(error, policy)}")
                return
            finally:
                if len(self._changed_by) == changes:  # only what stays in the object counts against the limit
                    draft.added_bytes = added
                while draft.unresolved:
                    self._unresolved.append((policy, action, draft.unresolved.pop()))
                if draft.held or self.held:
                    self.held[action] = [
                        HeldBack(policy, Change(action.number, at), why) for at, why in draft.held.items()
                    ]
                    draft.held = {}

    def _accept(self, policy: PatchPolicy, task: _Task, before: JsonObject, after: JsonObject) -> None:
        draft = self._draft
        if self._locks:
            after = self._allowed(before, after)
        if draft.is_reshaped and same(before, after):
            return
        if draft.may_be_deeper and too_deep(after):
            raise StepFailed(_TOO_DEEP)
        if draft.is_reshaped:
            self.attribution.record_difference(task, before, after)
        else:
            self.attribution.record(task, draft.written)
        task.writes = _EVERYTHING if draft.is_reshaped else task.action.writes
        task.disturbs_itself = draft.is_reshaped or task.action.feeds_itself
        self._written |= task.writes
        self._changed_by.append(policy)
        draft.object = after

    def _allowed(self, before: JsonObject, after: JsonObject) -> JsonObject:
        for lock in self._locks:
            if lock.is_touched(before, after) and (allowed := lock.apply(after)) is not after:
                after, self._draft.is_reshaped = allowed, True
        return after

    def _blame(self, diverging: list[PatchPolicy]) -> None:
        """A policy that never converges even alone is at fault, and those that react to it are not."""
        culprits = [policy for policy in diverging if self._diverges_alone(policy)] or diverging
        ignorable = [policy for policy in culprits if policy.ignores_failure]
        for policy in ignorable or culprits:
            others = ", ".join(each.name for each in culprits if each is not policy)
            cause = f"it and {others} keep changing" if others else "it keeps changing"
            message = (
                f"has not settled in {MAX_ROUNDS} rounds: {cause} the object; "
                "add a `where` that no longer holds once the change is made"
            )
            self._failures[policy] = policy.failure(message)
        raise _StartOver if ignorable else _Refused

    def _diverges_alone(self, policy: PatchPolicy) -> bool:
        draft, reached = self._draft, self._draft.object
        alone = _Run(draft, Selection(lambda _: [policy], None), self._locks, {})
        try:
            alone._round()
            once = draft.object
            alone._round()
            return not same(draft.object, once)
        except (_StartOver, _Refused):
            return True
        finally:
            draft.object = reached

    def _fail(self, policy: PatchPolicy, message: str) -> None:
        self._failures[policy] = policy.failure(message)
        self._tasks.pop(policy, None)
        self._left_out.add(policy)
        if not policy.ignores_failure:
            raise _Refused
        if policy in self._changed_by:
            raise _StartOver


def _describe(error: Exception, policy: PatchPolicy) -> str:
    if isinstance(error, StepFailed | PatchError | LookupFailed):
        return str(error)
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return internal_errors.report(error, policy=policy.name)
