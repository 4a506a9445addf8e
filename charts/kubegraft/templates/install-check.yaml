{{- $enforces := or .Values.policies (ne .Values.authorization.mode "AlwaysAllow") (not .Values.allowPrivileged) .Values.portalNet }}
{{- if and .Values.installCheck.enabled $enforces (or .Values.replicaCount .Values.autoscaling.enabled) -}}
# A replica is ready before the API server can reach it, and so before any rule is registered.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "kubegraft.name" . }}-check
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      {{- include "kubegraft.checkPod" . | nindent 6 }}
{{- end }}
