"""The object that a workload's controller goes on to create: a Deployment's ReplicaSet, and then its Pod."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubegraft.core.fieldpaths import follow, with_value
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.identities import CONTROLLER_MANAGER, controller_account, impersonated_user
from kubegraft.kube.pod_templates import declared_pod_specs
from kubegraft.kube.request import Request, UserInfo
from kubegraft.kube.workloads import controller_of, pod_specs_of
from kubegraft.patch import Schema, merge_patch, schema_for

UNKNOWN = "xxxxx"  # stands for a hash, a uid or a node's name
_HASH_LABEL = "pod-template-hash"
_CUSTOM_CONTROLLER = "controller"  # whose real name is unknown

_DAEMON_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": effect}
    for effect, taints in [
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    ]
    for taint in taints
]


class Creation(NamedTuple):
    object: JsonObject
    user: UserInfo


def created_by(workload: JsonObject) -> Creation | None:
    """`workload` is as an API server sends it, so its fields have their types."""
    if not (controller := _CONTROLLERS.get((workload["apiVersion"], workload["kind"]))):
        return None
    account, additions = controller
    spec = workload.get("spec") or {}
    if not (template := spec.get("jobTemplate") or spec.get("template")):
        return None
    return Creation(additions(_pod(workload, template), _name(workload), spec), _user(account))


@functools.cache
def _user(account: str) -> UserInfo:
    return impersonated_user(controller_account(account), ())


def created_by_custom(workload: JsonObject, schema: Schema | None) -> Iterator[Creation]:
    """A Pod for each template that the kind's CRD declares. What its controller would add is unknown."""
    if schema is None or not schema.custom or (pod := schema_for("v1", "Pod")) is None:
        return
    for path in pod_specs_of(workload, declared_pod_specs(schema)):
        template = follow(workload, path[:-1])[0] if path[-1] == "spec" and path[1:] else {}
        spec = {key: it for key, it in follow(workload, path)[0].items() if key in pod.fields["spec"].fields}
        yield Creation(_pod(workload, template | {"spec": spec}), impersonated_user(_CUSTOM_CONTROLLER, ()))


def _name(workload: JsonObject) -> str:
    metadata = workload.get("metadata") or {}
    return metadata.get("name") or f"{metadata.get('generateName', '')}{UNKNOWN}"


def _pod(workload: JsonObject, template: JsonObject) -> JsonObject:
    name, namespace = _name(workload), dig(workload, "metadata", "namespace")
    owner = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name, "controller": True}
    inherited = {key: it for key in ("labels", "annotations") if (it := dig(template, "metadata", key))}
    own = {"generateName": f"{name}-", "namespace": namespace, "ownerReferences": [owner]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": inherited | own, "spec": template.get("spec", {})}


def is_from_controller(request: Request) -> bool:
    """Whether a built-in controller is writing an object that it owns, such as a Deployment's ReplicaSet.

    In a scan there is no user, and the owner alone decides.
    """
    return request.user_info.username in _ACCOUNTS and controller_of(request.object or {}) is not None


def _replica_set(pod: JsonObject, name: str, spec: JsonObject) -> JsonObject:
    own = {key: spec[key] for key in ("replicas", "selector", "template") if key in spec}
    for labels in (("selector", "matchLabels"), ("template", "metadata", "labels")):
        own = with_value(own, (*labels, _HASH_LABEL), UNKNOWN)
    metadata = {key: it for key, it in pod["metadata"].items() if key not in ("generateName", "annotations")}
    metadata["name"] = f"{name}-{UNKNOWN}"
    metadata = with_value(metadata, ("labels", _HASH_LABEL), UNKNOWN)
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": own}


def _job(job: JsonObject, name: str, _spec: JsonObject) -> JsonObject:
    naming = {"name": f"{name}-{UNKNOWN}", "generateName": None}
    return _with(job, {"apiVersion": "batch/v1", "kind": "Job", "metadata": naming})


def _replica(pod: JsonObject, _name: str, _spec: JsonObject) -> JsonObject:
    return pod


def _job_pod(pod: JsonObject, name: str, _spec: JsonObject) -> JsonObject:
    labels = {"job-name": name, "controller-uid": UNKNOWN}
    labels |= {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
    return _with(pod, {"metadata": {"labels": labels}})


def _daemon_pod(pod: JsonObject, _name: str, _spec: JsonObject) -> JsonObject:
    labels = {"controller-revision-hash": UNKNOWN, "pod-template-generation": "1"}
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [UNKNOWN]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    own = pod["spec"].get("tolerations", [])
    tolerations = own + [toleration for toleration in _DAEMON_TOLERATIONS if toleration not in own]
    spec = {"affinity": {"nodeAffinity": required}, "tolerations": tolerations}
    return _with(pod, {"metadata": {"labels": labels}, "spec": spec})


def _stateful_pod(pod: JsonObject, name: str, spec: JsonObject) -> JsonObject:
    first = f"{name}-0"
    labels = {
        "apps.kubernetes.io/pod-index": "0",
        "controller-revision-hash": f"{name}-{UNKNOWN}",
        "statefulset.kubernetes.io/pod-name": first,
    }
    claims = [dig(claim, "metadata", "name") for claim in spec.get("volumeClaimTemplates", ())]
    volumes = [
        {"name": claim, "persistentVolumeClaim": {"claimName": f"{claim}-{first}"}} for claim in claims
    ]
    volumes += [volume for volume in pod["spec"].get("volumes", ()) if volume.get("name") not in claims]
    additions = {"hostname": first, "subdomain": spec.get("serviceName"), "volumes": volumes or None}
    return _with(pod, {"metadata": {"name": first, "labels": labels}, "spec": additions})


def _with(obj: JsonObject, additions: JsonObject) -> JsonObject:
    merged: JsonObject = merge_patch(obj, additions)
    return merged


# The controller's ServiceAccount, and how it completes a copy of the template.
_CONTROLLERS: dict[tuple[str, str], tuple[str, Callable[[JsonObject, str, JsonObject], JsonObject]]] = {
    ("apps/v1", "Deployment"): ("deployment", _replica_set),
    ("apps/v1", "ReplicaSet"): ("replicaset", _replica),
    ("apps/v1", "DaemonSet"): ("daemon-set", _daemon_pod),
    ("apps/v1", "StatefulSet"): ("statefulset", _stateful_pod),
    ("batch/v1", "CronJob"): ("cronjob", _job),
    ("batch/v1", "Job"): ("job", _job_pod),
    ("v1", "ReplicationController"): ("replication", _replica),
}
_ACCOUNTS = {"", CONTROLLER_MANAGER, *(controller_account(account) for account, _ in _CONTROLLERS.values())}
#: The group and kind of each workload.
WORKLOADS = tuple((api_version.rpartition("/")[0], kind) for api_version, kind in _CONTROLLERS)
