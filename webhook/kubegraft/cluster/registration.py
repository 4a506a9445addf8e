"""Keeps `rules` and `caBundle` in the chart's webhook configurations, and proves that they have taken effect.

A write returns before the API server acts on it. So each change also gives the `probe` entry a rule, for dry
runs of a Lease that is labelled with the configuration's new generation. Once such a dry run comes back with
our warning, the API server has that generation, trusts our certificate and can reach us; the rule is then
taken out again. No new kind of request is sent to us before a probe has got through.
"""

import base64
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple

from kubegraft.cluster.client import ApiError, Client, Conflict, NotFound, resource_path
from kubegraft.cluster.informer import Informer
from kubegraft.cluster.options import PROBE_ANSWER, Installation
from kubegraft.cluster.path_keys import PathKeys, disown, path_of
from kubegraft.cluster.refused_rules import find_refused
from kubegraft.cluster.replicas import Replica, Replicas
from kubegraft.cluster.webhook_rules import POLICY_CHECK_ENTRY, WebhookRule, rules_for
from kubegraft.core.jsonvalues import JsonObject

logger = logging.getLogger(__name__)

PLURALS = ("mutatingwebhookconfigurations", "validatingwebhookconfigurations")

# Until a new replica is ready and the Service has taken it up, probes fail.
_PATIENCE = 6.0
# Seconds until a refused rule is offered again.
_REFUSAL_LASTS = 10.0
_PROBE_ENTRY = "probe.kubegraft.io"
_PROBE_RULE = {
    "apiGroups": ["coordination.k8s.io"],
    "apiVersions": ["v1"],
    "resources": ["leases"],
    "operations": ["CREATE"],
    "scope": "Namespaced",
}


def _collection(plural: str) -> str:
    return resource_path("admissionregistration.k8s.io/v1", plural)


class Configuration:
    """One webhook configuration, as it was read."""

    def __init__(self, plural: str, obj: JsonObject) -> None:
        self.plural = plural
        self.path = f"{_collection(plural)}/{obj['metadata']['name']}"
        self.probe_label = f"kubegraft.io/probe-{plural.removesuffix('webhookconfigurations')}"
        self.obj = obj
        self.generation: int = obj["metadata"]["generation"]
        webhooks = obj.get("webhooks") or []
        self.entries = [entry for entry in webhooks if entry["name"] != _PROBE_ENTRY]
        self.probe = next((entry for entry in webhooks if entry["name"] == _PROBE_ENTRY), None)

    @property
    def is_marked(self) -> bool:
        """Whether the last change was made by a replica. If not, nobody has probed it."""
        return bool(self.probe and self.probe.get("objectSelector") == self._selector(self.generation))

    @property
    def is_proven(self) -> bool:
        return self.is_marked and not (self.probe or {}).get("rules")

    def sends(self, needed: Collection[WebhookRule]) -> bool:
        return all(
            _covered(rules_for(entry["name"], needed)) <= _covered(entry.get("rules"))
            for entry in self.entries
        )

    def changed(self, webhooks: list[JsonObject], *, probing: bool) -> JsonObject:
        """The object to write. It keeps its resourceVersion, so a write on stale facts fails."""
        marks = {"objectSelector": self._selector(self.generation + 1), "rules": [_PROBE_RULE] * probing}
        webhooks = [entry | marks if entry["name"] == _PROBE_ENTRY else entry for entry in webhooks]
        return self.obj | {"webhooks": webhooks}

    def _selector(self, generation: int) -> JsonObject:
        return {"matchLabels": {self.probe_label: str(generation)}}


class WebhookState(NamedTuple):
    """How far the webhook configurations have caught up with what the replicas need."""

    replicas: list[Replica]
    configurations: Sequence[Configuration] = ()
    #: Whether a configuration is deleted, or is not the chart's.
    missing: bool = False
    #: Whether the API server is known to act on all that the replicas need.
    settled: bool = True
    #: Why the API server could not call us, or would not take a configuration.
    failure: str = ""
    #: The rules that are left out because the API server refuses them, with its words.
    refused: Mapping[WebhookRule, str] = {}

    def sends(self, needed: Collection[WebhookRule]) -> bool:
        return not self.missing and all(each.sends(needed) for each in self.configurations)


class _Refusals(NamedTuple):
    rules: dict[WebhookRule, str]
    generation: int
    until: float


class Registration:
    def __init__(self, client: Client, installation: Installation, replicas: Replicas) -> None:
        self._client = client
        self._installation = installation
        self._replicas = replicas
        self.path_keys = PathKeys()
        self._failing_since: float | None = None
        self._reported = False
        self._refusals: dict[str, _Refusals] = {}  # by configuration

    def informers(self, on_change: Callable[[], None]) -> list[Informer[int]]:
        def generation(plural: str, configuration: JsonObject) -> int:
            self.path_keys.see(plural, configuration)
            return int(configuration["metadata"]["generation"])

        ours = {"fieldSelector": f"metadata.name={self._installation.webhook_configuration}"}
        return [
            Informer(self._client, _collection(plural), partial(generation, plural), on_change, query=ours)
            for plural in PLURALS
        ]

    def read(self) -> list[Configuration]:
        """Those of the two that exist. A deleted one is not restored: deleting it ends a lock-out."""
        found = []
        for plural in PLURALS:
            try:
                obj = self._client.get(f"{_collection(plural)}/{self._installation.webhook_configuration}")
            except NotFound:
                continue
            found.append(Configuration(plural, obj))
        return [configuration for configuration in found if configuration.probe]

    def reconcile(self) -> WebhookState:
        """Takes each configuration one step towards what the replicas need, old and new ones together."""
        # Leases are read last: a replica updates its own before it writes rules, so we never undo them.
        configurations = self.read()
        replicas = self._replicas.serving()
        state = WebhookState(replicas, configurations, missing=len(configurations) < len(PLURALS))
        needed = {rule for replica in replicas for rule in replica.webhook_rules}
        for configuration in configurations:
            refused = self._still_refused(configuration, replicas, needed)
            state = state._replace(refused={**state.refused, **refused})
            wanted = _wanted(configuration, replicas, needed - refused.keys())
            is_current = configuration.is_proven and _same(wanted, configuration.obj["webhooks"])
            try:
                # No write gets through until a refused rule is out.
                if (is_current or not refused) and self._renew_path_key(configuration, replicas):
                    failure = ""
                elif is_current:
                    continue
                else:
                    failure = self._advance(configuration, wanted)
            except Conflict:
                raise
            except ApiError as error:
                is_explained = self._find_refused(configuration, replicas, needed).keys() - refused.keys()
                failure = "" if is_explained else f"it refuses to update {configuration.path}: {error}"
            state = state._replace(settled=False, failure=failure or state.failure)
        return state._replace(failure=self._lasting_failure(state.failure))

    def ask_for_proof(self, configuration: Configuration) -> None:
        """Makes the replicas probe again."""
        self._write(configuration, configuration.obj["webhooks"], probing=True)

    def _renew_path_key(self, configuration: Configuration, replicas: list[Replica]) -> bool:
        """Whether it has written."""
        plural, obj = configuration.plural, configuration.obj
        if renewed := self.path_keys.renewed(plural, obj, [each.next_path_keys for each in replicas]):
            changed = Configuration(plural, renewed).changed(renewed["webhooks"], probing=True)
            obj = self._client.replace(configuration.path, changed)
        if was_ours := disown(obj):
            self._client.replace(configuration.path, obj)
        return bool(renewed) or was_ours

    def _still_refused(
        self, configuration: Configuration, replicas: list[Replica], needed: set[WebhookRule]
    ) -> dict[WebhookRule, str]:
        """Asks again after any change, lest we take out a rule that another replica has got accepted."""
        known = self._refusals.get(configuration.path)
        if not known or not known.rules:
            return {}
        if known.generation == configuration.generation and monotonic() < known.until:
            return known.rules
        return self._find_refused(configuration, replicas, needed)

    def _find_refused(
        self, configuration: Configuration, replicas: list[Replica], needed: set[WebhookRule]
    ) -> dict[WebhookRule, str]:
        def refusal_of(rules: list[WebhookRule]) -> str:
            changed = configuration.changed(_wanted(configuration, replicas, rules), probing=False)
            try:
                self._client.replace(f"{configuration.path}?dryRun=All", changed)
            except ApiError as error:
                if error.code not in (400, 403, 422):  # says nothing about the rules
                    raise
                return str(error)
            return ""

        in_force_first = sorted(needed, key=lambda rule: (not configuration.sends([rule]), rule))
        refused = find_refused(in_force_first, refusal_of)
        earlier = self._refusals.get(configuration.path)
        for rule in refused.keys() - (earlier.rules if earlier else {}).keys():
            fields = {"rule": " ".join(rule), "reason": refused[rule]}
            logger.warning("the API server refuses a webhook rule", extra=fields)
        self._refusals[configuration.path] = _Refusals(
            refused, configuration.generation, monotonic() + _REFUSAL_LASTS
        )
        return refused

    def _lasting_failure(self, failure: str) -> str:
        if not failure:
            self._failing_since, self._reported = None, False
            return ""
        self._failing_since = self._failing_since or monotonic()
        if monotonic() - self._failing_since < _PATIENCE:
            return ""
        if not self._reported:
            logger.warning("the API server cannot call kubegraft", extra={"reason": failure})
            self._reported = True
        return failure

    def _advance(self, configuration: Configuration, wanted: list[JsonObject]) -> str:
        current = configuration.obj["webhooks"]
        safe = [_without_widening(new, old) for new, old in zip(wanted, current, strict=True)]
        if configuration.is_proven or not configuration.is_marked or not _same(safe, current):
            self._write(configuration, safe, probing=True)
            return ""
        try:
            reached = self._probe(configuration)
        except ApiError as error:
            return str(error)
        if reached:
            self._write(configuration, wanted, probing=not _same(wanted, current))
        return ""

    def _probe(self, configuration: Configuration) -> bool:
        labels = {configuration.probe_label: str(configuration.generation)}
        lease = {"metadata": {"name": "kubegraft-probe", "labels": labels}}
        return any(
            PROBE_ANSWER in text for text in self._client.warnings_on_create(self._replicas.path, lease)
        )

    def _write(self, configuration: Configuration, webhooks: list[JsonObject], *, probing: bool) -> None:
        self._client.replace(configuration.path, configuration.changed(webhooks, probing=probing))
        if not probing:
            logger.info(
                "the API server has taken up the webhooks", extra={"configuration": configuration.path}
            )


def _wanted(
    configuration: Configuration, replicas: list[Replica], needed: Collection[WebhookRule]
) -> list[JsonObject]:
    authorities = "".join(sorted({authority for replica in replicas for authority in replica.authorities}))
    url = min((replica.url for replica in replicas if replica.url), default="")
    wanted = []
    for entry in configuration.obj["webhooks"]:
        client_config = dict(entry["clientConfig"])
        if authorities:
            client_config["caBundle"] = base64.b64encode(authorities.encode()).decode()
        if url:
            client_config.pop("service", None)
            client_config["url"] = url + path_of(entry)
        rules = entry.get("rules", []) if entry["name"] == _PROBE_ENTRY else rules_for(entry["name"], needed)
        wanted.append(entry | {"clientConfig": client_config, "rules": rules})
    return wanted


def _without_widening(wanted: JsonObject, current: JsonObject) -> JsonObject:
    """New rules wait for the probe, since they would block writes if the API server cannot call us."""
    if wanted["name"] == POLICY_CHECK_ENTRY or _covered(wanted["rules"]) <= _covered(current.get("rules")):
        return wanted
    return wanted | {"rules": current.get("rules", [])}


def _same(wanted: list[JsonObject], current: list[JsonObject]) -> bool:
    return wanted == [{"rules": []} | entry for entry in current]


def _covered(rules: Iterable[JsonObject] | None) -> set[tuple[str, str, str]]:
    return {
        (group, resource, operation)
        for rule in rules or ()
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for operation in rule["operations"]
    }
