"""The request that an API server would send for an object, or for one of its subresources."""

import msgspec

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Operation, Request, UserInfo
from kubegraft.patch import merge_patch
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.models import GROUP

DEFAULT_USER = "user"


def resource_of(kind: GroupVersionKind, lookup: Lookup) -> ApiResource | None:
    return next((resource for resource in lookup.resources(kind.group) if resource.kind == kind.kind), None)


def request_for(
    obj: JsonObject, lookup: Lookup, *, user: UserInfo, namespace: str, old: JsonObject | None = None
) -> Request:
    """A CREATE or, given `old`, an UPDATE. `namespace` is for an object that names none.

    A kind that the lookup does not know is taken to be namespaced, as most are.
    """
    kind = GroupVersionKind.of(obj)
    resource = resource_of(kind, lookup)
    metadata = obj.get("metadata") or {}
    name = metadata.get("name") or ""
    is_namespaced = resource.namespaced if resource else kind.group != GROUP
    namespace = (metadata.get("namespace") or namespace) if is_namespaced else ""
    return Request(
        uid="simulated",
        kind=kind,
        resource=GroupVersionResource(
            group=kind.group,
            version=kind.version,
            resource=resource.plural if resource else _plural(kind.kind),
        ),
        name=name,
        namespace=name if (kind.group, kind.kind) == ("", "Namespace") else namespace,
        operation="CREATE" if old is None else "UPDATE",
        user_info=user,
        object=_placed_in(namespace, obj),
        old_object=None if old is None else _placed_in(namespace, old),
    )


def deletion(request: Request) -> Request:
    return msgspec.structs.replace(request, operation="DELETE", object=None, old_object=request.object)


def for_subresource(request: Request, subresource: str, body: JsonObject) -> Request:
    """Turns a request for the parent into one for its subresource. `body` is merged into what is sent."""
    parent = request.object or {}
    old_parent = request.old_object or parent
    metadata = {"name": request.name, "namespace": request.namespace}
    operation: Operation = "CREATE"
    old = None
    match subresource:
        case "scale":
            operation, sent, old = "UPDATE", _scale(parent, metadata), _scale(old_parent, metadata)
        case "exec" | "attach" | "portforward" | "proxy":
            verb = "PortForward" if subresource == "portforward" else subresource.title()
            operation, sent = "CONNECT", {"apiVersion": "v1", "kind": f"{request.kind.kind}{verb}Options"}
        case "eviction":
            sent = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
        case "binding":
            sent = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {}}
        case "token":
            sent = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": metadata}
        case _:
            operation, sent, old = "UPDATE", parent, old_parent
    return msgspec.structs.replace(
        request,
        kind=GroupVersionKind.of(sent),
        sub_resource=subresource,
        operation=operation,
        object=merge_patch(sent, body),
        old_object=old,
    )


def _scale(parent: JsonObject, metadata: JsonObject) -> JsonObject:
    match parent:
        case {"spec": {"replicas": replicas}}:
            spec = {"replicas": replicas} if replicas else {}  # a Scale leaves out a zero
        case _:
            spec = {"replicas": 1}
    return {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec}


def _placed_in(namespace: str, obj: JsonObject) -> JsonObject:
    metadata = {key: value for key, value in (obj.get("metadata") or {}).items() if key != "namespace"}
    return obj | {"metadata": metadata | ({"namespace": namespace} if namespace else {})}


def _plural(kind: str) -> str:
    """The guess that kubectl's libraries make."""
    name = kind.lower()
    return f"{name}es" if name.endswith("s") else f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"
