{{- $key := include "kubegraft.pathKey" (dict "root" . "kind" "ValidatingWebhookConfiguration") }}
{{- $users := append (.Values.authorization.exemptUsers | default list) (printf "system:serviceaccount:%s:%s" .Release.Namespace (include "kubegraft.name" .)) }}
{{- $groups := concat (include "kubegraft.adminGroups" . | fromJsonArray) (.Values.authorization.exemptGroups | default list) }}
{{- $notExempt := print "!" (include "kubegraft.isControlPlane" (dict "root" . "users" $users "groups" $groups)) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "kubegraft.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- include "kubegraft.policyWebhooks" (dict "root" . "path" "validate" "key" $key) | nindent 2 }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "policies.validate" "path" "validate" "key" $key "failurePolicy" "Ignore") | nindent 2 }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "authorize" "path" "authorize" "key" $key "failurePolicy" "Fail") | nindent 2 }}
    {{- include "kubegraft.skipNamespaces" (list .Release.Namespace) | nindent 4 }}
    matchConditions:
      {{- include "kubegraft.neverBlocked" (dict "root" . "path" "authorize") | nindent 6 }}
      - name: not-exempt
        expression: {{ toJson $notExempt }}
  {{- include "kubegraft.webhook" (dict "root" . "name" "policies.authorize" "path" "authorize" "key" $key "failurePolicy" "Ignore") | nindent 2 }}
    matchConditions:
      - name: not-exempt
        expression: {{ toJson $notExempt }}
  {{- include "kubegraft.probeWebhook" . | nindent 2 }}
