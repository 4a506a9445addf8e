{{- /*
Tries the new image and settings in one Pod before an upgrade changes anything. A rollback runs no such check, nor
does an upgrade with the running settings, which is the way back after the webhook configurations were deleted.
*/}}
{{- $name := printf "%s-upgrade-check" (include "kubegraft.name" .) }}
{{- $new := include (print .Template.BasePath "/deployment.yaml") . | fromYaml }}
{{- $old := lookup "apps/v1" "Deployment" .Release.Namespace (include "kubegraft.name" .) }}
{{- $digest := "kubegraft.io/settings" }}
{{- if and .Values.installCheck.enabled $old $new.spec (ne (dig "metadata" "annotations" $digest "" $old) (dig "metadata" "annotations" $digest "" $new)) }}
{{- $pod := omit $new.spec.template.spec "hostNetwork" "dnsPolicy" "topologySpreadConstraints" }}
{{- $container := omit (first $pod.containers) "ports" "readinessProbe" "livenessProbe" }}
{{- $args := append $container.args "--dry-run" }}
{{- range $pod.volumes }}
{{- if eq .name "abac" }}
{{- $_ := set .configMap "name" $name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data: {{ dict "abac.jsonl" $.Values.authorization.policy | toJson }}
{{- end }}
{{- end }}
{{- $secret := .Values.tls.existingSecret }}
{{- if and $secret (not (has (print "--tls-secret=" $secret) (first $old.spec.template.spec.containers).args)) }}
{{- $args = append $args "--tls-secret-dir=/etc/kubegraft-tls" }}
{{- $_ := set $container "volumeMounts" (append $container.volumeMounts (dict "name" "tls" "mountPath" "/etc/kubegraft-tls")) }}
{{- $_ := set $pod "volumes" (append $pod.volumes (dict "name" "tls" "secret" (dict "secretName" $secret "optional" true))) }}
{{- end }}
{{- $_ := set $pod "containers" (list (set $container "args" $args)) }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- /* With this label, the Service and the disruption budget would take it for a replica. */}}
  labels: {{ omit $new.spec.template.metadata.labels "app.kubernetes.io/component" | toJson }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
    {{- with .Values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec: {{ set $pod "restartPolicy" "Never" | toJson }}
{{- end }}
