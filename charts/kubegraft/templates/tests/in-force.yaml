apiVersion: v1
kind: Pod
metadata:
  name: {{ include "kubegraft.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- include "kubegraft.checkPod" . | nindent 2 }}
