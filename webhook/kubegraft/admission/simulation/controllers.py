"""The object that a workload's controller goes on to create: a Deployment's ReplicaSet, and then its Pod."""

from typing import NamedTuple

from kubegraft.authz.tokens import impersonated_user
from kubegraft.jsonvalues import JsonObject
from kubegraft.request import UserInfo

_HASH = "xxxxx"  # stands for whatever a controller computes


class Creation(NamedTuple):
    object: JsonObject
    user: UserInfo


def created_by(workload: JsonObject) -> Creation | None:
    """`workload` has been decoded, so its fields have their types."""
    metadata, spec = workload["metadata"], workload.get("spec", {})
    name = metadata.get("name") or f"{metadata.get('generateName', '')}{_HASH}"
    kind = "v1", "Pod"
    labels = {}
    naming = {"generateName": f"{name}-"}
    match workload["apiVersion"], workload["kind"], spec:
        case "apps/v1", "Deployment", {"template": template}:
            controller, kind, naming = "deployment", ("apps/v1", "ReplicaSet"), {"name": f"{name}-{_HASH}"}
            template = _labelled(template, {"pod-template-hash": _HASH})
            own = {key: value for key, value in spec.items() if key in ("replicas", "selector")}
            template = {
                "metadata": {"labels": template["metadata"]["labels"]},
                "spec": own | {"template": template},
            }
        case "batch/v1", "CronJob", {"jobTemplate": template}:
            controller, kind, naming = "cronjob", ("batch/v1", "Job"), {"name": f"{name}-{_HASH}"}
        case "apps/v1", "ReplicaSet", {"template": template}:
            controller = "replicaset"
        case "v1", "ReplicationController", {"template": template}:
            controller = "replication"
        case "apps/v1", "DaemonSet", {"template": template}:
            controller, labels = (
                "daemon-set",
                {"controller-revision-hash": _HASH, "pod-template-generation": "1"},
            )
        case "apps/v1", "StatefulSet", {"template": template}:
            controller, naming = "statefulset", naming | {"name": f"{name}-0"}
            labels = {
                "apps.kubernetes.io/pod-index": "0",
                "controller-revision-hash": f"{name}-{_HASH}",
                "statefulset.kubernetes.io/pod-name": f"{name}-0",
            }
        case "batch/v1", "Job", {"template": template}:
            controller, labels = "job", {"job-name": name, "controller-uid": _HASH}
            labels |= {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
        case _:
            return None
    owner = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name, "controller": True}
    inherited = _labelled(template, labels)["metadata"]
    created = {
        "apiVersion": kind[0],
        "kind": kind[1],
        "metadata": {
            key: inherited[key] for key in ("labels", "annotations", "finalizers") if key in inherited
        }
        | naming
        | {"namespace": metadata.get("namespace"), "ownerReferences": [owner]},
        "spec": template.get("spec", {}),
    }
    return Creation(
        created, impersonated_user(f"system:serviceaccount:kube-system:{controller}-controller", ())
    )


def _labelled(template: JsonObject, labels: dict[str, str]) -> JsonObject:
    metadata = template.get("metadata", {})
    return template | {"metadata": metadata | {"labels": metadata.get("labels", {}) | labels}}
