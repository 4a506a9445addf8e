"""The labels by which a controller finds what it has made. Were one changed, it would make more, for ever."""

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.request import GroupVersionResource
from kubegraft.policy.lookup import Lookup, LookupFailed

#: Controllers read these too, though no selector need test them.
_BOOKKEEPING = frozenset(
    {
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-completion-index",
        "batch.kubernetes.io/job-name",
        "controller-revision-hash",
        "controller-uid",
        "controller.kubernetes.io/hash",
        "job-name",
        "pod-template-generation",
        "pod-template-hash",
        "statefulset.kubernetes.io/pod-name",
    }
)


def tested_labels(selector: Json) -> set[str]:
    """Of a LabelSelector, or of the plain map that a ReplicationController has."""
    if type(selector) is not dict:
        return set()
    plain = [key for key, value in selector.items() if type(value) is str]
    expressions = [dig(each, "key") for each in selector.get("matchExpressions") or ()]
    return {*plain, *(selector.get("matchLabels") or ()), *expressions}


def labels_read_by(controller: JsonObject, namespace: str, lookup: Lookup) -> set[str] | None:
    """`controller` is an owner reference. None if it could be any label."""
    group, _, version = str(controller.get("apiVersion")).rpartition("/")
    kind = controller.get("kind")
    try:
        plural = next((each.plural for each in lookup.resources(group) if each.kind == kind), None)
        if plural is None:
            return None
        resource = GroupVersionResource(group=group, version=version, resource=plural)
        owner = lookup.get(resource, namespace, str(controller.get("name")))
    except LookupFailed:
        return None
    tested = tested_labels(dig(owner, "spec", "selector"))
    is_job = owner and (group, kind) == ("batch", "Job")  # in a preview, it has no selector yet
    return tested | _BOOKKEEPING if tested or is_job else None
