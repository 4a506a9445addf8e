"""Runs policies in rounds, until a round ends as it began."""

import logging
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kubegraft import deadline
from kubegraft.findings import Finding, Outcome
from kubegraft.jsonvalues import MAX_DEPTH, JsonObject, same, too_deep
from kubegraft.patch import PatchError
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.patching import footprints
from kubegraft.policy.patching.draft import Draft, StepFailed
from kubegraft.policy.patching.journal import Journal
from kubegraft.policy.patching.policy import PatchPolicy
from kubegraft.policy.patching.restraints import Restraint
from kubegraft.policy.patching.steps import Action
from kubegraft.policy.values import labels_of

MAX_ROUNDS = 5

_EVERYTHING = footprints.writing([footprints.WHOLE_OBJECT])
_log = logging.getLogger(__name__)


class Mutation(NamedTuple):
    #: The request's own object if nothing changed. Otherwise it shares parts with that and with the policies.
    object: JsonObject | None
    #: One for each policy that changed the object, would have changed it, or failed.
    findings: list[Finding]


class Lineup(NamedTuple):
    #: The policies that may match the draft as it is now, in order.
    candidates: Callable[[Draft], Sequence[PatchPolicy]]
    #: Whether those depend on the object's labels.
    follows_labels: bool


class _StartOver(Exception):
    """A policy has failed after changing the object, and others may have built on that."""


class _Refused(Exception):
    """A policy has failed under `failurePolicy: Fail`."""


def settle(draft: Draft, lineup: Lineup, restraints: list[Restraint]) -> Mutation:
    original = draft.request.object
    failures: dict[PatchPolicy, Finding] = {}
    while True:
        draft.object, draft.copied_bytes = original, 0
        attempt = _Attempt(draft, lineup, restraints, failures)
        try:
            attempt.run()
        except _StartOver:
            continue
        except _Refused:
            return Mutation(original, [*failures.values()])
        journal = attempt.journal
        if draft.object is original or (journal.is_contested and same(draft.object, original)):
            return Mutation(original, [*failures.values()])
        changes = journal.changes(original, draft.object)
        findings = [policy.finding(Outcome.PATCHED, "", tuple(each)) for policy, each in changes.items()]
        return Mutation(draft.object, [*findings, *failures.values()])


class _Attempt:
    """One run from the object as it was received, without the policies that have failed so far."""

    def __init__(
        self, draft: Draft, lineup: Lineup, restraints: list[Restraint], failures: dict[PatchPolicy, Finding]
    ) -> None:
        self.journal: Journal[PatchPolicy] = Journal()
        self._draft = draft
        self._lineup = lineup
        self._restraints = restraints
        self._failures = failures
        self._candidates = lineup.candidates(draft)
        self._labels = labels_of(draft.object)
        # For each change so far, who made it and where. For each step, how many of them it has seen.
        self._authors: list[PatchPolicy] = []
        self._writes: list[frozenset[str]] = []
        self._seen: dict[Action, int] = {}

    def run(self) -> None:
        for _ in range(MAX_ROUNDS):
            start, changes = self._draft.object, len(self._authors)
            self._round()
            if same(self._draft.object, start):
                return
        self._blame(list(dict.fromkeys(self._authors[changes:])))

    def _round(self) -> None:
        draft, failures = self._draft, self._failures
        waiting: list[tuple[PatchPolicy, list[Action]]] = []
        queue = list(reversed(self._candidates))
        while queue:
            policy = queue.pop()
            if policy in failures:
                continue
            try:
                if not policy.match.matches(draft):
                    continue
                in_turn, last = policy.program(draft)
            except Exception as error:
                self._fail(policy, _describe(error, policy))
                continue
            before = draft.object
            self._perform(policy, in_turn)
            if last:
                waiting.append((policy, last))
            if self._lineup.follows_labels and draft.object is not before and self._follow_labels():
                queue = [each for each in reversed(self._candidates) if each.rank > policy.rank]
        for policy, actions in waiting:
            if policy not in failures:
                self._perform(policy, actions)

    def _follow_labels(self) -> bool:
        labels = labels_of(self._draft.object)
        if labels is self._labels:
            return False
        self._labels, self._candidates = labels, self._lineup.candidates(self._draft)
        return True

    def _perform(self, policy: PatchPolicy, actions: list[Action]) -> None:
        writes, seen = self._writes, self._seen
        for action in actions:
            if action in seen and all(map(action.reads.isdisjoint, writes[seen[action] :])):
                continue
            deadline.check()
            seen[action] = len(writes)
            try:
                self._act(policy, action)
            except Exception as error:
                self._fail(policy, f"steps[{action.number}]: {_describe(error, policy)}")
                return

    def _act(self, policy: PatchPolicy, action: Action) -> None:
        draft = self._draft
        before, copied = draft.object, draft.copied_bytes
        draft.written = []
        try:
            after = action.edit(before, "", draft)
        finally:
            # Only what stays in the object counts against the limit.
            copied, draft.copied_bytes = draft.copied_bytes - copied, copied
        if after is before:
            return
        for restraint in self._restraints:
            if (allowed := restraint(after)) is not after:
                after, draft.written = allowed, None
        if (copied or draft.written is None) and too_deep(after):
            raise StepFailed(f"the object would be nested more than {MAX_DEPTH} levels deep")
        if draft.written is not None:
            self.journal.record(policy, action.number, draft.written)
            self._writes.append(action.writes)
            if not action.feeds_itself:
                self._seen[action] += 1
        elif same(before, after):
            return
        else:
            self.journal.record_difference(policy, action.number, before, after)
            self._writes.append(_EVERYTHING)
        self._authors.append(policy)
        draft.object = after
        draft.copied_bytes += copied

    def _blame(self, restless: list[PatchPolicy]) -> None:
        """A policy that is never done even by itself is at fault, and those that react to it are not."""
        culprits = [policy for policy in restless if self._is_restless_alone(policy)] or restless
        dispensable = [policy for policy in culprits if policy.ignores_failure]
        for policy in dispensable or culprits:
            others = ", ".join(each.name for each in culprits if each is not policy)
            cause = f"it and {others} keep changing" if others else "it keeps changing"
            message = (
                f"has not settled in {MAX_ROUNDS} rounds: {cause} the object; "
                "add a `where` that no longer holds once the change is made"
            )
            self._failures[policy] = policy.failure(message)
        raise _StartOver if dispensable else _Refused

    def _is_restless_alone(self, policy: PatchPolicy) -> bool:
        draft, reached = self._draft, self._draft.object
        alone = _Attempt(draft, Lineup(lambda _: [policy], False), self._restraints, {})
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
        if not policy.ignores_failure:
            raise _Refused
        if policy in self._authors:
            raise _StartOver


def _describe(error: Exception, policy: PatchPolicy) -> str:
    if isinstance(error, StepFailed | PatchError | LookupFailed):
        return str(error)
    # Any other error's text may quote the object.
    place = traceback.extract_tb(error.__traceback__)[-1]
    details = {"policy": policy.name, "error": type(error).__name__, "at": f"{place.filename}:{place.lineno}"}
    _log.error("unexpected error in a policy", extra=details)
    return f"unexpected {type(error).__name__}; the object may be malformed, or this is a bug in kubegraft"
