"""Fields of one map that exclude each other. A fragment that sets both does not load."""

from kubegraft.kube.constraints.terms import by_definition, equal, filled, never, one_of, other_than, present

_VOLUME_SOURCES = """
    awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi downwardAPI emptyDir ephemeral fc
    flexVolume flocker gcePersistentDisk gitRepo glusterfs hostPath image iscsi nfs persistentVolumeClaim
    photonPersistentDisk portworxVolume projected quobyte rbd scaleIO secret storageos vsphereVolume"""
_NO_ESCALATION = equal("allowPrivilegeEscalation", False)

CONSTRAINTS = [
    one_of("EnvVar", "value valueFrom"),
    one_of("EnvVarSource", "configMapKeyRef fieldRef fileKeyRef resourceFieldRef secretKeyRef"),
    one_of("EnvFromSource", "configMapRef secretRef"),
    one_of("Volume", _VOLUME_SOURCES),
    one_of(
        "VolumeProjection",
        "clusterTrustBundle configMap downwardAPI podCertificate secret serviceAccountToken",
    ),
    one_of("DownwardAPIVolumeFile", "fieldRef resourceFieldRef"),
    one_of("Probe", "exec grpc httpGet tcpSocket"),
    one_of("LifecycleHandler", "exec httpGet sleep tcpSocket"),
    one_of("PodResourceClaim", "resourceClaimName resourceClaimTemplateName"),
    one_of("PodDisruptionBudgetSpec", "maxUnavailable minAvailable"),
    one_of("IngressBackend", "resource service"),
    one_of("ServiceBackendPort", "name number"),
    never(
        "ClusterTrustBundleProjection",
        "one way to name a bundle",
        present("name"),
        present("signerName|labelSelector"),
    ),
    never("VolumeMount", "one subPath", filled("subPath"), filled("subPathExpr")),
    never("SecurityContext", "privileged escalates", filled("privileged"), _NO_ESCALATION),
    never(
        "SecurityContext", "SYS_ADMIN escalates", equal("capabilities.add.*", "CAP_SYS_ADMIN"), _NO_ESCALATION
    ),
    never(
        "SeccompProfile AppArmorProfile",
        "only a Localhost profile has a file",
        other_than("type", "Localhost", None, instead="Localhost"),
        present("localhostProfile"),
    ),
    never("PodSpec", "one process namespace", filled("hostPID"), filled("shareProcessNamespace")),
    never(
        "PodSpec",
        "host namespaces need the host's users",
        filled("hostIPC|hostNetwork|hostPID"),
        equal("hostUsers", False),
    ),
    never("PodSpec", "one hostname", present("hostnameOverride"), filled("hostNetwork|setHostnameAsFQDN")),
    never("Toleration", "Exists takes no value", equal("operator", "Exists"), filled("value")),
    never(
        "DeploymentStrategy StatefulSetUpdateStrategy",
        "only a rolling update has parameters",
        other_than("type", "RollingUpdate", None),
        present("rollingUpdate"),
    ),
]
BY_DEFINITION = by_definition(CONSTRAINTS)
