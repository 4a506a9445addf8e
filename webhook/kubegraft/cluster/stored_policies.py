"""The policies that are stored in the cluster, compiled, each in its last good version."""

import base64
import contextlib
import functools
import hashlib
import logging
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec
from prometheus_client import Gauge

from kubegraft.cluster.client import Client, resource_path
from kubegraft.cluster.informer import Informer
from kubegraft.cluster.lookup import InformerLookup
from kubegraft.cluster.loops import Loop
from kubegraft.core import internal_errors
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests import Document
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.base import Policy
from kubegraft.policy.loading import compile_policy, problems_in
from kubegraft.policy.lookup import StaticLookup
from kubegraft.policy.models import API_VERSION
from kubegraft.policy.registry import KINDS
from kubegraft.policy.softening import milder_settings

logger = logging.getLogger(__name__)

INVALID_POLICIES = Gauge("kubegraft_invalid_policies", "Stored policies whose present spec does not load.")

_IDLE = 3600.0
# Seconds to rest after a pass, for each policy. Every status that is written asks for another pass over all.
_REST = 0.0001


class Stored(NamedTuple):
    obj: JsonObject
    #: What is in force. With `problems` or `waiting`, that is the last good version, or None.
    policy: Policy | None
    problems: str = ""
    #: The present spec, while one of its look-ups is not served.
    waiting: Policy | None = None
    #: Why not, unless it is only being listed.
    unserved: str = ""

    @property
    def is_in_force(self) -> bool:
        """Whether the present spec is."""
        return not (self.problems or self.waiting)

    @property
    def has_lookups(self) -> bool:
        return bool(self.waiting or (self.policy and self.policy.queries))

    @property
    def path(self) -> str:
        return resource_path(API_VERSION, KINDS[self.obj["kind"]].plural, name=self.obj["metadata"]["name"])

    @property
    def digest(self) -> str:
        """Stands for this generation of this object. Short, since every Lease lists them all."""
        return _digest(_version(self.obj))


class StoredPolicies:
    def __init__(
        self,
        client: Client,
        lookup: InformerLookup,
        on_policies: Callable[[list[Policy]], None],
        on_change: Callable[[], None],
    ) -> None:
        #: By kind and name, and replaced whole, after `on_policies` has had them. None until the first sync.
        self.current: dict[tuple[str, str], Stored] | None = None
        self.compiling = Loop("compile policies", self._compile)
        self.informers = [
            Informer(
                client, resource_path(API_VERSION, kind.plural), _without_managed_fields, self.compiling.wake
            )
            for kind in KINDS.values()
        ]
        self._lookup = lookup
        self._on_policies = on_policies
        self._on_change = on_change
        self._discovery_revision = lookup.discovery.revision

    def recheck(self) -> None:
        """Compiles them again if a schema has changed, as when a CRD is installed after its policy."""
        if self._lookup.discovery.revision != self._discovery_revision:
            self.compiling.wake()

    def _compile(self) -> float:
        if not all(informer.synced for informer in self.informers):
            return _IDLE
        revision = self._lookup.discovery.revision
        before, after = self.current or {}, {}
        for obj in [obj for informer in self.informers for obj in informer.objects.copy().values()]:
            key = obj["kind"], obj["metadata"]["name"]
            earlier = before.get(key)
            is_current = revision == self._discovery_revision
            if earlier and earlier.obj is obj and is_current and not earlier.has_lookups:
                after[key] = earlier
                continue
            if earlier and _version(earlier.obj) == _version(obj) and is_current:
                after[key] = earlier._replace(obj=obj)
            else:
                after[key] = self._load(obj, earlier)
            after[key] = self._once_served(after[key], earlier)
        if self.current is None or _in_force(after) != _in_force(before):
            self._on_policies(list(_in_force(after).values()))
        waiting = (stored.waiting for stored in after.values() if stored.waiting)
        self._lookup.watches.need("stored policies", (each for it in waiting for each in it.queries.values()))
        self.current, self._discovery_revision = after, revision
        INVALID_POLICIES.set(sum(bool(stored.problems) for stored in after.values()))
        self._on_change()
        time.sleep(_REST * len(after))
        return _IDLE

    def _once_served(self, stored: Stored, earlier: Stored | None) -> Stored:
        """A spec waits for its look-ups. One that was in force stays so, and fails where it needs them."""
        watches, present = self._lookup.watches, stored.waiting or stored.policy
        if stored.problems or not present:
            return stored
        missing = {name: query for name, query in present.queries.items() if not watches.serves(query)}
        if not missing:
            return Stored(stored.obj, present)
        failures = ((name, watches.failure(query)) for name, query in missing.items())
        unserved = "\n".join(f"spec.lookups.{name}: {failure}" for name, failure in failures if failure)
        is_known = earlier and earlier.obj["metadata"]["uid"] == stored.obj["metadata"]["uid"]
        meanwhile = earlier.policy if earlier and is_known else _last_good(stored.obj, None)
        # An edit that needs nothing new does not wait: it may be the one that ends the refusals.
        if meanwhile and {*missing.values()} <= {*meanwhile.queries.values()}:
            meanwhile = present
        return Stored(stored.obj, _softened(meanwhile, stored.obj), waiting=present, unserved=unserved)

    def _load(self, obj: JsonObject, earlier: Stored | None) -> Stored:
        fields = {"kind": obj["kind"], "policy": obj["metadata"]["name"]}
        try:
            # `kubectl apply` drops nulls, and may have done so while no replica was up to refuse the policy.
            applied = obj["metadata"].get("annotations", {}).get(LAST_APPLIED, "")
            if "null" in applied and (found := problems_in(obj, self._lookup)):
                raise InputError(found)
            return Stored(obj, compile_policy(_document(obj, obj.get("spec")), self._lookup))
        except InputError as error:
            problems = str(error)
            logger.warning("a stored policy does not load; its status says why", extra=fields)
        except Exception as error:  # one policy must not hold up the others
            problems = internal_errors.report(error, **fields)
        return Stored(obj, _softened(_last_good(obj, earlier), obj), problems)


def _last_good(obj: JsonObject, earlier: Stored | None) -> Policy | None:
    """Prefers `status.lastGoodSpec` to memory, so that a new replica agrees with the others."""
    if text := obj.get("status", {}).get("lastGoodSpec"):
        # Not held to the cluster's schemas again: it may be a changed CRD that made the policy turn bad.
        with contextlib.suppress(InputError, msgspec.DecodeError, RecursionError):
            return compile_policy(
                _document(obj, msgspec.json.decode(text)), StaticLookup(assume_namespaces=False)
            )
    is_same_object = earlier and earlier.obj["metadata"]["uid"] == obj["metadata"]["uid"]
    return earlier.policy if earlier and is_same_object else None


def _softened(last_good: Policy | None, obj: JsonObject) -> Policy | None:
    """A version that stands in for the present spec is never stricter than that asks."""
    if not last_good:
        return None
    spec = last_good.document.value["spec"]
    if not (milder := milder_settings(spec, obj.get("spec"))):
        return last_good
    try:
        return compile_policy(_document(obj, spec | milder), StaticLookup(assume_namespaces=False))
    except InputError:
        return None


@functools.lru_cache(maxsize=16384)
def _digest(version: tuple[str, int]) -> str:
    return base64.b64encode(hashlib.blake2b(repr(version).encode(), digest_size=6).digest()).decode()


def _document(obj: JsonObject, spec: JsonObject | None) -> Document:
    metadata = {"name": obj["metadata"]["name"]}
    return Document(
        {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": spec}, ""
    )


def _version(obj: JsonObject) -> tuple[str, int]:
    return obj["metadata"]["uid"], obj["metadata"]["generation"]


def _in_force(policies: dict[tuple[str, str], Stored]) -> dict[tuple[str, str], Policy]:
    return {key: stored.policy for key, stored in policies.items() if stored.policy}


def _without_managed_fields(obj: JsonObject) -> JsonObject:
    obj["metadata"].pop("managedFields", None)
    return obj
