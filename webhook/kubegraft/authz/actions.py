"""What a user asks to do, read from either kind of review, in the terms of kube-apiserver's authorizers."""

from typing import Literal, NamedTuple

import msgspec

from kubegraft.authz.abac import Attributes, Resource
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import Request, UserInfo

# Admission is not told the HTTP method. A patch counts as an update, and any connection as a write.
_VERBS = {"CREATE": "create", "UPDATE": "update", "DELETE": "delete", "CONNECT": "create"}


class Action(NamedTuple):
    user: UserInfo
    verb: str
    target: Attributes
    subresource: str = ""

    def __str__(self) -> str:
        """In kube-apiserver's words, which people search for."""
        if isinstance(self.target, str):
            return f'{self.verb} path "{self.target}"'
        namespace, api_group, resource = self.target
        resource = f"{resource}/{self.subresource}" if self.subresource else resource
        scope = f'in the namespace "{namespace}"' if namespace else "at the cluster scope"
        return f'{self.verb} resource "{resource}" in API group "{api_group}" {scope}'


def admission_action(request: Request) -> Action:
    asked = request.request_resource or request.resource  # before any conversion to another API group
    verb, namespace = _VERBS[request.operation], request.namespace
    if verb == "delete" and not request.name:
        verb = "deletecollection"
    elif verb == "create" and asked.resource == "namespaces" and not asked.group and not _is_applied(request):
        namespace = ""  # admission is told the new name, but a POST's URL holds none
    target = Resource(namespace, asked.group, asked.resource)
    return Action(request.user_info, verb, target, request.request_sub_resource or request.sub_resource)


def _is_applied(request: Request) -> bool:
    """Whether server-side apply is creating this object: it names a manager, and records no Update.

    A client could disguise a POST as one, and would gain only what applying gives it anyway.
    """
    if not (request.options and request.options.get("fieldManager") and request.object):
        return False
    entries = request.object.get("metadata", {}).get("managedFields") or ()
    return all(entry.get("operation") == "Apply" for entry in entries)


class _ResourceAttributes(msgspec.Struct):
    verb: str = ""
    namespace: str = ""
    group: str = ""
    resource: str = ""
    subresource: str = ""


class _NonResourceAttributes(msgspec.Struct):
    verb: str = ""
    path: str = ""


class _Spec(msgspec.Struct, rename="camel"):
    user: str = ""
    groups: list[str] | None = None
    group: list[str] | None = None  # v1beta1's name for `groups`
    resource_attributes: _ResourceAttributes | None = None
    non_resource_attributes: _NonResourceAttributes | None = None


class _SubjectAccessReview(msgspec.Struct, rename="camel"):
    api_version: Literal["authorization.k8s.io/v1", "authorization.k8s.io/v1beta1"]
    kind: Literal["SubjectAccessReview"]
    spec: _Spec


def access_review_action(body: JsonObject) -> Action:
    try:
        review = msgspec.convert(body, _SubjectAccessReview)
    except msgspec.ValidationError as error:
        _, _, place = str(error).rpartition(" - at ")  # the rest may quote a value
        where = f" at {place}" if place.startswith("`$") else ""
        raise InputError(f"not a SubjectAccessReview of v1 or v1beta1{where}") from None
    spec = review.spec
    groups = spec.group if review.api_version.endswith("beta1") else spec.groups
    user = UserInfo(username=spec.user, groups=groups or [])
    resource, path = spec.resource_attributes, spec.non_resource_attributes
    if resource and not path:
        target = Resource(resource.namespace, resource.group, resource.resource)
        return Action(user, resource.verb, target, resource.subresource)
    if path and not resource:
        return Action(user, path.verb, path.path)
    raise InputError("a SubjectAccessReview needs either resourceAttributes or nonResourceAttributes")
