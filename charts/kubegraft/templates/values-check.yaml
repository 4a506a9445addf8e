{{- /* Helm renders files in reverse order of their names, so this speaks before another trips over the gap. */}}
{{- if not (and .Values.controlPlane .Values.ports) }}
{{- fail "the values lack this chart's new defaults: upgrade with --reset-then-reuse-values, not --reuse-values" }}
{{- end }}
