"""What a command can learn from a cluster about the kubegraft that runs in it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kubegraft.cluster.client import KUBECTL_RETRIES, Client, ClusterError, NotFound, resource_path
from kubegraft.cluster.lookup import ClusterLookup
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource
from kubegraft.manifests import Document
from kubegraft.patch import Schema
from kubegraft.patch.resources import ApiResource
from kubegraft.policy.loading import is_meant_as_policy
from kubegraft.policy.lookup import LookupFailed, StaticLookup
from kubegraft.policy.models import API_VERSION
from kubegraft.policy.registry import KINDS

_USUAL_NAMESPACE = "kubegraft"
_OURS = {"labelSelector": "app.kubernetes.io/name=kubegraft"}


@contextlib.contextmanager
def connected(connection: ClusterConfig | None) -> Iterator[Client]:
    """For a command: whatever goes wrong with the cluster becomes an InputError."""
    try:
        with contextlib.closing(Client(connection or ClusterConfig(), retries=KUBECTL_RETRIES)) as client:
            client.get("/api")  # fails with the cause, where a lookup would leave it out
            yield client
    except (ClusterError, LookupFailed) as error:
        raise InputError(str(error)) from None


def stored_documents(client: Client) -> Iterator[Document]:
    """The policies and Exemptions."""
    for kind in KINDS.values():
        with contextlib.suppress(NotFound):  # its CRD is not installed
            yield from (Document(item, "") for item in client.items(resource_path(API_VERSION, kind.plural)))


def policy_documents(client: Client, from_files: Sequence[Document]) -> list[Document]:
    """The cluster's, but for those of which a file has one with the same kind and name."""
    own = list(filter(is_meant_as_policy, from_files))
    replaced = [_key(each) for each in own]
    return [each for each in stored_documents(client) if _key(each) not in replaced] + own


def _key(document: Document) -> tuple[object, object]:
    return dig(document.value, "kind"), dig(document.value, "metadata", "name")


@dataclass(frozen=True)
class Installed:
    """The chart's Deployment."""

    client: Client
    deployment: JsonObject

    @classmethod
    def find(cls, client: Client, namespace: str) -> "Installed | None":
        """Anyone can label a Deployment, so the usual namespace goes first, and two are an error."""
        for place in [namespace] if namespace else [_USUAL_NAMESPACE, ""]:
            found = list(client.items(resource_path("apps/v1", "deployments", place), _OURS))
            if found[1:]:
                names = ", ".join("{namespace}/{name}".format_map(each["metadata"]) for each in found)
                raise InputError(f"kubegraft is installed more than once ({names}); give --own-namespace")
            if found:
                return cls(client, found[0])
        if namespace:
            raise InputError(f"kubegraft is not installed in namespace {namespace}; check --own-namespace")
        return None

    @property
    def namespace(self) -> str:
        return str(self.deployment["metadata"]["namespace"])

    @property
    def arguments(self) -> list[str]:
        """Of `serve`, as the kubelet passes them."""
        container = self.deployment["spec"]["template"]["spec"]["containers"][0]
        return [each.replace("$$", "$") for each in container.get("args", ())]

    def abac_file(self) -> bytes:
        for volume in self.deployment["spec"]["template"]["spec"].get("volumes", ()):
            if volume["name"] == "abac":
                path = resource_path("v1", "configmaps", self.namespace, volume["configMap"]["name"])
                return str(self.client.get(path)["data"]["abac.jsonl"]).encode()
        raise InputError("the cluster's ABAC file is not the chart's; give the mode and the file as flags")

    def pods(self) -> list[JsonObject]:
        labels = self.deployment["spec"]["selector"]["matchLabels"]
        selector = {"labelSelector": ",".join(f"{key}={value}" for key, value in labels.items())}
        return list(self.client.items(resource_path("v1", "pods", self.namespace), selector))


class LookupWithCrds(ClusterLookup):
    """The cluster, as it will be once these CRDs are applied."""

    def __init__(self, client: Client, crds: Iterable[JsonObject]) -> None:
        super().__init__(client)
        crds = list(crds)
        self._given = StaticLookup(crds, assume_namespaces=True)
        self._kinds = {(each.group, each.kind) for crd in crds for each in ApiResource.from_crd(crd)}

    def schema(self, kind: GroupVersionKind) -> Schema | None:
        return self._given.schema(kind) if (kind.group, kind.kind) in self._kinds else super().schema(kind)

    def resources(self, group: str) -> Sequence[ApiResource]:
        given = [each for each in self._given.resources(group) if (group, each.kind) in self._kinds]
        return given + [each for each in super().resources(group) if (group, each.kind) not in self._kinds]


def live_object(lookup: ClusterLookup, resource: ApiResource, namespace: str, name: str) -> JsonObject | None:
    where = GroupVersionResource(group=resource.group, version=resource.version, resource=resource.plural)
    return lookup.get(where, namespace if resource.namespaced else "", name)


def served_resources(client: Client, lookup: ClusterLookup) -> Iterator[ApiResource]:
    """The core group first. A group is read only when its turn comes."""
    yield from lookup.resources("")
    for group in client.get("/apis")["groups"]:
        yield from lookup.resources(group["name"])
