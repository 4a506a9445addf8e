{{- if .Values.scan.schedule }}
{{- $name := include "kubegraft.scanName" . }}
{{- range .Values.scan.extraRules }}
{{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
{{- fail "scan.extraRules would let the scan read Secrets: name the API groups and the resources that it needs" }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
rules:
  # RBAC cannot say "all but Secrets", so the rest of the core group is spelt out.
  - apiGroups: [""]
    resources:
      [configmaps, endpoints, events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes,
       pods, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list]
  - apiGroups:
      [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch,
       certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, events.k8s.io, flowcontrol.apiserver.k8s.io,
       kubegraft.io, networking.k8s.io, node.k8s.io, policy, rbac.authorization.k8s.io, resource.k8s.io,
       scheduling.k8s.io, storage.k8s.io]
    resources: ["*"]
    verbs: [list]
  # For namespace selectors, and to follow a Pod to its workload.
  - apiGroups: ["", apps, batch]
    resources: [namespaces, replicationcontrollers, daemonsets, deployments, replicasets, statefulsets, cronjobs, jobs]
    verbs: [get]
  # To complete a workload's Pod.
  - apiGroups: ["", node.k8s.io]
    resources: [serviceaccounts, runtimeclasses]
    verbs: [get]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    resourceNames: [kubegraft]
    verbs: [get, list, update, delete]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [create]
  {{- with .Values.scan.extraRules }}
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
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.scan.schedule | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 1
      # A Job that never ended would hold back every later one.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            {{- merge (dict "app.kubernetes.io/component" "scan") (include "kubegraft.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 12 }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ $name }}
          {{- omit (include "kubegraft.podSettings" . | fromYaml) "serviceAccountName" "priorityClassName" | toYaml | nindent 10 }}
          containers:
            - name: scan
              {{- include "kubegraft.containerSettings" . | nindent 14 }}
              args:
                - scan
                - --in-cluster
                - --publish
                - --ignore-forbidden
                {{- range append (.Values.excludeNamespaces | default list) .Release.Namespace | uniq }}
                - --exclude-namespace={{ . }}
                {{- end }}
                {{- include "kubegraft.guardFlags" . | nindent 16 }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            # The findings wait on disk, so that memory stays flat.
            - {name: tmp, emptyDir: {}}
{{- end }}
