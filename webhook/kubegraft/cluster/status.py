"""A stored policy's Ready condition.

Every replica works it out and may write it. They differ in what they have seen, and during an upgrade in how
they word it, so each writes only what is news for certain: otherwise two would overwrite each other for ever.
"""

import contextlib
import random
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from time import monotonic
from typing import NamedTuple

import msgspec

from kubegraft.cluster.client import Client, Conflict, NotFound
from kubegraft.cluster.options import Installation
from kubegraft.cluster.registration import Routing
from kubegraft.cluster.stored_policies import Stored
from kubegraft.cluster.webhook_rules import WebhookRule
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.base import Policy

IN_FORCE, INVALID = "InForce", "Invalid"
_PENDING, _UNREACHABLE, _NOT_REGISTERED = "Pending", "Unreachable", "NotRegistered"

# Most policies are in force sooner than this, and so need one write and not two.
_PENDING_AFTER = 2.0
# Then the Lease and the webhook configurations have their turn again.
_WRITING_TIME = 1.0
_MAX_MESSAGE = 4000


class Verdict(NamedTuple):
    reason: str
    message: str


def ready_condition(obj: JsonObject) -> JsonObject:
    """Empty unless it is about the present spec."""
    conditions = obj.get("status", {}).get("conditions") or ()
    current = (each for each in conditions if each.get("observedGeneration") == obj["metadata"]["generation"])
    return next((each for each in current if each["type"] == "Ready"), {})


class StatusWriter:
    def __init__(self, client: Client, installation: Installation) -> None:
        self._client = client
        self._installation = installation
        self._pending_since: dict[str, float] = {}
        self._written_over: set[str] = set()  # resourceVersions that the watch has yet to replace

    def update(
        self, policies: Collection[Stored], routes: Mapping[Policy, frozenset[WebhookRule]], routing: Routing
    ) -> bool:
        """Returns whether there is nothing left to write."""
        now = monotonic()
        is_sent = {each: routing.sends(each) for each in set(routes.values())}
        news, pending_since = [], {}
        self._written_over &= {stored.obj["metadata"]["resourceVersion"] for stored in policies}
        for stored in policies:
            is_outdated = stored.policy and stored.policy not in routes
            if is_outdated or stored.obj["metadata"]["resourceVersion"] in self._written_over:
                continue
            verdict = self._news(
                stored, routing, stored.policy is not None and is_sent[routes[stored.policy]]
            )
            if verdict and verdict.reason == _PENDING and not ready_condition(stored.obj):
                pending_since[stored.mark] = self._pending_since.get(stored.mark, now)
                if now - pending_since[stored.mark] < _PENDING_AFTER:
                    continue
            if verdict:
                news.append((stored, verdict))
        self._pending_since = pending_since
        random.shuffle(news)  # so that replicas share the work
        while news and monotonic() < now + _WRITING_TIME:
            self._write(*news.pop())
        return not news and not pending_since

    def _news(self, stored: Stored, routing: Routing, is_sent: bool) -> Verdict | None:
        said = ready_condition(stored.obj).get("reason")
        if stored.problems:
            left = "Its last good version stays in force." if stored.policy else "It is not in force."
            verdict = Verdict(INVALID, f"{stored.problems[:_MAX_MESSAGE]}\n{left}")
        elif routing.missing and said != INVALID:
            verdict = Verdict(
                _NOT_REGISTERED, "A webhook configuration is missing; `helm upgrade` restores it."
            )
        elif (
            routing.settled
            and not routing.missing
            and all(stored.mark in replica.policies for replica in routing.replicas)
        ):
            assert stored.policy
            warnings = self._installation.warnings_for(stored.policy.match.namespaces)
            verdict = Verdict(IN_FORCE, "; but ".join(["In force on every replica", *warnings]) + ".")
        elif routing.failure and said != INVALID and (said != IN_FORCE or not is_sent):
            verdict = Verdict(_UNREACHABLE, f"The API server cannot call kubegraft: {routing.failure}")
        elif said is None or (said == IN_FORCE and not is_sent):
            verdict = Verdict(_PENDING, "Waiting for every replica and the API server to take it up.")
        else:
            return None
        return None if verdict.reason == said else verdict

    def _write(self, stored: Stored, verdict: Verdict) -> None:
        metadata = stored.obj["metadata"]
        earlier: JsonObject = next(iter(stored.obj.get("status", {}).get("conditions") or ()), {})
        condition = {
            "type": "Ready",
            "status": str(verdict.reason == IN_FORCE),
            "observedGeneration": metadata["generation"],
            "lastTransitionTime": f"{datetime.now(UTC):%FT%TZ}",
            **verdict._asdict(),
        }
        if earlier.get("status") == condition["status"] and "lastTransitionTime" in earlier:
            condition["lastTransitionTime"] = earlier["lastTransitionTime"]
        status: JsonObject = {"conditions": [condition]}
        if verdict.reason == INVALID:  # tells Helm 4 and Flux that waiting will not help
            status["conditions"].append(condition | {"type": "Stalled", "status": "True"})
        if verdict.reason == IN_FORCE:
            # As text, because a merge patch would drop the nulls in it.
            last_good = msgspec.json.encode(stored.obj["spec"]).decode()
            status |= {"observedGeneration": metadata["generation"], "lastGoodSpec": last_good}
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        with contextlib.suppress(Conflict, NotFound):
            self._client.patch(f"{stored.path}/status", patch)
        self._written_over.add(metadata["resourceVersion"])
