"""What applying manifests would set off, over any Lookup.

A manifest is more than one request. A Deployment that is admitted leads to a ReplicaSet and then to a Pod,
and a policy may refuse any of them. Nothing is written, so what has been admitted is laid over the Lookup:
later requests see a new Namespace's labels and a Pod's owner, and look-ups find the manifests before theirs.
"""

import contextlib
import functools
from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec

from kubegraft.admission.decision import Snapshot
from kubegraft.authz.guards import Guards
from kubegraft.core import deadline
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import JsonObject, same
from kubegraft.kube.controllers import created_by, created_by_custom
from kubegraft.kube.defaulting.decoding import decoded
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import GroupVersionKind, UserInfo
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity
from kubegraft.patch import PatchError, apply
from kubegraft.policy.lookup import Lookup, LookupFailed, Overlay, as_stored, with_name_label
from kubegraft.policy.pod_completion import SOURCES
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.stores import Query, Store
from kubegraft.simulation.requests import request_for
from kubegraft.simulation.stages import Simulation, simulate_request


class Write(msgspec.Struct):
    """One manifest, and what comes of it."""

    identity: Identity
    live: JsonObject | None
    simulation: Simulation | None  # None if `kubectl apply` would send nothing
    created: list[Simulation]  # by controllers, such as a ReplicaSet and then a Pod

    @property
    def simulations(self) -> list[Simulation]:
        return [self.simulation, *self.created] if self.simulation else []

    @property
    def refusal(self) -> Simulation | None:
        """Of the manifest, or of an object that a controller makes from it."""
        return next((each for each in self.simulations if not each.decision.allowed), None)


class _Overlay(Overlay):
    """A Lookup that has the objects admitted so far, and asks `base` for the rest."""

    def __init__(self, base: Lookup) -> None:
        super().__init__(base)
        self.namespaces_read: set[str] = set()  # from `base`
        #: What each look-up has sought in vain.
        self.misses: dict[tuple[object, str], None] = {}
        self._applied: list[JsonObject] = []
        self._stores: dict[Query, tuple[Store, int]] = {}  # with how many of `_applied` each has seen

    def add(self, applied: JsonObject) -> None:
        """Look-ups find it from now on."""
        self._applied.append(applied)

    def namespace(self, name: str) -> JsonObject | None:
        if admitted := self.admitted["", "namespaces", name].get(name):
            return with_name_label(admitted, name)
        self.namespaces_read.add(name)
        return self._base.namespace(name)

    def store(self, query: Query) -> Store:
        base = self._base.store(query)
        store, seen = self._stores.get(query, (base, 0))
        for obj in self._applied[seen:]:
            identity = Identity.of(obj)
            if (identity.group, identity.kind) == (query.scope.group, query.scope.kind):
                store = base.copy() if store is base else store
                # The API server makes up the rest of a name under `generateName`.
                named = obj | {"metadata": obj["metadata"] | {"name": identity.name}}
                store.add(as_stored(named, identity.namespace if store.namespaced else "", self))
        self._stores[query] = store, len(self._applied)
        return store

    def found_nothing(self, declared: object, sought: str) -> None:
        self.misses[declared, sought] = None


class Simulator:
    """Plays the API server and the workload controllers. `namespace` is for objects that name none."""

    def __init__(
        self,
        snapshot: Snapshot,
        lookup: Lookup,
        user: UserInfo,
        namespace: str,
        skipped_namespaces: Collection[str] = (),
    ) -> None:
        self.snapshot, self.lookup = snapshot, _Overlay(lookup)
        self._user, self._namespace, self._skipped = user, namespace, skipped_namespaces

    def apply(self, documents: Sequence[Document], live: Sequence[Document] = ()) -> Iterator[Write]:
        """Namespaces go first, so that the other objects see the labels that policies give them."""
        by_identity = {Identity.of(self._placed(document.value)): document.value for document in live}
        early = {each: self._apply(each, by_identity) for each in documents if is_namespace(each.value)}
        for document in documents:
            yield early.get(document) or self._apply(document, by_identity)

    def assume(self, documents: Iterable[Document]) -> None:
        """Lays objects over the Lookup, as if they were stored."""
        for document in documents:
            request = request_for(document.value, self.lookup, user=self._user, namespace=self._namespace)
            self.lookup.admit(request, request.object or {})
            self.lookup.add(request.object or {})

    def write(self, obj: JsonObject, old: JsonObject | None = None, *, stored: bool = False) -> Simulation:
        """One CREATE or, given `old`, one UPDATE. `simulate_request` explains `stored`."""
        sent = request_for(obj, self.lookup, user=self._user, namespace=self._namespace, old=old)
        snapshot = self.snapshot
        if sent.namespace in self._skipped:  # only the authorization mode is asked there
            snapshot = Snapshot(PolicySet(), snapshot.authorizer, Guards(allow_privileged=True))
        simulation = simulate_request(sent, snapshot, self.lookup, stored=stored)
        simulation.written = obj
        return simulation

    def created_after(self, simulation: Simulation) -> Iterator[Simulation]:
        """What controllers go on to create, down to the Pod or to the first refusal."""
        if not (workload := simulation.admitted):
            return
        builtin = created_by(workload)
        schema = self.lookup.schema(simulation.request.kind)
        for creation in [builtin] if builtin else created_by_custom(workload, schema):
            self.lookup.admit(simulation.request, workload)
            controller = Simulator(self.snapshot, self.lookup, creation.user, self._namespace, self._skipped)
            try:
                made = controller.write(creation.object)
            except Undecodable:
                if builtin:
                    raise
                continue  # it only looks like a Pod's template
            yield made
            yield from self.created_after(made)

    def _apply(self, document: Document, live: dict[Identity, JsonObject]) -> Write:
        deadline.check()
        obj = document.value
        with _locating_errors(document):
            placed = self._placed(obj)
            identity = Identity.of(placed)
            if old := live.get(identity):
                obj = apply(self._placed(old), placed, self.lookup.schema(GroupVersionKind.of(obj)))
                if same(obj, old):
                    return Write(identity, old, None, [])
            simulation = self.write(obj, old)
            created = list(self.created_after(simulation))
            if simulation.admitted and obj["kind"] in self._kinds_looked_up:
                self.lookup.add(simulation.admitted)
            if simulation.admitted and (is_namespace(obj) or obj["kind"] in SOURCES):
                self.lookup.admit(simulation.request, simulation.admitted)
            return Write(identity, old, simulation, created)

    @functools.cached_property
    def _kinds_looked_up(self) -> set[str]:
        """Objects of other kinds need not be kept."""
        policies = self.snapshot.policies.policies
        return {query.scope.kind for policy in policies for query in policy.queries.values()}

    def _placed(self, obj: JsonObject) -> JsonObject:
        """With the namespace that kubectl would give it."""
        return request_for(obj, self.lookup, user=self._user, namespace=self._namespace).object or obj


def is_namespace(obj: JsonObject) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("v1", "Namespace")


@contextlib.contextmanager
def _locating_errors(document: Document) -> Iterator[None]:
    """Adds the file and the line to an error about a field of the document."""
    try:
        yield
    except (Undecodable, PatchError) as error:
        raise InputError(Problem(str(error), document.source, document.line(error.path))) from None
    except LookupFailed as error:
        raise InputError(document.problem(str(error))) from None


def require_decodable(documents: Iterable[Document], lookup: Lookup) -> None:
    for document in documents:
        with _locating_errors(document):
            decoded(document.value, lookup.schema(GroupVersionKind.of(document.value)))
