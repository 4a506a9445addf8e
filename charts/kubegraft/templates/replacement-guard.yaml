{{- /*
`helm upgrade --force` puts the rendered webhook configurations, which have no rules, in place of the live ones. No webhook is
asked about that, but an admission policy is.
*/}}
{{- $name := include "kubegraft.name" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        resourceNames: [{{ $name }}]
        operations: [UPDATE]
  validations:
    - expression: >-
        !oldObject.webhooks.exists(entry, has(entry.rules))
        || object.webhooks.exists(entry, has(entry.rules) || has(entry.clientConfig.caBundle))
      message: >-
        this would wipe kubegraft's webhook rules, and let writes pass unjudged: upgrade without --force or --force-replace.
        To turn kubegraft off, delete the configuration
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "kubegraft.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
