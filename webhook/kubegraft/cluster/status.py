"""A stored policy's Ready condition.

Every replica works it out and may write it. They differ in what they have seen, and during an upgrade in how
they word it, so each writes only when it is sure that the reason has changed. Otherwise two would overwrite
each other for ever.
"""

import logging
import random
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from time import monotonic
from typing import NamedTuple

import msgspec

from kubegraft.cluster.client import ApiError, Client, Conflict, NotFound
from kubegraft.cluster.options import Installation
from kubegraft.cluster.registration import WebhookState
from kubegraft.cluster.stored_policies import Stored
from kubegraft.cluster.webhook_rules import WebhookRule
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.base import Policy
from kubegraft.policy.exemptions.exemption import Exemption, RuleNames
from kubegraft.policy.exemptions.selection import rules_by_policy
from kubegraft.policy.no_effect import why_no_effect

logger = logging.getLogger(__name__)

IN_FORCE, INVALID = "InForce", "Invalid"
EXPIRED, NOT_FOUND, _NO_EFFECT = "Expired", "NotFound", "NoEffect"
# Helm 4 and Flux wait for Ready, and the passing of time or a deleted policy must not fail an upgrade.
_READY = (IN_FORCE, EXPIRED, NOT_FOUND)
#: Every replica has this spec. Under all but the first, it does nothing, or less than it says.
TAKEN_UP = (*_READY, _NO_EFFECT)
_PENDING, _UNREACHABLE, _NOT_REGISTERED = "Pending", "Unreachable", "NotRegistered"
_LOOKUP_FAILED = "LookupFailed"

# Most policies are in force sooner than this, and so need one write and not two.
_PENDING_AFTER = 2.0
# Seconds for one call to write statuses, so that renewing the Lease is never held up for long.
_WRITING_TIME = 1.0
_WRITERS = 4
_BATCH = 64
# Seconds until a status that the API server refused is tried again.
_RETRY_AFTER = 5.0
_MAX_MESSAGE = 4000


class Readiness(NamedTuple):
    reason: str
    message: str


def ready_condition(obj: JsonObject) -> JsonObject:
    """Empty unless it is about the present spec."""
    conditions = obj.get("status", {}).get("conditions") or ()
    current = (each for each in conditions if each.get("observedGeneration") == obj["metadata"]["generation"])
    return next((each for each in current if each["type"] == "Ready"), {})


def _lapse(exemption: Exemption, rule_names: RuleNames) -> Readiness | None:
    if exemption.has_expired:
        return Readiness(EXPIRED, "It has expired, and exempts nothing. Delete it, or move `expires`.")
    missing = [f"policies[{index}]: {message}" for index, message in exemption.dangling(rule_names)]
    return Readiness(NOT_FOUND, "\n".join(missing)[:_MAX_MESSAGE]) if missing else None


def _is_news(lapse: Readiness, reported: JsonObject, state: WebhookState) -> bool:
    """Replicas that have different policies would disagree on what is missing."""
    if reported.get("reason") == EXPIRED:
        return False
    agree = len({(replica.revision, replica.policies) for replica in state.replicas}) == 1
    return lapse.reason == EXPIRED or (agree and lapse.message != reported.get("message"))


def _refusal(needed: frozenset[WebhookRule], state: WebhookState) -> str:
    if not (refused := needed.intersection(state.refused)):
        return ""
    rule = min(refused)
    return (
        f"The API server refuses its webhook rule for {rule.group}/{rule.resource}, and does not send those "
        f"requests. Narrow `match.kinds`. The API server says: {state.refused[rule][:_MAX_MESSAGE]}"
    )


class StatusWriter:
    def __init__(self, client: Client, installation: Installation) -> None:
        self._client = client
        self._installation = installation
        self._round: list[tuple[str, str]] = []  # the kinds and names that have yet to have their turn
        self._pending_since: dict[str, float] = {}  # by digest
        self._was_pending_since: dict[str, float] = {}  # in the round before
        self._unserved: dict[str, str] = {}  # by digest: this replica's words that a status has had
        self._written_over: set[str] = set()  # resourceVersions that the informer has yet to replace
        self._retry_at: dict[str, float] = {}  # by digest

    def update(
        self,
        policies: Mapping[tuple[str, str], Stored],
        rules: Mapping[Policy, frozenset[WebhookRule]],
        state: WebhookState,
    ) -> bool:
        """Goes on with a round over all policies. Returns whether there is nothing left to write."""
        is_whole_round = not self._round
        if is_whole_round:
            self._begin_round(policies)
        due = self._due(policies, rules, state)
        until = monotonic() + _WRITING_TIME

        def write(work: tuple[Stored, Readiness]) -> bool:
            if is_in_time := monotonic() < until:
                self._write(*work)
            return is_in_time

        with ThreadPoolExecutor(_WRITERS) as pool:
            while batch := list(islice(due, _BATCH)):
                if not all(list(pool.map(write, batch))):
                    self._round += [(it.obj["kind"], it.obj["metadata"]["name"]) for it, _ in batch]
                    return False
        return is_whole_round and not self._pending_since

    def _begin_round(self, policies: Mapping[tuple[str, str], Stored]) -> None:
        self._round = list(policies)
        random.shuffle(self._round)  # so that replicas share the work
        now, stored = monotonic(), policies.values()
        self._retry_at = {digest: at for digest, at in self._retry_at.items() if at > now}
        self._written_over &= {it.obj["metadata"]["resourceVersion"] for it in stored}
        self._unserved = {it.digest: self._unserved.get(it.digest, "") for it in stored if it.unserved}
        self._was_pending_since, self._pending_since = self._pending_since, {}

    def _due(
        self,
        policies: Mapping[tuple[str, str], Stored],
        rules: Mapping[Policy, frozenset[WebhookRule]],
        state: WebhookState,
    ) -> Iterator[tuple[Stored, Readiness]]:
        """Judges a policy only when its turn comes, so a round that takes many calls still judges it once."""
        is_sent = {each: state.sends(each) for each in set(rules.values())}
        rule_names = rules_by_policy(rules)
        while self._round:
            stored = policies.get(self._round.pop())
            if not stored or (stored.policy and stored.policy not in rules):
                continue
            digest = stored.digest
            if stored.obj["metadata"]["resourceVersion"] in self._written_over or digest in self._retry_at:
                continue
            needed = rules[stored.policy] if stored.policy else frozenset()
            readiness = self._next_readiness(
                stored, state, is_sent.get(needed, False), _refusal(needed, state), rule_names
            )
            if readiness and readiness.reason == _PENDING and not ready_condition(stored.obj):
                self._pending_since[digest] = self._was_pending_since.get(digest, monotonic())
                if monotonic() - self._pending_since[digest] < _PENDING_AFTER:
                    continue
            if readiness:
                yield stored, readiness

    def _next_readiness(
        self, stored: Stored, state: WebhookState, is_sent: bool, refusal: str, rule_names: RuleNames
    ) -> Readiness | None:
        reported = ready_condition(stored.obj).get("reason")
        if stored.problems:
            left = "Its last good version stays in force." if stored.policy else "It is not in force."
            readiness = Readiness(INVALID, f"{stored.problems[:_MAX_MESSAGE]}\n{left}")
        elif stored.unserved:
            return self._lookup_failure(stored)
        elif stored.policy and (reason := why_no_effect(stored.policy)):
            readiness = Readiness(_NO_EFFECT, f"It does nothing: {reason}.")
        elif refusal:
            readiness = Readiness(_NOT_REGISTERED, refusal)
        elif state.missing and reported not in (INVALID, _LOOKUP_FAILED):
            readiness = Readiness(
                _NOT_REGISTERED, "A webhook configuration is missing; `helm upgrade` restores it."
            )
        elif (
            state.settled
            and not state.missing
            and all(stored.digest in replica.policies for replica in state.replicas)
        ):
            assert stored.policy
            if isinstance(stored.policy, Exemption) and (lapse := _lapse(stored.policy, rule_names)):
                return lapse if _is_news(lapse, ready_condition(stored.obj), state) else None
            if reported == EXPIRED:  # by another replica's clock
                return None
            warnings = self._installation.warnings_for(stored.policy.match.namespaces)
            readiness = Readiness(IN_FORCE, "; but ".join(["In force on every replica", *warnings]) + ".")
        elif (
            state.failure
            and reported not in (INVALID, _LOOKUP_FAILED)
            and (reported != IN_FORCE or not is_sent)
        ):
            readiness = Readiness(_UNREACHABLE, f"The API server cannot call kubegraft: {state.failure}")
        elif reported is None or (reported == IN_FORCE and not is_sent):
            readiness = Readiness(_PENDING, "Waiting for every replica and the API server to take it up.")
        else:
            return None
        return None if readiness.reason == reported else readiness

    def _lookup_failure(self, stored: Stored) -> Readiness | None:
        """The message follows what is still missing. Once a replica has had its say, another's may stand."""
        if not stored.policy:
            left = "It is not in force."
        elif stored.policy.document.value["spec"] == stored.obj["spec"]:
            left = "It stays in force, and fails for a request that needs the look-up."
        else:
            left = "Its last good version stays in force."
        readiness = Readiness(_LOOKUP_FAILED, f"{stored.unserved[:_MAX_MESSAGE]}\n{left}")
        reported = ready_condition(stored.obj)
        if reported.get("message") == readiness.message:
            self._unserved[stored.digest] = readiness.message
        is_said = self._unserved.get(stored.digest) == readiness.message
        return None if is_said and reported.get("reason") == _LOOKUP_FAILED else readiness

    def _write(self, stored: Stored, readiness: Readiness) -> None:
        metadata = stored.obj["metadata"]
        earlier: JsonObject = next(iter(stored.obj.get("status", {}).get("conditions") or ()), {})
        condition = {
            "type": "Ready",
            "status": str(readiness.reason in _READY),
            "observedGeneration": metadata["generation"],
            "lastTransitionTime": f"{datetime.now(UTC):%FT%TZ}",
            **readiness._asdict(),
        }
        if earlier.get("status") == condition["status"] and "lastTransitionTime" in earlier:
            condition["lastTransitionTime"] = earlier["lastTransitionTime"]
        status: JsonObject = {"conditions": [condition]}
        if readiness.reason in (INVALID, _NO_EFFECT):  # tells Helm 4 and Flux that waiting will not help
            status["conditions"].append(condition | {"type": "Stalled", "status": "True"})
        if readiness.reason in TAKEN_UP:
            # As text, because a merge patch would drop the nulls in it.
            last_good = msgspec.json.encode(stored.obj["spec"]).decode()
            status |= {"observedGeneration": metadata["generation"], "lastGoodSpec": last_good}
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        try:
            self._client.patch(f"{stored.path}/status", patch)
        except (Conflict, NotFound):
            pass
        except ApiError as error:  # one policy must not hold up the others
            fields = {"kind": stored.obj["kind"], "policy": metadata["name"], "code": error.code}
            logger.warning("the API server refuses a policy's status", extra=fields)
            self._retry_at[stored.digest] = monotonic() + _RETRY_AFTER
            return
        self._written_over.add(metadata["resourceVersion"])
