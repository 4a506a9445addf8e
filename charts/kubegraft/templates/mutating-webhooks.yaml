{{- $key := include "kubegraft.pathKey" (dict "root" . "kind" "MutatingWebhookConfiguration") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "kubegraft.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- include "kubegraft.policyWebhooks" (dict "root" . "path" "mutate" "key" $key) | nindent 2 }}
  {{- include "kubegraft.probeWebhook" . | nindent 2 }}
