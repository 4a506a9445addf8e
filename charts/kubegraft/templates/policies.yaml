{{- range .Values.policies }}
{{- $policy := deepCopy . }}
{{- /* Helm 3 drops a null when it upgrades a policy. With this record of it, the server refuses the loss. */}}
{{- if contains "\":null" (toJson .spec) }}
{{- $written := dict "kubectl.kubernetes.io/last-applied-configuration" (toJson .) }}
{{- $_ := set $policy.metadata "annotations" (merge $written (.metadata.annotations | default dict)) }}
{{- end }}
---
{{ toYaml $policy }}
{{- end }}
