"""Which requests the API server has to send, and the webhook `rules` that say so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubegraft.admission.crd_deletion import CRD, guards_custom_objects
from kubegraft.admission.decision import Snapshot
from kubegraft.cluster.discovery import Discovery
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import OPERATIONS
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.exemptions.writes import names_exemptions
from kubegraft.policy.matching.kinds import ANY, Kind
from kubegraft.policy.models import GROUP
from kubegraft.policy.registry import KINDS

POLICY_CHECK_ENTRY = "policies.validate.kubegraft.io"

_NAMESPACED, _CLUSTER = "Namespaced", "Cluster"
_WRITES = ("CREATE", "UPDATE")

# The webhooks in the chart's configurations, by name: the path that each calls, and the scope that it takes.
_ENTRIES = {
    "mutate.kubegraft.io": (Stage.MUTATE, _NAMESPACED),
    "cluster.mutate.kubegraft.io": (Stage.MUTATE, _CLUSTER),
    "control-plane.mutate.kubegraft.io": (Stage.MUTATE, _CLUSTER),
    "validate.kubegraft.io": (Stage.VALIDATE, _NAMESPACED),
    "cluster.validate.kubegraft.io": (Stage.VALIDATE, _CLUSTER),
    "control-plane.validate.kubegraft.io": (Stage.VALIDATE, _CLUSTER),
    "authorize.kubegraft.io": (Stage.AUTHORIZE, ANY),
}
_POLICY_AUTHORIZATION_ENTRY = "policies.authorize.kubegraft.io"


class WebhookRule(NamedTuple):
    """`group`, `version`, `resource` and `scope` may be `*`. `resource` ends with its subresource, if any."""

    stage: str
    group: str
    version: str
    resource: str
    scope: str
    operation: str


def rules_of_settings(snapshot: Snapshot) -> frozenset[WebhookRule]:
    """What the guards and the authorization mode need."""
    rules = {
        WebhookRule(Stage.VALIDATE, group, ANY, resource, _NAMESPACED, operation)
        for group, resource in snapshot.guards.resources
        for operation in _WRITES
    }
    if snapshot.authorizer.can_refuse:
        rules |= {WebhookRule(Stage.AUTHORIZE, ANY, ANY, "*/*", ANY, operation) for operation in OPERATIONS}
    return frozenset(rules)


def rules_of_policy(policy: Policy, discovery: Discovery) -> frozenset[WebhookRule]:
    match, stage = policy.match, KINDS[policy.source].stage
    kinds = match.kinds
    if stage is None:  # an Exemption, which has only its `extra_requests`
        stage, kinds = Stage.MUTATE, ()
    operations = [each for each in match.operations if stage is Stage.VALIDATE or each in _WRITES]
    targets = [
        (kind, subresource, operation)
        for kind in kinds
        for subresource in match.subresources or ("",)
        for operation in operations
    ]
    if match.covers_ephemeral_containers:
        targets.append((Kind("", ANY, "Pod"), "ephemeralcontainers", "UPDATE"))
    if guards_custom_objects(policy):
        targets.append((CRD, "", "DELETE"))
    targets += [(Kind(group, ANY, kind), sub, verb) for group, kind, sub, verb in policy.extra_requests]
    return frozenset(
        WebhookRule(stage, kind.group, version, resource, scope, operation)
        for kind, subresource, operation in targets
        if kind.group != GROUP
        or (names_exemptions(kind) and stage is Stage.VALIDATE and not subresource and operation in _WRITES)
        for version, resource, scope in _resolve(kind, subresource, stage, discovery)
    )


def _resolve(
    kind: Kind, subresource: str, stage: Stage, discovery: Discovery
) -> Iterator[tuple[str, str, str]]:
    suffix = f"/{subresource}" if subresource else ""
    served = (
        []
        if kind.kind == ANY
        else [each for each in discovery.resources(kind.group) if each.kind == kind.kind]
    )
    if not served:
        # If its CRD is still to come, the whole group is taken, so that not even the first object slips by.
        yield kind.version, ANY + suffix, ANY
    for resource in served:
        if kind.version == resource.version or (kind.version == ANY and resource.preferred):
            # An old version may lack a field that a policy checks, so /validate asks for the preferred one.
            version = resource.version if stage is Stage.VALIDATE else kind.version
            if subresource in ("", ANY, *resource.subresources):
                yield version, resource.plural + suffix, _NAMESPACED if resource.namespaced else _CLUSTER


def rules_for(entry: str, rules: Iterable[WebhookRule]) -> list[JsonObject]:
    """In a fixed order and with no default left out, so that they equal what the API server gives back."""
    if entry == POLICY_CHECK_ENTRY:
        return [_render(GROUP, [ANY], kind.plural, _CLUSTER, _WRITES) for kind in KINDS.values()]
    if entry == _POLICY_AUTHORIZATION_ENTRY:
        is_needed = any(rule.stage == Stage.AUTHORIZE for rule in rules)
        return [_render(GROUP, [ANY], "*/*", _CLUSTER, OPERATIONS)] if is_needed else []
    stage, scope = _ENTRIES.get(entry, ("", ""))
    by_resource: defaultdict[tuple[str, str], list[WebhookRule]] = defaultdict(list)
    for rule in rules:
        if rule.stage == stage and rule.scope in (scope, ANY):
            by_resource[rule.group, rule.resource].append(rule)
    rendered = []
    for (group, resource), alike in sorted(by_resource.items()):
        # The API server converts any other version to a named one, which `*` beside it would prevent.
        named = {rule.version for rule in alike} - {ANY}
        whole_group = resource.partition("/")[0] == ANY and any(rule.version == ANY for rule in alike)
        versions = sorted(named) if named and not whole_group else [ANY]
        operations = [each for each in OPERATIONS if any(rule.operation == each for rule in alike)]
        rendered.append(_render(group, versions, resource, scope, operations))
    return rendered


def _render(
    group: str, versions: list[str], resource: str, scope: str, operations: Sequence[str]
) -> JsonObject:
    return {
        "apiGroups": [group],
        "apiVersions": versions,
        "resources": [resource],
        "scope": scope,
        "operations": list(operations),
    }
