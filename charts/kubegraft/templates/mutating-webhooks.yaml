apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "kubegraft.name" . }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
webhooks:
  {{- include "kubegraft.policyWebhooks" (dict "root" . "path" "mutate") | nindent 2 }}
  {{- include "kubegraft.probeWebhook" . | nindent 2 }}
