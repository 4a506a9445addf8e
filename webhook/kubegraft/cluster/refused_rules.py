"""Finds the webhook rules that a cluster does not accept, as GKE Autopilot does not a mutating one on `*`."""

from collections.abc import Callable, Sequence

from kubegraft.cluster.webhook_rules import WebhookRule


def find_refused(
    rules: Sequence[WebhookRule], refusal_of: Callable[[list[WebhookRule]], str]
) -> dict[WebhookRule, str]:
    """Each with the API server's words. Earlier rules win. Empty if it refuses even to have no rules."""
    accepted: list[WebhookRule] = []
    refused: dict[WebhookRule, str] = {}

    def sift(some: Sequence[WebhookRule]) -> None:
        if not (refusal := refusal_of([*accepted, *some])):
            accepted.extend(some)
        elif len(some) == 1:
            refused[some[0]] = refusal
        else:
            sift(some[: len(some) // 2])
            sift(some[len(some) // 2 :])

    if rules and not refusal_of([]):
        sift(rules)
    return refused
