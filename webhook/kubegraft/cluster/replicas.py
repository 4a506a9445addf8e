"""Each replica keeps a Lease that says what it enforces and needs, so that all can act on the same facts.

There is no leader. Whatever the replicas write together, each works out alike from all the Leases.
"""

import secrets
from datetime import UTC, datetime, timedelta
from time import monotonic

import msgspec

from kubegraft.cluster.client import APPLY_PATCH, Client, resource_path
from kubegraft.cluster.options import Installation
from kubegraft.cluster.webhook_rules import WebhookRule
from kubegraft.core.jsonvalues import JsonObject

HEARTBEAT = 5.0

_LEASE_SECONDS = 15
_FORGET_AFTER = timedelta(minutes=10)
_LABEL = "kubegraft.io/replica-of"
_ANNOTATION = "kubegraft.io/replica"


class Replica(msgspec.Struct, frozen=True, kw_only=True):
    """Replicas of two versions read each other during an upgrade: add fields only with a default."""

    revision: str = ""
    #: The digest of each stored policy whose present spec it enforces.
    policies: frozenset[str] = frozenset()
    webhook_rules: frozenset[WebhookRule] = msgspec.field(default=frozenset(), name="routes")  # as in 0.1.0
    #: In PEM: the authorities of the certificate that it serves, and of the one that it is about to.
    authorities: frozenset[str] = frozenset()
    #: Where it listens, if there is no Service.
    url: str = ""
    #: The digest of each path key that it takes and that is still to be used. None if it knows no keys.
    next_path_keys: frozenset[str] | None = None


class Replicas:
    def __init__(self, client: Client, installation: Installation) -> None:
        self.path = resource_path("coordination.k8s.io/v1", "leases", installation.namespace)
        self._labels = {_LABEL: installation.webhook_configuration or "kubegraft"}
        self.selector = {"labelSelector": f"{_LABEL}={self._labels[_LABEL]}"}
        self._client = client
        self._installation = installation
        self._name = installation.pod_name or f"kubegraft-{secrets.token_hex(5)}"
        self._announced: Replica | None = None
        self._renew_at = 0.0

    def announce(self, replica: Replica) -> None:
        if replica == self._announced and monotonic() < self._renew_at:
            return
        metadata: JsonObject = {
            "name": self._name,
            "labels": self._labels,
            "annotations": {_ANNOTATION: msgspec.json.encode(replica, order="deterministic").decode()},
        }
        if uid := self._installation.pod_uid:
            metadata["ownerReferences"] = [
                {"apiVersion": "v1", "kind": "Pod", "name": self._name, "uid": uid}
            ]
        spec = {
            "holderIdentity": self._name,
            "leaseDurationSeconds": _LEASE_SECONDS,
            "renewTime": datetime.now(UTC).isoformat(timespec="microseconds"),
        }
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}
        self._client.patch(f"{self.path}/{self._name}?fieldManager=kubegraft&force=true", lease, APPLY_PATCH)
        self._announced, self._renew_at = replica, monotonic() + HEARTBEAT / 2

    def leave(self) -> None:
        self._client.delete(f"{self.path}/{self._name}", timeout=2)

    def serving(self) -> list[Replica]:
        """Every replica that may be answering reviews, read afresh."""
        leases = {lease["metadata"]["name"]: lease for lease in self._client.items(self.path, self.selector)}
        now = datetime.now(UTC)
        silence = {
            name: now - datetime.fromisoformat(lease["spec"]["renewTime"]) for name, lease in leases.items()
        }
        if silent := {name for name in leases if silence[name].total_seconds() > _LEASE_SECONDS}:
            # One that cannot reach the API server is still sent reviews, for as long as the Service lists it.
            for name in silent - self._behind_service():
                del leases[name]
                if silence[name] > _FORGET_AFTER:
                    self._client.delete(f"{self.path}/{name}")
        states = [msgspec.json.decode(state_of(lease), type=Replica) for lease in leases.values()]
        if self._announced and self._name not in leases:
            self._renew_at = 0.0
            states.append(self._announced)
        return states

    def _behind_service(self) -> set[str]:
        if not self._installation.service:
            return set()
        path = resource_path("discovery.k8s.io/v1", "endpointslices", self._installation.namespace)
        selector = {"labelSelector": f"kubernetes.io/service-name={self._installation.service}"}
        return {
            endpoint.get("targetRef", {}).get("name", "")
            for endpoint_slice in self._client.items(path, selector)
            for endpoint in endpoint_slice.get("endpoints") or ()
            if endpoint.get("conditions", {}).get("serving", True)
        }


def state_of(lease: JsonObject) -> str:
    """The Replica as JSON, without the renewal time, so that a heartbeat is not seen as a change."""
    state: str = lease["metadata"].get("annotations", {}).get(_ANNOTATION, "{}")
    return state
