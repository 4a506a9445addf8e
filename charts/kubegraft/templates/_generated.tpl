{{/* Made by `make crds`. Do not edit. */}}
{{- define "kubegraft.controlPlaneUsers" }}["system:apiserver", "system:kube-controller-manager", "system:kube-proxy", "system:kube-scheduler"]{{ end }}
{{- define "kubegraft.controlPlaneGroups" }}["system:bootstrappers", "system:nodes", "system:serviceaccounts:kube-system"]{{ end }}
{{- define "kubegraft.adminGroups" }}["kubeadm:cluster-admins", "system:masters"]{{ end }}
{{- define "kubegraft.policyResources" }}["patchpolicies", "validationpolicies", "accesspolicies", "exemptions"]{{ end }}
{{- define "kubegraft.policyStatuses" }}["patchpolicies/status", "validationpolicies/status", "accesspolicies/status", "exemptions/status"]{{ end }}
