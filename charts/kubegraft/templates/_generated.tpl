{{/* Made by `make crds`. Do not edit. */}}
{{- define "kubegraft.controlPlaneUsers" }}["k3s-cloud-controller-manager", "rke2-cloud-controller-manager", "system:apiserver", "system:cloud-controller-manager", "system:k3s-controller", "system:kube-controller-manager", "system:kube-proxy", "system:kube-scheduler", "system:rke2-controller"]{{ end }}
{{- define "kubegraft.controlPlaneGroups" }}["system:bootstrappers", "system:nodes", "system:serviceaccounts:kube-system"]{{ end }}
{{- define "kubegraft.controlPlanePrefixes" }}["eks:"]{{ end }}
{{- define "kubegraft.policyKinds" }}["PatchPolicy", "ValidationPolicy", "AccessPolicy", "Exemption"]{{ end }}
{{- define "kubegraft.adminGroups" }}["kubeadm:cluster-admins", "system:masters"]{{ end }}
{{- define "kubegraft.policyResources" }}["patchpolicies", "validationpolicies", "accesspolicies", "exemptions"]{{ end }}
{{- define "kubegraft.policyStatuses" }}["patchpolicies/status", "validationpolicies/status", "accesspolicies/status", "exemptions/status"]{{ end }}
