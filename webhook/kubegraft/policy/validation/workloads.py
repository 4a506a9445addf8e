"""The Pod that a workload would make, after its defaults and the PatchPolicies."""

import functools

import msgspec

from kubegraft.core.fieldpaths import with_value
from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube.controllers import WORKLOADS, created_by, is_from_controller
from kubegraft.kube.defaulting.decoding import as_received
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Request
from kubegraft.kube.workloads import POD_SPEC_OF
from kubegraft.policy.base import InForce
from kubegraft.policy.lookup import Lookup, Overlay
from kubegraft.policy.pod_completion import POD, PodCompletion
from kubegraft.policy.validation.context import RuleContext


def changes_pod(request: Request) -> bool:
    """Whether it writes a workload's template, and not just as a controller's next step in a rollout."""
    if request.sub_resource or (request.kind.group, request.kind.kind) not in WORKLOADS:
        return False
    if request.operation not in ("CREATE", "UPDATE") or is_from_controller(request):
        return False
    new, old, template = request.object, request.old_object, _template_in(request)
    return dig(new, *template) is not None and (old is None or dig(new, *template) != dig(old, *template))


def pod_of(
    workload: Json,
    request: Request,
    policies: InForce,
    lookup: Lookup,
    completion: PodCompletion | None,
) -> tuple[RuleContext, Finding | None]:
    """`workload` is the request's object, or its old one.

    With the Pod comes the failure of a PatchPolicy, which therefore has not mended it.
    """
    if workload is request.object and request.user_info.username:
        # They are the client's own word, and must not pass this template off as one that a controller wrote.
        workload = with_value(workload, ("metadata", "managedFields"), None)
    made, failure = msgspec.structs.replace(request, object=workload), None
    lookup = Overlay(lookup)  # an Exemption follows the Pod's owners, and none of them is stored yet
    while creation := created_by(made.object or {}):
        lookup.admit(made, made.object or {})
        kind, resource = _type_of(creation.object["apiVersion"], creation.object["kind"])
        obj: Json = with_value(creation.object, ("metadata", "namespace"), request.namespace)
        made = Request(
            uid=request.uid,
            kind=kind,
            resource=resource,
            name=dig(obj, "metadata", "name") or "",
            namespace=request.namespace,
            operation="CREATE",
            user_info=creation.user,
            # A ReplicaSet is made of parts that have their defaults already.
            object=obj if kind.kind == "ReplicaSet" else _received(obj, kind, lookup, completion),
        )
        patched, findings = policies.mutate(made, lookup)
        failure = failure or next((each for each in findings if each.refuses), None)
        if patched is not None and patched is not made.object:
            made.object = _received(patched, kind, lookup, completion)
    context = RuleContext(made, lookup)
    context.template = _template_in(request)
    return context, failure


def _received(obj: Json, kind: GroupVersionKind, lookup: Lookup, completion: PodCompletion | None) -> Json:
    if completion and kind == POD:
        return completion.as_received(obj)
    return as_received(obj, lookup.schema(kind), "CREATE")


@functools.cache
def _type_of(api_version: str, name: str) -> tuple[GroupVersionKind, GroupVersionResource]:
    """For one of the few kinds that controllers make."""
    kind = GroupVersionKind.parse(api_version, name)
    return kind, GroupVersionResource(group=kind.group, version="v1", resource=f"{name.lower()}s")


def _template_in(request: Request) -> tuple[str, ...]:
    return POD_SPEC_OF[request.kind.group, f"{request.kind.kind.lower()}s"][:-1]
