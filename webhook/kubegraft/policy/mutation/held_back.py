"""The changes that a policy asks for and does not get, each with its path and the reason."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubegraft.core.findings import Change, Finding, Outcome, some_of
from kubegraft.core.jsonvalues import Json, same
from kubegraft.patch import pointer
from kubegraft.policy.base import Policy
from kubegraft.policy.mutation.immutability import FieldLock


class HeldBack(NamedTuple):
    policy: Policy
    change: Change
    reason: str


def by_locks(
    wanted: dict[Policy, list[Change]], unlocked: Json, locked: Json, locks: list[FieldLock]
) -> Iterator[HeldBack]:
    """`wanted` led to `unlocked`, to which each of the locks objects."""
    scopes = [(f"{pointer.join(lock.path)}/", lock.reason) for lock in locks]
    for policy, changes in wanted.items():
        for change in changes:
            if not same(pointer.read(unlocked, change.path), pointer.read(locked, change.path)):
                at = f"{change.path}/"
                reasons = (why for scope, why in scopes if at.startswith(scope) or scope.startswith(at))
                if reason := next(reasons, None):
                    yield HeldBack(policy, change, reason)


def as_findings(held: Iterable[HeldBack]) -> Iterator[Finding]:
    """One for each policy."""
    grouped: dict[Policy, dict[Change, str]] = {}
    for policy, change, reason in held:
        grouped.setdefault(policy, {}).setdefault(change, reason)
    for policy, reasons in grouped.items():
        paths: dict[str, dict[str, None]] = {}
        for change, reason in reasons.items():
            paths.setdefault(reason, {})[change.path] = None
        message = "; ".join(f"{some_of(list(each))}: {reason}" for reason, each in paths.items())
        yield policy.finding(Outcome.HELD, message, tuple(reasons))
