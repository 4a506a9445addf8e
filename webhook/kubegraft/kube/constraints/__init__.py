"""Rules of Kubernetes that its schemas do not state: tables here, and a file for each subject."""

#: A CRD does not name the Kubernetes types that it embeds, so they are told by their field.
DEFINITION_BY_FIELD = {
    "env": "EnvVar",
    "valueFrom": "EnvVarSource",
    "envFrom": "EnvFromSource",
    "tolerations": "Toleration",
    "volumes": "Volume",
    "livenessProbe": "Probe",
    "readinessProbe": "Probe",
    "startupProbe": "Probe",
    "postStart": "LifecycleHandler",
    "preStop": "LifecycleHandler",
    "securityContext": "SecurityContext",
    "seccompProfile": "SeccompProfile",
    "resources": "ResourceRequirements",
}

#: Of the annotation that gives one container, whose name follows, its AppArmor profile.
APPARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/"

_FOR_RUNNING = ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe", "resizePolicy")

#: By list: the fields that its containers cannot have. An init container that is a sidecar can have them all.
FORBIDDEN = {
    "initContainers": _FOR_RUNNING,
    "ephemeralContainers": (*_FOR_RUNNING, "ports", "resources", "restartPolicy", "restartPolicyRules"),
}

#: Lists whose items mean something only together, and in order.
REPLACED_WHOLE = frozenset({"command", "args"})

#: By the items' definition: keys that the schema does not declare, where `name` alone would be wrong.
LIST_KEYS = {
    "Subject": (("kind",), ("name",), ("namespace",)),
    "PersistentVolumeClaim": (("metadata", "name"),),
}

#: The API server gives every Namespace this label, with its name.
NAME_LABEL = "kubernetes.io/metadata.name"

#: Maps that hold labels, by definition and field.
LABEL_MAPS = frozenset(
    {
        ("ObjectMeta", "labels"),
        ("LabelSelector", "matchLabels"),
        ("PodSpec", "nodeSelector"),
        ("ServiceSpec", "selector"),
    }
)

#: What built-in admission has worked out from a field of a Pod's spec, and works out anew once it is cleared.
DERIVED = {"priorityClassName": ("priority", "preemptionPolicy"), "runtimeClassName": ("overhead",)}

_SELECTOR = "spec.selector"
_IMMUTABLE_FIELDS = {
    "/Pod": "spec",
    "/PersistentVolumeClaim": "spec",
    "/PersistentVolume": "spec.volumeMode spec.nodeAffinity spec.csi spec.hostPath spec.local spec.nfs "
    "spec.iscsi spec.fc",
    "/Service": "spec.clusterIP spec.clusterIPs spec.ipFamilies spec.loadBalancerClass "
    "spec.healthCheckNodePort",
    "/Secret": "type",
    "/Node": "spec.podCIDR spec.podCIDRs spec.providerID",
    "/ResourceQuota": "spec.scopes spec.scopeSelector",
    "apps/Deployment": _SELECTOR,
    "apps/ReplicaSet": _SELECTOR,
    "apps/DaemonSet": _SELECTOR,
    "apps/StatefulSet": f"{_SELECTOR} spec.volumeClaimTemplates spec.serviceName spec.podManagementPolicy",
    "apps/ControllerRevision": "data",
    "batch/Job": f"{_SELECTOR} spec.template spec.completions spec.completionMode spec.podFailurePolicy "
    "spec.successPolicy spec.backoffLimitPerIndex spec.managedBy",
    "rbac.authorization.k8s.io/RoleBinding": "roleRef",
    "rbac.authorization.k8s.io/ClusterRoleBinding": "roleRef",
    "storage.k8s.io/StorageClass": "provisioner parameters reclaimPolicy volumeBindingMode",
    "storage.k8s.io/VolumeAttributesClass": "driverName parameters",
    "storage.k8s.io/VolumeAttachment": "spec",
    "storage.k8s.io/CSIDriver": "spec.attachRequired spec.volumeLifecycleModes",
    "scheduling.k8s.io/PriorityClass": "value preemptionPolicy",
    "node.k8s.io/RuntimeClass": "handler",
    "networking.k8s.io/IngressClass": "spec.controller",
    "discovery.k8s.io/EndpointSlice": "addressType",
    "certificates.k8s.io/CertificateSigningRequest": "spec",
    "resource.k8s.io/ResourceClaim": "spec",
    "resource.k8s.io/ResourceClaimTemplate": "spec",
    "apiextensions.k8s.io/CustomResourceDefinition": "spec.group spec.scope spec.names.plural "
    "spec.names.kind",
}
#: By group and kind: the fields that an update cannot change.
IMMUTABLE = {
    kind: [tuple(field.split(".")) for field in fields.split()] for kind, fields in _IMMUTABLE_FIELDS.items()
}
#: The same for a ConfigMap or Secret that is marked `immutable`.
SEALED_BY_IMMUTABLE = [("immutable",), ("data",), ("binaryData",), ("stringData",)]

#: A controller finds these again by their labels.
FOUND_BY_LABELS = frozenset({"/Pod", "apps/ReplicaSet", "apps/ControllerRevision"})
