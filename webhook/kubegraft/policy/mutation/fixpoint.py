"""Runs PatchPolicies in rounds, until a round ends with the object that it began with.

One policy's change can make another match, or change what it reads. After a single pass, the same object
could change again when it is sent back. So rounds repeat up to a fixpoint, skipping the steps whose input is
unchanged (see `dependencies`). A policy that still changes the object in round MAX_ROUNDS has failed. If one
fails under `failurePolicy: Ignore` after making a change, the run starts over without it.

The first run ignores the locks on immutable fields. Only if a lock objects to its result is there a second,
which obeys them at every step. What the first has and the second lacks was held back.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kubegraft.core import deadline, internal_errors
from kubegraft.core.findings import Change, Finding, Outcome
from kubegraft.core.jsonvalues import MAX_DEPTH, Json, JsonObject, same, too_deep
from kubegraft.patch import PatchError
from kubegraft.policy.base import Evaluation, Policy
from kubegraft.policy.expressions.context import StepFailed
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.mutation import dependencies, held_back
from kubegraft.policy.mutation.attribution import Attribution
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.held_back import HeldBack
from kubegraft.policy.mutation.immutability import FieldLock
from kubegraft.policy.mutation.policy import PatchPolicy, Program
from kubegraft.policy.mutation.steps import Action

MAX_ROUNDS = 5

_TOO_DEEP = f"the object would be nested more than {MAX_DEPTH} levels deep"
_EVERYTHING = dependencies.writing([dependencies.WHOLE_OBJECT])
_NOTHING = dependencies.writing([])


class Selection(NamedTuple):
    #: The policies that may match the draft as it is now, in order.
    candidates: Callable[[Draft], Sequence[PatchPolicy]]
    #: Gives the part of the object that decides the candidates. None if no part does.
    basis: Callable[[Json], Json] | None


class _StartOver(Exception):
    """A policy has failed after changing the object, and others may have built on that."""


class _Refused(Exception):
    """A policy has failed under `failurePolicy: Fail`."""


class _Result(NamedTuple):
    object: Json
    changes: dict[Policy, list[Change]]
    held: list[HeldBack]
    failures: dict[PatchPolicy, Finding]


def run_to_fixpoint(draft: Draft, selection: Selection, locks: list[FieldLock]) -> Evaluation:
    obj, changes, held, failures = _run(draft, selection, [])
    if locks:
        objecting = [lock for lock in locks if lock.objects_to(draft.request.object, obj)]
        if objecting or failures:
            unlocked, wanted = obj, changes
            obj, changes, held, failures = _run(draft, selection, locks)
            held += held_back.by_locks(wanted, unlocked, obj, objecting)
    findings = [policy.finding(Outcome.PATCHED, "", tuple(each)) for policy, each in changes.items()]
    if held:
        findings += held_back.as_findings(each for each in held if each.policy not in failures)
    return Evaluation(obj, [*findings, *failures.values()])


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
            return _Result(original, {}, [], failures)
        held = [each for of_step in run.held.values() for each in of_step] if run.held else []
        attribution = run.attribution
        if draft.object is original or (attribution.is_contested and same(draft.object, original)):
            return _Result(original, {}, held, failures)
        return _Result(draft.object, attribution.changes(draft.object), held, failures)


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
        self._basis = selection.basis and selection.basis(draft.object)
        # For policies whose match cannot change during the run. None if one does not match, or has failed.
        self._programs: dict[PatchPolicy, Program | None] = {}
        self._changed_by: list[PatchPolicy] = []  # one entry for each change so far
        # What each step has written in this round, in the order that they ran, and the union of that.
        self._writes_by_step: dict[Action, frozenset[str]] = {}
        self._written: set[str] = set()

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
        self._finished = self._undisturbed_steps()
        self._writes_by_step, self._written = {}, set()
        draft, programs, basis_of = self._draft, self._programs, self._selection.basis
        waiting: list[tuple[PatchPolicy, list[Action]]] = []
        queue = list(reversed(self._candidates))
        while queue:
            policy = queue.pop()
            if (program := programs[policy] if policy in programs else self._match(policy)) is None:
                continue
            before = draft.object
            self._perform(policy, program.in_turn)
            if program.last:
                waiting.append((policy, program.last))
            if basis_of and draft.object is not before and self._refresh(basis_of):
                queue = [each for each in reversed(self._candidates) if each.rank > policy.rank]
        for policy, actions in waiting:
            if policy not in self._failures:
                self._perform(policy, actions)
        if basis_of and waiting:
            self._refresh(basis_of)

    def _undisturbed_steps(self) -> set[Action]:
        """Those of the last round that would do nothing now, since what they read has not changed."""
        undisturbed = set()
        later: set[str] = set()
        for action, writes in reversed(self._writes_by_step.items()):
            disturbs_itself = writes and (action.feeds_itself or writes is _EVERYTHING)
            # What has held a change back can lie anywhere, and may be gone by now.
            if not disturbs_itself and action.reads.isdisjoint(later) and not self.held.get(action):
                undisturbed.add(action)
            later |= writes
        return undisturbed

    def _match(self, policy: PatchPolicy) -> Program | None:
        """None if the policy does not apply to the object as it is now."""
        if policy in self._failures:
            return None
        try:
            program = policy.program(self._draft) if policy.match.matches(self._draft) else None
        except Exception as error:
            self._fail(policy, _describe(error, policy))
            return None
        if not policy.match_reads_object:
            self._programs[policy] = program
        return program

    def _refresh(self, basis_of: Callable[[Json], Json]) -> bool:
        """Looks the candidates up again if the object has changed where it matters, and says so."""
        if (basis := basis_of(self._draft.object)) is self._basis:
            return False
        self._basis, self._candidates = basis, self._selection.candidates(self._draft)
        return True

    def _perform(self, policy: PatchPolicy, actions: list[Action]) -> None:
        draft = self._draft
        for action in actions:
            self._writes_by_step[action] = _NOTHING
            if action in self._finished and action.reads.isdisjoint(self._written):
                continue
            deadline.check()
            before, added = draft.object, draft.added_bytes
            draft.written = []
            draft.is_reshaped = draft.may_be_deeper = False
            try:
                after = action.edit(before, "", draft)
                if after is not before:
                    self._accept(policy, action, after)
            except Exception as error:
                self._fail(policy, f"steps[{action.number}]: {_describe(error, policy)}")
                return
            finally:
                if draft.object is before:  # only what stays in the object counts against the limit
                    draft.added_bytes = added
                while draft.unresolved:
                    self._unresolved.append((policy, action, draft.unresolved.pop()))
                if draft.held or self.held:
                    self.held[action] = [
                        HeldBack(policy, Change(action.number, at), why) for at, why in draft.held.items()
                    ]
                    draft.held = {}

    def _accept(self, policy: PatchPolicy, action: Action, after: JsonObject) -> None:
        draft = self._draft
        before = draft.object
        if self._locks:
            after = self._allowed(before, after)
        if draft.is_reshaped and same(before, after):
            return
        if draft.may_be_deeper and too_deep(after):
            raise StepFailed(_TOO_DEEP)
        if draft.is_reshaped:
            self.attribution.record_difference((policy, action.number), before, after)
        else:
            self.attribution.record((policy, action.number), draft.written)
        self._writes_by_step[action] = writes = _EVERYTHING if draft.is_reshaped else action.writes
        self._written |= writes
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
        self._failures[policy], self._programs[policy] = policy.failure(message), None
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
