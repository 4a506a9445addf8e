"""The writes that applying a set of manifests would set off."""

import dataclasses
from collections.abc import Iterator, Sequence

from kubegraft.admission.decision import Snapshot
from kubegraft.cli import offline
from kubegraft.cli.inputs import Identity
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.kube.controllers import created_by
from kubegraft.kube.request import GroupVersionKind, UserInfo
from kubegraft.manifests import Document
from kubegraft.patch import apply
from kubegraft.policy.lookup import StaticLookup
from kubegraft.simulation.requests import request_for
from kubegraft.simulation.stages import Simulation, simulate


@dataclasses.dataclass
class Write:
    """One manifest, and what comes of it."""

    identity: Identity
    live: JsonObject | None
    simulation: Simulation | None  # None if `kubectl apply` would send nothing
    created: list[Simulation]  # by controllers, such as a ReplicaSet and then a Pod

    @property
    def is_refused(self) -> bool:
        return self.simulation is not None and not self.simulation.decision.allowed

    @property
    def object(self) -> Json:
        return self.simulation.object if self.simulation else self.live


class _Lookup(StaticLookup):
    """Notes each Namespace that a policy looked at, but that was not given."""

    def __init__(self, objects: Sequence[JsonObject]) -> None:
        super().__init__(objects, assume_namespaces=True)
        self._given = {Identity.of(obj).name for obj in objects if _is_namespace(obj)}
        self.assumed: set[str] = set()

    def namespace(self, name: str) -> JsonObject | None:
        if name not in self._given:
            self.assumed.add(name)
        return super().namespace(name)

    def store(self, obj: JsonObject) -> None:
        self._add(obj)


class Cluster:
    """A cluster that holds only what the command was given."""

    def __init__(
        self, snapshot: Snapshot, existing: Sequence[JsonObject], user: UserInfo, namespace: str
    ) -> None:
        self.snapshot = snapshot
        self.lookup = _Lookup(existing)
        self._existing = existing
        self._user = user
        self._namespace = namespace

    def apply(self, documents: Sequence[Document], live: Sequence[Document]) -> Iterator[Write]:
        """Namespaces go first, so that the other objects see the labels that policies give them."""
        by_identity = {Identity.of(self._placed(document.value)): document.value for document in live}
        early = {
            document: self._write(document, by_identity)
            for document in documents
            if _is_namespace(document.value)
        }
        admitted = [write.object for write in early.values() if not write.is_refused]
        self.lookup = _Lookup([*self._existing, *admitted])
        for document in documents:
            yield early.get(document) or self._write(document, by_identity)

    def _write(self, document: Document, live: dict[Identity, JsonObject]) -> Write:
        obj = document.value
        placed = self._placed(obj)
        identity = Identity.of(placed)
        with offline.locating_errors(document):
            if old := live.get(identity):
                obj = apply(self._placed(old), placed, self.lookup.schema(GroupVersionKind.of(obj)))
                if same(obj, old):
                    return Write(identity, old, None, [])
            simulation = self._simulate(obj, self._user, old)
        return Write(identity, old, simulation, list(self._created_after(simulation)))

    def _created_after(self, simulation: Simulation) -> Iterator[Simulation]:
        while simulation.admitted and (creation := created_by(simulation.admitted)):
            self.lookup.store(simulation.admitted)  # a guard compares the copy with its template
            simulation = self._simulate(creation.object, creation.user, None)
            yield simulation

    def _simulate(self, obj: JsonObject, user: UserInfo, old: JsonObject | None) -> Simulation:
        return simulate(obj, self.snapshot, self.lookup, user=user, namespace=self._namespace, old=old)

    def _placed(self, obj: JsonObject) -> JsonObject:
        """With the namespace that kubectl would give it."""
        return request_for(obj, self.lookup, user=self._user, namespace=self._namespace).object or obj


def _is_namespace(obj: JsonObject) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("v1", "Namespace")
