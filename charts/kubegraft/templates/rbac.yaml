{{- $running := include "kubegraft.running" . | fromJson }}
{{- $name := include "kubegraft.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
rules:
  - apiGroups: [kubegraft.io]
    resources: {{ include "kubegraft.policyResources" . }}
    verbs: [get, list, watch]
  - apiGroups: [kubegraft.io]
    resources: {{ include "kubegraft.policyStatuses" . }}
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # A scale, an eviction, a binding, a token request or a connection does not carry the object that it is about.
  - apiGroups: [""]
    resources: [nodes, pods, replicationcontrollers, serviceaccounts, services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get]
  # An Exemption for a workload covers a Pod only if the Pod's owners lead to it.
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  # The remaining workload: its selector and its template say what its Pods must keep, and may have.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
  # A workload's Pod is completed from these and its ServiceAccount, as it would be.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # For policies' `lookups`. Any other kind or namespace needs a rule of its own, such as in rbac.extraRules.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ append $running.secrets (include "kubegraft.tlsSecret" .) | uniq | toJson }}
    verbs: [get, list, watch]
  # For the install check, to say why a replica does not start.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- with include "kubegraft.issuedSecret" . }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ . }}]
    verbs: [update]
  # To bring the Secret back if it is deleted. RBAC cannot limit `create` by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
