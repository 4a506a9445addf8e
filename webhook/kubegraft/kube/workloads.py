"""Where an object keeps its Pod, where a Pod keeps its containers, and which controller owns it."""

from collections.abc import Sequence

from kubegraft.core.fieldpaths import FieldPath, expand, follow
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints import FORBIDDEN

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")

_IN_TEMPLATE = ("spec", "template", "spec")

#: By API group and resource: where a built-in kind keeps a Pod's spec.
POD_SPEC_OF: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "pods"): ("spec",),
    ("", "replicationcontrollers"): _IN_TEMPLATE,
    **{("apps", name): _IN_TEMPLATE for name in ("daemonsets", "deployments", "replicasets", "statefulsets")},
    ("batch", "cronjobs"): ("spec", "jobTemplate", *_IN_TEMPLATE),
    ("batch", "jobs"): _IN_TEMPLATE,
    ("", "podtemplates"): ("template", "spec"),
}
#: Policies look in all of them, whatever the kind, so that custom workloads such as Argo's Rollout count too.
POD_SPECS = tuple(dict.fromkeys(POD_SPEC_OF.values()))


def pod_spec_path(obj: Json) -> tuple[str, ...] | None:
    for path in POD_SPECS:
        if type(spec := follow(obj, path)[0]) is dict and type(spec.get("containers")) is list:
            return path
    return None


def pod_specs_of(obj: Json, declared: Sequence[FieldPath] = ()) -> list[FieldPath]:
    """Where this very object has a Pod's spec. `declared` is where its CRD says that it may."""
    found: list[FieldPath] = [usual] if (usual := pod_spec_path(obj)) else []
    for path in (each for pattern in declared for each in expand(obj, pattern)):
        if path != usual and type(follow(obj, (*path, "containers"))[0]) is list:
            found.append(path)
    return found


def containers_of(obj: Json, declared: Sequence[FieldPath] = ()) -> list[JsonObject] | None:
    """Init and ephemeral ones too. None if the object is neither a Pod nor a workload."""
    if not (specs := [follow(obj, each)[0] for each in pod_specs_of(obj, declared)]):
        return None
    return [each for spec in specs for name in CONTAINER_LISTS for each in list_in(spec, name)]


def list_in(holder: Json, field: str) -> list[Json]:
    """Empty unless there is one: a custom kind may have anything where a Pod has a list."""
    items = holder.get(field) if isinstance(holder, dict) else None
    return items if isinstance(items, list) else []


def forbidden_on(container: Json, in_list: str) -> tuple[str, ...]:
    """The fields that Kubernetes does not let it have."""
    is_sidecar = in_list == "initContainers" and dig(container, "restartPolicy") == "Always"
    return () if is_sidecar else FORBIDDEN.get(in_list, ())


def forbidden_by_id(obj: Json, pod_specs: list[FieldPath]) -> dict[int, tuple[str, ...]]:
    """The same for each container of an object, by its `id`."""
    return {
        id(container): forbidden_on(container, name)
        for name in FORBIDDEN
        for pod_spec in pod_specs
        for container in list_in(follow(obj, pod_spec)[0], name)
        if isinstance(container, dict)
    }


def controller_of(obj: JsonObject) -> JsonObject | None:
    owners = dig(obj, "metadata", "ownerReferences") or ()
    return next((owner for owner in owners if dig(owner, "controller")), None)


def is_mirror(pod: Json) -> bool:
    """Whether it only stands for a static Pod, which a kubelet runs from a file."""
    return dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror") is not None
