"""Which resources the policies are about, and their objects, a page at a time."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

from kubegraft.cluster.client import Client, NotFound, resource_path
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.manifests import Document
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.base import Policy
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.kinds import ANY, Kind
from kubegraft.policy.models import API_VERSION, GROUP
from kubegraft.policy.registry import KINDS


@dataclasses.dataclass(frozen=True)
class Selection:
    namespace: str  # empty for all
    excluded_namespaces: tuple[str, ...]
    selector: str


def require_namespace(name: str, lookup: Lookup) -> None:
    """Lists in a misspelt namespace are empty, which would pass for a clean result."""
    with contextlib.suppress(LookupFailed):  # whoever may list its objects may not always read it
        if lookup.namespace(name) is None:
            raise InputError(f"there is no namespace {name}")


def stored_policies(client: Client) -> Iterator[Document]:
    for kind in KINDS.values():
        try:
            for item in client.items(resource_path(API_VERSION, kind.plural)):
                yield Document(item, f"{item['kind']} {item['metadata']['name']}")
        except NotFound:
            continue  # kubegraft is not installed


def with_lookups_served(policies: Iterable[Policy], lookup: Lookup) -> tuple[list[Policy], list[str]]:
    """Those whose look-ups can be read, and an error for each of the others."""
    served, errors = [], []
    for policy in policies:
        try:
            for query in policy.queries.values():
                lookup.store(query)
            served.append(policy)
        except LookupFailed as failure:
            errors.append(f"{policy.source} {policy.name} is left out: {failure}")
    return served, errors


def matched_resources(policies: Sequence[Policy], client: Client, lookup: Lookup) -> list[ApiResource]:
    kinds = {
        kind
        for policy in policies
        if KINDS[policy.source].stage
        and not policy.match.subresources
        and {"CREATE", "UPDATE"} & {*policy.match.operations}
        for kind in policy.match.kinds
    }
    kinds |= {
        Kind(group, ANY, kind)
        for policy in policies
        for group, kind, subresource, _ in policy.extra_requests
        if (group, kind) in WORKLOADS and not subresource
    }
    groups = {kind.group for kind in kinds}
    if ANY in groups:
        groups = {"", *(group["name"] for group in client.get("/apis")["groups"])}
    return [
        resource
        for group in sorted(groups - {GROUP})
        for resource in lookup.resources(group)
        if {"list", "update"} <= {*resource.verbs} and any(_selects(kind, resource) for kind in kinds)
    ]


def _selects(kind: Kind, resource: ApiResource) -> bool:
    if kind.kind == ANY and resource.kind == "Event":  # countless, and gone within the hour
        return False
    return kind.covers(*resource[:3]) and (resource.preferred or kind.version != ANY)


def live_objects(
    resource: ApiResource, selection: Selection, client: Client, on_page: Callable[[int, int | None], None]
) -> Iterator[JsonObject]:
    """`on_page` hears how many objects have been read, and how many are left if the API server knows."""
    query = {"labelSelector": selection.selector} if selection.selector else {}
    is_namespace = (resource.group, resource.kind) == ("", "Namespace")
    if selection.namespace and is_namespace:
        query["fieldSelector"] = f"metadata.name={selection.namespace}"
    elif selection.namespace and not resource.namespaced:
        return
    path = resource_path(
        resource.api_version, resource.plural, selection.namespace if resource.namespaced else ""
    )
    skipped = () if selection.namespace else selection.excluded_namespaces
    count = 0
    for page in client.pages(path, query):
        for item in page.get("items") or ():
            count += 1
            if item["metadata"].get("name" if is_namespace else "namespace") not in skipped:
                yield {"apiVersion": resource.api_version, "kind": resource.kind} | item
        on_page(count, page["metadata"].get("remainingItemCount"))
