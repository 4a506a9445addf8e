"""The groups of well-known custom kinds, for where a kind is named and no cluster or CRD can be asked."""

_KINDS = {
    "apps.openshift.io": "DeploymentConfig",
    "argoproj.io": "Application ApplicationSet AppProject CronWorkflow Rollout Workflow WorkflowTemplate",
    "autoscaling.k8s.io": "VerticalPodAutoscaler",
    "build.openshift.io": "BuildConfig",
    "cert-manager.io": "Certificate CertificateRequest ClusterIssuer Issuer",
    "cilium.io": "CiliumClusterwideNetworkPolicy CiliumNetworkPolicy",
    "config.kio.kasten.io": "Policy PolicyPreset Profile",
    "external-secrets.io": "ClusterSecretStore ExternalSecret SecretStore",
    "gateway.networking.k8s.io": "Gateway GatewayClass GRPCRoute HTTPRoute ReferenceGrant",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "image.toolkit.fluxcd.io": "ImagePolicy ImageRepository ImageUpdateAutomation",
    "karpenter.sh": "NodePool",
    "keda.sh": "ScaledJob ScaledObject",
    "kubevirt.io": "VirtualMachine VirtualMachineInstance",
    "kustomize.toolkit.fluxcd.io": "Kustomization",
    "monitoring.coreos.com": "PodMonitor PrometheusRule ServiceMonitor",
    "networking.istio.io": "DestinationRule EnvoyFilter Gateway ServiceEntry Sidecar VirtualService",
    "policy.linkerd.io": "AuthorizationPolicy HTTPRoute Server ServerAuthorization",
    "route.openshift.io": "Route",
    "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
    "security.openshift.io": "SecurityContextConstraints",
    "snapshot.storage.k8s.io": "VolumeSnapshot VolumeSnapshotClass",
    "source.toolkit.fluxcd.io": "Bucket GitRepository HelmChart HelmRepository OCIRepository",
    "tekton.dev": "Pipeline PipelineRun Task TaskRun",
    "traefik.containo.us": "IngressRoute Middleware TLSOption",
    "traefik.io": "IngressRoute Middleware TLSOption",
    "velero.io": "Backup Restore Schedule",
}
#: Too many projects have a kind of this name.
_AMBIGUOUS = ("Policy", "Profile")


def groups_of(kind: str) -> list[str]:
    return [group for group, kinds in _KINDS.items() if kind in kinds.split() and kind not in _AMBIGUOUS]


def kind_of(group: str, plural: str) -> str | None:
    spellings = (plural.removesuffix("s"), plural.removesuffix("es"), plural.removesuffix("ies") + "y")
    return next((kind for kind in _KINDS.get(group, "").split() if kind.lower() in spellings), None)
