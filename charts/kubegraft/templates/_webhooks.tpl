{{/*
The chart says who is never asked about, and what happens when no replica answers. The server adds `rules` and
`caBundle`, and knows the entries by name. Rendering either field here, even empty, would wipe it on upgrade.

Names reach CEL only as JSON, whose strings and lists are CEL literals too.
*/}}

{{/*
What follows the stage in a webhook's path: a key, which the replicas replace from time to time. Takes root and
the configuration's kind. Helm deletes a field that one revision has and the next lacks, and 0.1.0 had the path, so it
is rendered as it stands. `helm template` cannot know it, and gives "unknown" to leave it to the replicas.
*/}}
{{- define "kubegraft.pathKey" -}}
{{- $name := include "kubegraft.name" .root }}
{{- if not .root.Values.webhook.pathKeys }}
{{- else if not (lookup "v1" "Namespace" "" "kube-system") }}unknown
{{- else }}
{{- $entries := (lookup "admissionregistration.k8s.io/v1" .kind "" $name).webhooks | default (list dict) }}
{{- $path := dig "clientConfig" "service" "path" "" (first $entries) }}
{{- $running := lookup "apps/v1" "Deployment" .root.Release.Namespace $name }}
{{- if $path }}{{ regexReplaceAll "^/[a-z]+" $path "" }}
{{- /* Replicas of 0.1.0, whose Deployment has no such annotation, know no keys. */}}
{{- else if or (not $running) (dig "metadata" "annotations" "kubegraft.io/settings" "" $running) }}/{{ randAlphaNum 32 | sha256sum | trunc 32 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kubegraft.webhookMetadata" -}}
name: {{ include "kubegraft.name" . }}
labels:
  {{- include "kubegraft.labels" . | nindent 2 }}
annotations:
  # Or AKS takes over namespaceSelector, and Helm 4 can no longer upgrade it.
  admissions.enforcer/disabled: "true"
  kubegraft.io/path-keys: {{ .Values.webhook.pathKeys | quote }}
{{- end }}

{{/* Takes root, name, path, key, failurePolicy and perhaps timeoutSeconds. */}}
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
      {{- if ne .key "unknown" }}
      path: /{{ .path }}{{ .key }}
      {{- end }}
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
The three entries of /mutate or /validate. Takes root, path and key. Namespaced objects, which are most of the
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
{{ include "kubegraft.webhook" (dict "root" . "name" "probe" "path" "probe" "key" "" "failurePolicy" "Fail" "timeoutSeconds" 2) }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
{{- end }}
