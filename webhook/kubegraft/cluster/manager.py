"""All that a server does with its cluster, behind one object."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

from kubegraft.admission.decision import Snapshot
from kubegraft.cluster.client import Client, ClusterError
from kubegraft.cluster.events import EventRecorder
from kubegraft.cluster.informer import Informer
from kubegraft.cluster.lookup import InformerLookup
from kubegraft.cluster.loops import Loop
from kubegraft.cluster.options import ClusterConfig, Installation
from kubegraft.cluster.path_keys import PathKeys
from kubegraft.cluster.registration import Registration, WebhookState
from kubegraft.cluster.replicas import HEARTBEAT, Replica, Replicas, state_of
from kubegraft.cluster.shared_key_pair import SharedKeyPair
from kubegraft.cluster.status import StatusWriter
from kubegraft.cluster.stored_policies import StoredPolicies
from kubegraft.cluster.webhook_rules import WebhookRule, rules_of_policy, rules_of_settings
from kubegraft.kube.certificates import KeyPair
from kubegraft.policy.base import Policy
from kubegraft.policy.stores import Query

_DISCOVERY_POLL = 2.0
_SOON = 0.2


class Manager:
    """The callbacks run on background threads. `host` and `port` count only where there is no Service."""

    def __init__(
        self,
        config: ClusterConfig,
        installation: Installation,
        *,
        host: str,
        port: int,
        on_policies: Callable[[list[Policy]], None],
        on_key_pair: Callable[[KeyPair], None],
        on_lookups: Callable[[], None],
    ) -> None:
        #: Whether this replica knows all it needs to answer reviews. Once true, it stays so.
        self.synced = False
        client = Client(config)
        self.lookup = InformerLookup(client)
        self._installation = installation
        self._snapshot: Snapshot | None = None
        self._webhook_rules: dict[Policy, frozenset[WebhookRule]] = {}
        self._webhook_rules_revision = 0
        self._widened: dict[Policy, Policy] = {}

        self._reconciling = Loop("reconcile", self._reconcile)
        wake = self._reconciling.wake
        self._policies = StoredPolicies(client, self.lookup, on_policies, wake)

        def lookups_changed() -> None:
            self._policies.compiling.wake()
            on_lookups()

        self.lookup.watches.on_change = lookups_changed
        events = EventRecorder(client, installation, self._policies)
        self.record = events.record
        self._status = StatusWriter(client, installation)
        self._informers: list[Informer[Any]] = [self.lookup.namespaces, *self._policies.informers]
        self._replicas = self._key_pair = self._registration = None
        #: None unless it keeps the webhook configurations.
        self.path_keys: PathKeys | None = None
        self._url = ""
        if installation.service:
            host = f"{installation.service}.{installation.namespace}.svc"
        else:
            self._url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        if installation.namespace:
            self._replicas = Replicas(client, installation)
            self._informers.append(
                Informer(client, self._replicas.path, state_of, wake, query=self._replicas.selector)
            )
        if installation.tls_secret:
            self._key_pair = SharedKeyPair(client, installation, host, on_key_pair, wake)
            self._informers.append(self._key_pair.informer)
        if self._replicas and installation.webhook_configuration:
            self._registration = Registration(client, installation, self._replicas)
            self.path_keys = self._registration.path_keys
            self._informers += self._registration.informers(wake)
        refreshing = Loop("refresh schemas", self._refresh_discovery)
        self._loops = [self._reconciling, self._policies.compiling, events.writing, refreshing]
        self._loops += [*self._informers, self.lookup.watches.loop]

    def start(self) -> None:
        for loop in self._loops:
            loop.start()

    def stop(self) -> None:
        """Call once no more reviews will be answered: the other replicas stop waiting for this one."""
        self._reconciling.stop(wait=2)
        for loop in self._loops:
            loop.stop()
        self.lookup.stop()
        if self._replicas:
            with contextlib.suppress(ClusterError):  # then the Lease runs out by itself
                self._replicas.leave()

    def snapshot_changed(self, snapshot: Snapshot) -> None:
        self.lookup.watches.need("policies in force", _queries_of(snapshot.policies.policies))
        self._snapshot = snapshot
        self._reconciling.wake()

    def serves(self, policies: Iterable[Policy], in_place_of: Iterable[Policy]) -> bool:
        """For policies from files: whether their new look-ups are served. If not, `on_lookups` will tell."""
        watches, queries = self.lookup.watches, _queries_of(policies)
        watches.need("files", queries)
        return all(map(watches.serves, set(queries).difference(_queries_of(in_place_of))))

    def _refresh_discovery(self) -> float:
        self.lookup.discovery.refresh()
        self._policies.recheck()
        return _DISCOVERY_POLL

    def _reconcile(self) -> float:
        """Says what this replica enforces, and then brings the webhooks and the statuses in line."""
        # In this order, the snapshot is at least as new as the stored policies that we claim to enforce.
        stored, snapshot = self._policies.current, self._snapshot
        if stored is None or snapshot is None or not all(informer.synced for informer in self._informers):
            return _SOON / 4
        if not self.synced and not self.lookup.watches.are_settled:
            return _SOON / 4
        if self._key_pair:
            self._key_pair.maintain()
            if not self._key_pair.is_serving:
                return HEARTBEAT
        self._find_webhook_rules(snapshot)
        replica = Replica(
            revision=self._installation.revision,
            policies=frozenset(each.digest for each in stored.values() if each.is_in_force),
            webhook_rules=rules_of_settings(snapshot).union(*self._webhook_rules.values()),
            authorities=self._key_pair.authorities if self._key_pair else frozenset(),
            url=self._url,
            next_path_keys=self.path_keys.next_digests if self.path_keys else None,
        )
        state = self._register(replica)
        if self._key_pair:
            self._key_pair.switch_when(trusted=state.settled)
        self.synced = True
        is_written = self._status.update(stored, self._webhook_rules, state)
        if state.failure:
            return HEARTBEAT / 2
        is_changing = self._key_pair and self._key_pair.is_changing
        return HEARTBEAT if state.settled and is_written and not is_changing else _SOON

    def _find_webhook_rules(self, snapshot: Snapshot) -> None:
        discovery = self.lookup.discovery
        revision = discovery.revision
        known = self._webhook_rules if revision == self._webhook_rules_revision else {}
        widened = snapshot.policies.widened
        if widened is not self._widened:
            known = {each: known[each] for each in known.keys() - widened.keys() - self._widened.keys()}
        self._webhook_rules = {
            policy: known[policy]
            if policy in known
            else rules_of_policy(widened.get(policy, policy), discovery)
            for policy in snapshot.policies.policies
        }
        self._widened = widened
        self._webhook_rules_revision = revision

    def _register(self, replica: Replica) -> WebhookState:
        if not self._replicas:
            return WebhookState([replica])
        self._replicas.announce(replica)
        if not self._registration:
            return WebhookState(self._replicas.serving())
        return self._registration.reconcile()


def _queries_of(policies: Iterable[Policy]) -> list[Query]:
    return [query for policy in policies for query in policy.queries.values()]
