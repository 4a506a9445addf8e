{{- range .Values.policies }}
---
{{ toYaml . }}
{{- end }}
