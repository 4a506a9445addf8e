"""Reads what the API server would complete a new Pod from."""

from kubegraft.core.fieldpaths import EVERY, FieldPath
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.defaulting.cluster_defaults import ClusterDefaults, priority_class_of
from kubegraft.kube.defaulting.decoding import decoded
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource
from kubegraft.policy.lookup import Lookup, LookupFailed, as_stored

POD = GroupVersionKind(group="", version="v1", kind="Pod")
#: By kind.
SOURCES = {
    kind: GroupVersionResource(group=group, version="v1", resource=plural)
    for kind, group, plural in (
        ("LimitRange", "", "limitranges"),
        ("ServiceAccount", "", "serviceaccounts"),
        ("PriorityClass", "scheduling.k8s.io", "priorityclasses"),
        ("RuntimeClass", "node.k8s.io", "runtimeclasses"),
    )
}
#: Where those can add to a Pod.
COMPLETED_FIELDS: tuple[FieldPath, ...] = (
    *(("spec", name, EVERY, "resources") for name in ("containers", "initContainers")),
    *(("spec", name) for name in ("imagePullSecrets", "priority", "priorityClassName", "preemptionPolicy")),
    *(("spec", name) for name in ("overhead", "nodeSelector", "tolerations")),
)


class PodCompletion:
    """For the Pods of one request. It reads each object once, and one that it cannot read adds nothing.

    Unless `is_exact`, it makes do with what is watched, and so without the ServiceAccount.
    """

    def __init__(self, lookup: Lookup, namespace: str, *, is_exact: bool = True) -> None:
        self._lookup, self._namespace, self._is_exact = lookup, namespace, is_exact
        self._known: dict[tuple[str, str], list[JsonObject]] = {}

    def as_received(self, pod: JsonObject) -> JsonObject:
        """Like `decoding.as_received`, for a new Pod."""
        pod = decoded(pod, self._lookup.schema(POD))
        self.defaults_for(pod).admit(pod)
        return pod

    def defaults_for(self, pod: JsonObject) -> ClusterDefaults:
        spec = pod["spec"]
        account = spec.get("serviceAccountName", "default")
        accounts = self.read("ServiceAccount", account) if self._is_exact else []
        runtimes = self.read("RuntimeClass", name) if (name := spec.get("runtimeClassName")) else []
        return ClusterDefaults(
            self.read("LimitRange"),
            next(iter(accounts), {}),
            priority_class_of(spec, self.read("PriorityClass")),
            next(iter(runtimes), {}),
        )

    def read(self, kind: str, name: str = "") -> list[JsonObject]:
        """Without a name, all of them."""
        if (kind, name) not in self._known:
            try:
                self._known[kind, name] = self._stored(kind, name)
            except LookupFailed:
                self._known[kind, name] = []
        return self._known[kind, name]

    def _stored(self, kind: str, name: str) -> list[JsonObject]:
        lookup, resource = self._lookup, SOURCES[kind]
        namespace = "" if kind.endswith("Class") else self._namespace
        items = lookup.items if self._is_exact else lookup.watched_items
        found = [lookup.get(resource, namespace, name)] if name else items(resource, namespace)
        typed = {"apiVersion": f"{resource.group}/v1".lstrip("/"), "kind": kind}
        return [as_stored(each | typed, namespace, lookup) for each in found if each]
