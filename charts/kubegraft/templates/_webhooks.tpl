{{/*
The chart says who is never asked about, and what happens when no replica answers. The server adds `rules` and
`caBundle`, and knows the entries by name. Rendering either field here, even empty, would wipe it on upgrade.

Names reach CEL only as JSON, whose strings and lists are CEL literals too.
*/}}

{{/* Takes root, name, path, failurePolicy and perhaps timeoutSeconds. */}}
{{- define "kubegraft.webhook" -}}
- name: {{ .name }}.kubegraft.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  matchPolicy: Equivalent
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: {{ .timeoutSeconds | default .root.Values.webhook.timeoutSeconds }}
  {{- if eq .path "mutate" }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  clientConfig:
    service:
      name: {{ include "kubegraft.name" .root }}
      namespace: {{ .root.Release.Namespace | quote }}
      path: /{{ .path }}
      port: 443
{{- end }}

{{/* Takes a list of namespaces. */}}
{{- define "kubegraft.skipNamespaces" -}}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ uniq . | toJson }}}
{{- end }}

{{/* CEL for "the user is the control plane, or among these". Takes root, and perhaps users and groups. */}}
{{- define "kubegraft.isControlPlane" -}}
{{- $users := concat (include "kubegraft.controlPlaneUsers" . | fromJsonArray) .root.Values.controlPlane.users (.users | default list) }}
{{- $groups := concat (include "kubegraft.controlPlaneGroups" . | fromJsonArray) .root.Values.controlPlane.groups (.groups | default list) -}}
(request.userInfo.?username.orValue("") in {{ toJson $users }}{{ range include "kubegraft.controlPlanePrefixes" . | fromJsonArray }} || request.userInfo.?username.orValue("").startsWith({{ toJson . }}){{ end }} || request.userInfo.?groups.orValue([]).exists(group, group in {{ toJson $groups }}))
{{- end }}

{{/* Conditions for the cluster-scoped requests that must get through while no replica is up. Takes root and path. */}}
{{- define "kubegraft.neverBlocked" -}}
{{- /* While a policy says who may write Exemptions, an outage must not let everyone. */ -}}
- name: not-a-policy
  expression: >-
    request.resource.group != "kubegraft.io"
    {{- if eq .path "validate" }} || (request.resource.resource == "exemptions"
    && request.operation != "DELETE" && request.?subResource.orValue("") == ""){{ end }}
- name: not-a-token-or-access-review
  expression: '!(request.resource.group in ["authentication.k8s.io", "authorization.k8s.io"])'
# Helm may delete the Service before these two.
- name: not-uninstalling
  expression: >-
    !(request.operation == "DELETE" && request.resource.group == "rbac.authorization.k8s.io"
    && request.resource.resource in ["clusterroles", "clusterrolebindings"]
    && request.?name.orValue("") == {{ include "kubegraft.name" .root | toJson }})
{{- end }}

{{/*
The three entries of /mutate or /validate. Takes root and path. Namespaced objects, which are most of the
traffic, get an entry of their own so that the API server runs no CEL for them.
*/}}
{{- define "kubegraft.policyWebhooks" -}}
{{- $skipNamespaces := include "kubegraft.skipNamespaces" (prepend .root.Values.excludeNamespaces .root.Release.Namespace) }}
{{- $isControlPlane := include "kubegraft.isControlPlane" . -}}
{{ include "kubegraft.webhook" (merge (dict "name" .path "failurePolicy" "Fail") .) }}
  {{- $skipNamespaces | nindent 2 }}
{{ include "kubegraft.webhook" (merge (dict "name" (print "cluster." .path) "failurePolicy" "Fail") .) }}
  {{- $skipNamespaces | nindent 2 }}
  matchConditions:
    {{- include "kubegraft.neverBlocked" . | nindent 4 }}
    - name: not-the-control-plane
      expression: {{ print "!" $isControlPlane | toJson }}
{{ include "kubegraft.webhook" (merge (dict "name" (print "control-plane." .path) "failurePolicy" "Ignore") .) }}
  {{- $skipNamespaces | nindent 2 }}
  matchConditions:
    {{- include "kubegraft.neverBlocked" . | nindent 4 }}
    - name: the-control-plane
      expression: {{ toJson $isControlPlane }}
{{- end }}

{{/* Has a rule only for a moment after each change, while a replica checks that the API server has caught up. */}}
{{- define "kubegraft.probeWebhook" -}}
{{ include "kubegraft.webhook" (dict "root" . "name" "probe" "path" "probe" "failurePolicy" "Fail" "timeoutSeconds" 2) }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
{{- end }}
