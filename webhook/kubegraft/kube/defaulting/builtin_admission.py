"""What the API server's own admission plugins add to a new object, ahead of the webhooks.

What comes from other objects, such as LimitRanges, is in `cluster_defaults`.
"""

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.defaulting.defaults import declared_containers

TOKEN_VOLUME_PREFIX = "kube-api-access-"
#: Of a Pod with no priority class.
NO_PRIORITY: JsonObject = {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_TOKEN_FILES = {
    "defaultMode": 0o644,
    "sources": [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {
            "downwardAPI": {
                "items": [
                    {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
                ]
            }
        },
    ],
}
_CLAIM_FINALIZER = "kubernetes.io/pvc-protection"


def admit(obj: JsonObject, *, automount: bool = True) -> None:
    """Changes a decoded copy in place. Lists only grow at their end, and a second call adds nothing."""
    match obj["apiVersion"], obj["kind"]:
        case "v1", "Pod":
            _add_service_account(obj["spec"], automount)
            _add_tolerations(obj["spec"])
            if "priorityClassName" not in obj["spec"]:
                obj["spec"].update(NO_PRIORITY | obj["spec"])
        case "v1", "PersistentVolumeClaim":
            if _CLAIM_FINALIZER not in obj["metadata"].setdefault("finalizers", []):
                obj["metadata"]["finalizers"].append(_CLAIM_FINALIZER)


def _add_service_account(spec: JsonObject, automount: bool) -> None:
    spec["serviceAccount"] = spec.setdefault("serviceAccountName", "default")
    if not spec.get("automountServiceAccountToken", automount):
        return
    volumes = [volume.get("name", "") for volume in spec.get("volumes", ())]
    token = next(
        (name for name in volumes if name.startswith(TOKEN_VOLUME_PREFIX)), f"{TOKEN_VOLUME_PREFIX}xxxxx"
    )
    for container in declared_containers(spec):
        mounts = container.setdefault("volumeMounts", [])
        if not any(mount.get("mountPath") == _TOKEN_PATH for mount in mounts):
            mounts.append({"name": token, "readOnly": True, "mountPath": _TOKEN_PATH})
            if token not in volumes:
                volumes.append(token)
                spec.setdefault("volumes", []).append({"name": token, "projected": _TOKEN_FILES})


def _add_tolerations(spec: JsonObject) -> None:
    tolerations = spec.setdefault("tolerations", [])
    for taint in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
        if not any(
            toleration.get("key", taint) == taint and toleration.get("effect", "NoExecute") == "NoExecute"
            for toleration in tolerations
        ):
            tolerations.append(
                {"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            )
