apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "kubegraft.name" . }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
  annotations:
    # Or AKS takes over namespaceSelector, and Helm 4 can no longer upgrade it.
    admissions.enforcer/disabled: "true"
webhooks:
  {{- include "kubegraft.policyWebhooks" (dict "root" . "path" "mutate") | nindent 2 }}
  {{- include "kubegraft.probeWebhook" . | nindent 2 }}
