{{/* Short enough for the suffixes that some names get. */}}
{{- define "kubegraft.name" -}}
{{- ternary .Release.Name (printf "%s-kubegraft" .Release.Name) (contains "kubegraft" .Release.Name) | trunc 48 | trimSuffix "-" }}
{{- end }}

{{- define "kubegraft.labels" -}}
app.kubernetes.io/name: kubegraft
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "kubegraft.selectorLabels" -}}
app.kubernetes.io/name: kubegraft
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: webhook
{{- end }}

{{/* The metadata of an object that needs no name of its own. */}}
{{- define "kubegraft.metadata" -}}
name: {{ include "kubegraft.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kubegraft.labels" . | nindent 2 }}
{{- end }}

{{- define "kubegraft.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | toYaml | trimAll "\"" }}
{{- end }}

{{- define "kubegraft.tlsSecret" -}}
{{- if and .Values.tls.existingSecret .Values.certManager.enabled }}
{{- fail "set only one of tls.existingSecret and certManager.enabled" }}
{{- end }}
{{- .Values.tls.existingSecret | default (printf "%s-%s" (include "kubegraft.name" .) (ternary "cert-manager" "tls" .Values.certManager.enabled)) }}
{{- end }}

{{- define "kubegraft.issuesCertificate" -}}
{{- if not (or .Values.tls.existingSecret .Values.certManager.enabled) }}true{{ end }}
{{- end }}

{{/* The flags that `serve` and `wait` share. */}}
{{- define "kubegraft.clusterFlags" -}}
- --in-cluster
- --own-namespace={{ .Release.Namespace }}
- --service={{ include "kubegraft.name" . }}
- --webhook-configuration={{ include "kubegraft.name" . }}
- --revision={{ include "kubegraft.revision" . }}
{{- end }}

{{/* The flags that `serve` and `scan` share. */}}
{{- define "kubegraft.guardFlags" -}}
- --allow-privileged={{ .Values.allowPrivileged }}
{{- with .Values.portalNet }}
- {{ print "--portal-net=" . | quote }}
{{- end }}
{{- end }}

{{/* A CronJob's name has at most 52 characters. */}}
{{- define "kubegraft.scanName" -}}
{{ include "kubegraft.name" . | trunc 47 | trimSuffix "-" }}-scan
{{- end }}

{{/* A digest of all that decides what a replica answers. A change to it replaces the Pods. */}}
{{- define "kubegraft.revision" -}}
{{- list (include "kubegraft.image" .) (pick .Values "authorization" "controlPlane" "annotate" "allowPrivileged" "portalNet" "extraArgs") | toJson | sha256sum | trunc 16 }}
{{- end }}

{{/* A user's text as a container argument, in which the kubelet would expand $(NAME). */}}
{{- define "kubegraft.argument" -}}
{{ . | replace "$" "$$" | toJson }}
{{- end }}

{{/* What the webhook's Pods and the checks have in common. */}}
{{- define "kubegraft.podSettings" -}}
serviceAccountName: {{ include "kubegraft.name" . }}
# A Service named kubegraft would set KUBEGRAFT_* variables, which are read as flags.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.affinity }}
{{ dict "affinity" . | toYaml }}
{{- else }}
# Unlike a spread constraint, this takes no node out of the running for having no zone.
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 50
        podAffinityTerm:
          topologyKey: topology.kubernetes.io/zone
          labelSelector:
            matchLabels:
              {{- include "kubegraft.selectorLabels" . | nindent 14 }}
{{- end }}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kubegraft.containerSettings" -}}
image: {{ include "kubegraft.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* The spec of a Pod that ends well once this release is in force. */}}
{{- define "kubegraft.checkPod" -}}
restartPolicy: Never
{{ include "kubegraft.podSettings" . }}
containers:
  - name: check
    {{- include "kubegraft.containerSettings" . | nindent 4 }}
    args:
      - wait
      {{- include "kubegraft.clusterFlags" . | nindent 6 }}
      - --timeout={{ .Values.installCheck.timeoutSeconds }}
      {{- range .Values.policies }}
      - {{ include "kubegraft.argument" (printf "%s/%s" .kind .metadata.name) }}
      {{- end }}
{{- end }}
