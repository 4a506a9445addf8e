"""What the AccessPolicies say to a write of which only the verb and the resource are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubegraft.admission import wording
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.authz.actions import Action
from kubegraft.core.findings import Source
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Request
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.access.context import contexts_of
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.lookup import Lookup, Overlay
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import deletion, for_subresource, request_for


class Objection(NamedTuple):
    is_certain: bool
    sentence: str


def objections(
    policies: Sequence[Policy],
    lookup: Lookup,
    action: Action,
    resource: ApiResource,
    name: str,
    live: JsonObject | None,
) -> Iterator[Objection]:
    assert not isinstance(action.target, str)
    user, verb, subresource, namespace = action.user, action.verb, action.subresource, action.target.namespace
    obj = live or {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}}
    old = obj if verb in ("update", "patch") else None
    request = request_for(obj, lookup, user=user, namespace=namespace, old=old)
    lookup = Overlay(lookup)
    lookup.admit(request, obj)
    if subresource:
        request = for_subresource(request, subresource, {})
    elif verb.startswith("delete"):
        request = deletion(request)
    # A deletion or a connection brings no content of its own.
    is_whole = live is not None and request.operation in ("DELETE", "CONNECT")
    exemptions = [each for each in policies if each.source is Source.EXEMPTION]
    for policy in policies:
        if not isinstance(policy, AccessPolicy) or policy.mode != "Enforce" or policy.allows(user):
            continue
        if is_whole or not _depends_on_the_object(policy, is_named=bool(name)):
            snapshot = Snapshot(PolicySet([policy, *exemptions]))
            for finding in decide(request, snapshot, lookup, [Stage.VALIDATE]).findings:
                if finding.refuses and finding.source is Source.ACCESS_POLICY:
                    yield Objection(True, wording.sentence(finding))
        elif _may_match(policy, request, lookup):
            yield Objection(False, f'AccessPolicy "{policy.name}" may refuse it, depending on the object.')


def _depends_on_the_object(policy: AccessPolicy, *, is_named: bool) -> bool:
    return not policy.match.is_blanket or any(
        each.object_selector
        or (each.names and not is_named)
        or any(path.root not in ("request", "namespace", "lookups") for it in each.where for path in it.paths)
        for each in (policy.match, *policy.match.exclude)
    )


def _may_match(policy: AccessPolicy, request: Request, lookup: Lookup) -> bool:
    context = contexts_of(request, lookup)[-1]
    unknown = ("`names`", "`objectSelector`")
    tests = (each for each in policy.match.tests if not each.otherwise.startswith(unknown))
    return policy.match.selects(context.target) and all(each.holds(context) for each in tests)
