"""The defaults of built-in types that OpenAPI does not publish, by the name of the type."""

import base64
from collections.abc import Callable

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube import images
from kubegraft.kube.constraints import NAME_LABEL
from kubegraft.kube.constraints.resources import default_for_pod

_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_FILE_MODE = {"defaultMode": 0o644}

FIXED: dict[str, JsonObject] = {
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "Container": _CONTAINER,
    "EphemeralContainer": _CONTAINER,
    "Probe": {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "GRPCAction": {"service": ""},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "ResourceFieldSelector": {"divisor": "0"},
    "ConfigMapVolumeSource": _FILE_MODE,
    "DownwardAPIVolumeSource": _FILE_MODE,
    "ProjectedVolumeSource": _FILE_MODE,
    "SecretVolumeSource": _FILE_MODE,
    "HostPathVolumeSource": {"type": ""},
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "DeploymentSpec": {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},
    "ReplicaSetSpec": {"replicas": 1},
    "ReplicationControllerSpec": {"replicas": 1},
    "DaemonSetSpec": {"revisionHistoryLimit": 10},
    "StatefulSetSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "podManagementPolicy": "OrderedReady",
        "persistentVolumeClaimRetentionPolicy": {},
    },
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "PodFailurePolicyOnPodConditionsPattern": {"status": "True"},
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "ServiceSpec": {"type": "ClusterIP", "sessionAffinity": "None"},
    "EndpointPort": {"protocol": "TCP"},
    "NetworkPolicyPort": {"protocol": "TCP"},
    "Secret": {"type": "Opaque"},
    "NamespaceStatus": {"phase": "Active"},
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeClaimStatus": {"phase": "Pending"},
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "RoleRef": {"apiGroup": "rbac.authorization.k8s.io"},
}


def declared_containers(pod_spec: JsonObject) -> list[JsonObject]:
    return [*pod_spec.get("initContainers", ()), *pod_spec.get("containers", ())]


def _container(container: JsonObject) -> None:
    if "imagePullPolicy" not in container:
        name, tag, digest = images.split(container.get("image", ""))
        is_latest = tag == "latest" or (name and not tag and not digest)
        container["imagePullPolicy"] = "Always" if is_latest else "IfNotPresent"


def _volume(volume: JsonObject) -> None:
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}


def _pod_spec(spec: JsonObject) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _pod(pod: JsonObject) -> None:
    """A workload's template gets none of these."""
    spec = pod["spec"]
    spec.setdefault("enableServiceLinks", True)
    for container in declared_containers(spec):
        resources = container["resources"]
        if "limits" in resources:
            resources["requests"] = resources["limits"] | resources.get("requests", {})
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort", 0))
    if "resources" in spec:
        default_for_pod(spec)


def _rolling_update(**defaults: str | int) -> Callable[[JsonObject], None]:
    def compute(strategy: JsonObject) -> None:
        if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
            strategy["rollingUpdate"] = defaults | strategy.get("rollingUpdate", {})

    return compute


def _stateful_set_strategy(strategy: JsonObject) -> None:
    if "type" not in strategy or "rollingUpdate" in strategy:
        _rolling_update(partition=0)(strategy)


def _job(job: JsonObject) -> None:
    """A CronJob's template gets none of these."""
    spec = job["spec"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    defaults = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in spec else 6,
        "completionMode": "NonIndexed",
        "suspend": False,
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
    }
    job["spec"] = defaults | spec
    if labels := spec["template"]["metadata"].get("labels"):
        job["metadata"].setdefault("labels", dict(labels))


def _replication_controller(controller: JsonObject) -> None:
    if labels := controller["spec"].get("template", {}).get("metadata", {}).get("labels"):
        controller["spec"].setdefault("selector", dict(labels))
        controller["metadata"].setdefault("labels", dict(labels))


def _service_spec(spec: JsonObject) -> None:
    for port in spec.get("ports", ()):
        port["targetPort"] = port.get("targetPort") or port.get("port", 0)
    if spec["sessionAffinity"] == "ClientIP":
        spec.setdefault("sessionAffinityConfig", {"clientIP": {"timeoutSeconds": 10800}})
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
        if spec["type"] != "ClusterIP" or "externalIPs" in spec:
            spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)


def _secret(secret: JsonObject) -> None:
    for key, text in secret.pop("stringData", {}).items():
        secret.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()


def _namespace(namespace: JsonObject) -> None:
    metadata = namespace["metadata"]
    if "name" in metadata:
        metadata.setdefault("labels", {})[NAME_LABEL] = metadata["name"]


def _network_policy_spec(spec: JsonObject) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


def _binding(binding: JsonObject) -> None:
    for subject in binding.get("subjects", ()):
        if subject.get("kind") in ("User", "Group"):
            subject.setdefault("apiGroup", "rbac.authorization.k8s.io")


# Each completes, in place, a fresh copy whose fields have their types and their own defaults.
COMPUTED: dict[str, Callable[[JsonObject], None]] = {
    "Container": _container,
    "EphemeralContainer": _container,
    "Volume": _volume,
    "PodSpec": _pod_spec,
    "Pod": _pod,
    "DeploymentStrategy": _rolling_update(maxUnavailable="25%", maxSurge="25%"),
    "DaemonSetUpdateStrategy": _rolling_update(maxUnavailable=1, maxSurge=0),
    "StatefulSetUpdateStrategy": _stateful_set_strategy,
    "Job": _job,
    "ReplicationController": _replication_controller,
    "ServiceSpec": _service_spec,
    "Secret": _secret,
    "Namespace": _namespace,
    "NetworkPolicySpec": _network_policy_spec,
    "RoleBinding": _binding,
    "ClusterRoleBinding": _binding,
}
