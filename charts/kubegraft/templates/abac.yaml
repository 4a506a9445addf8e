{{- with .Values.authorization }}
{{- if and (eq .mode "ABAC") (not .policy) }}
{{- fail "authorization.mode=ABAC needs authorization.policy: add --set-file authorization.policy=FILE" }}
{{- else if and (ne .mode "ABAC") .policy }}
{{- fail "authorization.policy is read only with authorization.mode=ABAC: set the mode, or empty the policy" }}
{{- else if .policy -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kubegraft.name" $ }}-abac
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "kubegraft.labels" $ | nindent 4 }}
{{ dict "data" (dict "abac.jsonl" .policy) | toYaml }}
{{- end }}
{{- end }}
