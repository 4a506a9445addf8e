{{- $files := dict }}
{{- range (include "kubegraft.running" . | fromJson).configMaps }}
{{- with lookup "v1" "ConfigMap" $.Release.Namespace . }}
{{- $_ := set $files .metadata.name .data }}
{{- end }}
{{- end }}
{{- with .Values.authorization }}
{{- if and (eq .mode "ABAC") (not .policy) }}
{{- fail "authorization.mode=ABAC needs authorization.policy: add --set-file authorization.policy=FILE" }}
{{- else if and (ne .mode "ABAC") .policy }}
{{- fail "authorization.policy is read only with authorization.mode=ABAC: set the mode, or empty the policy" }}
{{- else if .policy }}
{{- $_ := set $files (include "kubegraft.abacConfigMap" $) (dict "abac.jsonl" .policy) }}
{{- end }}
{{- end }}
{{- range $name, $data := $files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "kubegraft.labels" $ | nindent 4 }}
data: {{ toJson $data }}
{{- end }}
