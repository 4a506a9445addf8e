"""Waits until a release is in force: the chart's install check, and its test."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from kubegraft.cluster import status
from kubegraft.cluster.client import Client, ClusterError, Conflict, resource_path
from kubegraft.cluster.options import Installation
from kubegraft.cluster.registration import PLURALS, Registration
from kubegraft.cluster.replicas import Replicas
from kubegraft.core.jsonvalues import dig
from kubegraft.policy.models import API_VERSION
from kubegraft.policy.registry import KINDS

_POLL = 0.25


class InvalidPolicy(Exception):
    """Waiting would not help."""


def obstacles(
    client: Client, installation: Installation, policies: Sequence[tuple[str, str]]
) -> Iterator[str]:
    """Yields what is still in the way, again and again, and ends once nothing is."""
    replicas = Replicas(client, installation)
    registration = Registration(client, installation, replicas)
    asked: set[str] = set()
    while True:
        try:
            obstacle = _webhook_obstacle(installation, replicas, registration, asked)
            if obstacle:
                obstacle += _pod_trouble(client, installation)
            obstacle = obstacle or _policy_obstacle(client, policies)
        except ClusterError as error:
            obstacle = str(error)
        if not obstacle:
            return
        yield obstacle
        time.sleep(_POLL)


def _webhook_obstacle(
    installation: Installation, replicas: Replicas, registration: Registration, asked: set[str]
) -> str | None:
    configurations, serving = registration.read(), replicas.serving()
    if len(configurations) < len(PLURALS):
        return "a webhook configuration is missing; `helm upgrade` restores it"
    if not any(replica.revision == installation.revision for replica in serving):
        return "no replica with these settings has started"
    if any(replica.revision != installation.revision for replica in serving):
        return "replicas with earlier settings are still serving"
    webhook_rules = {rule for replica in serving for rule in replica.webhook_rules}
    for configuration in configurations:
        if configuration.path not in asked:  # an old proof says nothing about now
            with contextlib.suppress(Conflict):
                registration.ask_for_proof(configuration)
                asked.add(configuration.path)
        elif configuration.is_proven and configuration.sends(webhook_rules):
            continue
        return "the API server has not yet reached kubegraft; if this lasts, see the replicas' log"
    return None


def _pod_trouble(client: Client, installation: Installation) -> str:
    """Why a replica does not run. The kubelet keeps the end of a failed container's log as its message."""
    selector = {"labelSelector": "app.kubernetes.io/name=kubegraft,app.kubernetes.io/component=webhook"}
    for pod in client.items(resource_path("v1", "pods", installation.namespace), selector):
        for container in dig(pod, "status", "containerStatuses") or ():
            cause = dig(container, "lastState", "terminated", "message") or dig(
                container, "state", "waiting", "message"
            )
            if cause and not container["ready"]:
                return f". Pod {pod['metadata']['name']} says: {cause.strip()}"
    return ""


def _policy_obstacle(client: Client, policies: Sequence[tuple[str, str]]) -> str | None:
    for kind, name in policies:
        condition = status.ready_condition(
            client.get(resource_path(API_VERSION, KINDS[kind].plural, name=name))
        )
        if condition.get("reason") == status.INVALID:
            raise InvalidPolicy(f"{kind} {name} does not load: {condition['message']}")
        if condition.get("reason") not in status.TAKEN_UP:
            return f"{kind} {name} is not Ready. {condition.get('message', '')}".strip()
    return None
