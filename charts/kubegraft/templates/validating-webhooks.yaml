{{- $users := append (.Values.authorization.exemptUsers | default list) (printf "system:serviceaccount:%s:%s" .Release.Namespace (include "kubegraft.name" .)) }}
{{- $groups := concat (include "kubegraft.adminGroups" . | fromJsonArray) (.Values.authorization.exemptGroups | default list) }}
{{- $notExempt := print "!" (include "kubegraft.isControlPlane" (dict "root" . "users" $users "groups" $groups)) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "kubegraft.name" . }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
  annotations:
    # Or AKS takes over namespaceSelector, and Helm 4 can no longer upgrade it.
    admissions.enforcer/disabled: "true"
webhooks:
  {{- include "kubegraft.policyWebhooks" (dict "root" . "path" "validate") | nindent 2 }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "policies.validate" "path" "validate" "failurePolicy" "Ignore") | nindent 2 }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "authorize" "path" "authorize" "failurePolicy" "Fail") | nindent 2 }}
    {{- include "kubegraft.skipNamespaces" (list .Release.Namespace) | nindent 4 }}
    matchConditions:
      {{- include "kubegraft.neverBlocked" (dict "root" . "path" "authorize") | nindent 6 }}
      - name: not-exempt
        expression: {{ toJson $notExempt }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "policies.authorize" "path" "authorize" "failurePolicy" "Ignore") | nindent 2 }}
    matchConditions:
      - name: not-exempt
        expression: {{ toJson $notExempt }}
  {{- include "kubegraft.probeWebhook" . | nindent 2 }}
