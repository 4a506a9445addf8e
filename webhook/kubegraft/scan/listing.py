"""Which resources the policies are about, and their objects, a page at a time."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from kubegraft.cluster.client import ApiError, Client, Gone, resource_path
from kubegraft.cluster.installed import stored_documents
from kubegraft.cluster.lookup import ClusterLookup
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.pod_templates import declared_pod_specs
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.base import Policy
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.kinds import ANY, Kind, is_builtin_group
from kubegraft.policy.models import GROUP
from kubegraft.policy.registry import KINDS
from kubegraft.scan.grouping import MADE
from kubegraft.scan.results import Gap

REPORTS_GROUP = "openreports.io"


@dataclasses.dataclass(frozen=True)
class Selection:
    namespace: str  # empty for all
    excluded_namespaces: tuple[str, ...]
    selector: str

    def has_namespace(self, name: str) -> bool:
        return name == self.namespace if self.namespace else name not in self.excluded_namespaces


class Subject(NamedTuple):
    """A policy or a guard, with the kinds that it is about."""

    name: str
    kinds: Sequence[Kind]
    judges_stored: bool = True


class Target(NamedTuple):
    resource: ApiResource
    policies: tuple[str, ...]  # those for whose sake it is read
    follow: bool  # whether its objects are followed to their Pods


def subjects_of(policies: Iterable[Policy], judging_stored: Collection[Policy]) -> list[Subject]:
    return [
        Subject(policy.name, policy.match.kinds, policy in judging_stored)
        for policy in policies
        if KINDS[policy.source].stage
        and not policy.match.subresources
        and {"CREATE", "UPDATE"} & {*policy.match.operations}
    ]


def guard_subjects(*, privileged: bool, portal_net: bool) -> list[Subject]:
    pods = Subject("allow-privileged", [Kind("", ANY, "Pod")])
    return [pods] * privileged + [Subject("portal-net", [Kind("", ANY, "Service")])] * portal_net


class ScanLookup(ClusterLookup):
    """The Pods of a workload come one after another, and an Exemption asks for the owners of each."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._get = functools.lru_cache(maxsize=64)(super().get)

    def get(self, resource: GroupVersionResource, namespace: str, name: str) -> JsonObject | None:
        return self._get(resource, namespace, name)


def require_namespace(name: str, lookup: Lookup) -> None:
    """Lists in a misspelt namespace are empty, which would pass for a clean result."""
    with contextlib.suppress(LookupFailed):  # whoever may list its objects may not always read it
        if lookup.namespace(name) is None:
            raise InputError(f"there is no namespace {name}")


def stored_policies(client: Client, lookup: Lookup) -> tuple[list[Policy], list[Gap]]:
    """One that does not load is a gap, and does not stop the others."""
    policies, gaps = [], []
    for document in stored_documents(client):
        try:
            policies.append(compile_policy(document, lookup))
        except InputError as error:
            kind, name = document.value["kind"], document.value["metadata"]["name"]
            gaps.append(Gap(f"{kind} {name} is left out: {error}", (name,)))
    return policies, gaps


def with_lookups_served(policies: Iterable[Policy], lookup: Lookup) -> tuple[list[Policy], list[Gap]]:
    """Those whose look-ups can be read, and a gap for each of the others."""
    served, gaps = [], []
    for policy in policies:
        try:
            for query in policy.queries.values():
                lookup.store(query)
            served.append(policy)
        except LookupFailed as failure:
            gaps.append(Gap(f"{policy.source} {policy.name} is left out: {failure}", (policy.name,)))
    return served, gaps


def targets(
    subjects: Sequence[Subject], selection: Selection, client: Client, lookup: Lookup
) -> Iterator[Target | Gap]:
    """A subject that is about what controllers make brings in every kind of workload."""
    about_made = [
        each.name
        for each in subjects
        if any(kind.covers(group, "v1", made) for kind in each.kinds for group, made in MADE)
    ]
    for group in sorted({"", *(each["name"] for each in client.get("/apis")["groups"])} - {GROUP}):
        in_group = [each.name for each in subjects if any(it.group in (group, ANY) for it in each.kinds)]
        if not (in_group or about_made):
            continue
        if not (resources := lookup.resources(group)):
            # An aggregated API, such as the metrics server's, is an error only where a policy names it.
            is_named = any(kind.group == group for each in subjects for kind in each.kinds)
            names = tuple(dict.fromkeys(in_group + about_made))
            yield Gap(f"the API group {group} does not answer", names, group, ANY, is_expected=not is_named)
        for resource in resources:
            if not {"list", "update"} <= {*resource.verbs}:
                continue
            matching = [
                each.name
                for each in subjects
                if each.judges_stored and any(_selects(kind, resource) for kind in each.kinds)
            ]
            follow = bool(about_made) and _is_workload(resource, selection, client, lookup)
            if matching or follow:
                yield Target(resource, tuple(dict.fromkeys(matching + about_made * follow)), follow)


def _is_workload(resource: ApiResource, selection: Selection, client: Client, lookup: Lookup) -> bool:
    if is_builtin_group(resource.group) or not (resource.preferred and resource.namespaced):
        return (resource.group, resource.kind) in WORKLOADS
    # A schema is a large download, and most custom kinds have no objects.
    with contextlib.suppress(ApiError):
        path = resource_path(resource.api_version, resource.plural, selection.namespace)
        if not next(client.pages(path, {"limit": "1"}, metadata_only=True)).get("items"):
            return False
    kind = GroupVersionKind(group=resource.group, version=resource.version, kind=resource.kind)
    return bool(declared_pod_specs(lookup.schema(kind)))


def _selects(kind: Kind, resource: ApiResource) -> bool:
    # Events are countless and gone within the hour, and reports about reports would never settle.
    if kind.kind == ANY and (resource.kind == "Event" or resource.group == REPORTS_GROUP):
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
    for page in _pages(path, query, client):
        for item in page.get("items") or ():
            count += 1
            if item["metadata"].get("name" if is_namespace else "namespace") not in skipped:
                yield {"apiVersion": resource.api_version, "kind": resource.kind} | item
        on_page(count, page["metadata"].get("remainingItemCount"))


def _pages(path: str, query: dict[str, str], client: Client) -> Iterator[JsonObject]:
    """The API server keeps a list's snapshot for some five minutes, and a large scan takes longer."""
    while True:
        try:
            yield from client.pages(path, query)
            return
        except Gone as error:
            if not error.resume:
                raise
            query = query | {"continue": error.resume}
