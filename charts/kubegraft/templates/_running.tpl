{{/*
Helm changes and deletes objects before it knows whether the new Pods start. So whatever the Pods of earlier
revisions need stays in the release for as long as they are wanted, and goes with a later upgrade.

This gives, as JSON, the `configMaps` that they mount, their TLS `secrets`, and all their `args`.
*/}}
{{- define "kubegraft.running" -}}
{{- $name := include "kubegraft.name" . }}
{{- $owners := list }}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace $name }}
{{- $owners = list . }}
{{- range (lookup "apps/v1" "ReplicaSet" $.Release.Namespace "").items }}
{{- if and .spec.replicas (eq .metadata.name (printf "%s-%s" $name (dig "labels" "pod-template-hash" "" .metadata))) }}
{{- $owners = append $owners . }}
{{- end }}
{{- end }}
{{- end }}
{{- $configMaps := list }}
{{- $secrets := list }}
{{- $args := list }}
{{- range $owners }}
{{- range .spec.template.spec.volumes }}
{{- if eq .name "abac" }}{{ $configMaps = append $configMaps .configMap.name }}{{ end }}
{{- end }}
{{- range (first .spec.template.spec.containers).args }}
{{- $args = append $args . }}
{{- if hasPrefix "--tls-secret=" . }}{{ $secrets = append $secrets (trimPrefix "--tls-secret=" .) }}{{ end }}
{{- end }}
{{- end }}
{{- dict "configMaps" (uniq $configMaps) "secrets" (uniq $secrets) "args" $args | toJson }}
{{- end }}

{{/* The Secret that replicas, new or running, issue their certificate into. Empty if none does. */}}
{{- define "kubegraft.issuedSecret" -}}
{{- $secret := printf "%s-tls" (include "kubegraft.name" .) }}
{{- $running := include "kubegraft.running" . | fromJson }}
{{- $isIssuing := contains "--certificate-lifetime=" (join " " $running.args) }}
{{- if or (include "kubegraft.issuesCertificate" .) (and $isIssuing (has $secret $running.secrets)) }}{{ $secret }}{{ end }}
{{- end }}

{{/* Named for its text, so that a new file never reaches the running Pods. */}}
{{- define "kubegraft.abacConfigMap" -}}
{{ include "kubegraft.name" . }}-abac-{{ sha256sum .Values.authorization.policy | trunc 8 }}
{{- end }}
