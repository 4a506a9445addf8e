# Pods in labelled namespaces meet the restricted Pod Security Standard, mostly without anyone editing them.
# What a Pod leaves unsaid is filled in. What it asks for, such as root or a host path, it may need in order to
# work, so that is refused and not taken away. An image that runs as root still needs a `runAsUser`.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: restricted-defaults
spec:
  match:
    kinds: [Pod]
    namespaceSelector: {matchLabels: {example.com/pod-security: restricted}}
  steps:
    - default: {spec: {securityContext: {runAsNonRoot: true}}}
    - where: &linux [{path: object.spec.os.name, operator: NotIn, values: [windows]}]
      default: {spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}
    - each: containers
      where: *linux
      default: {securityContext: {allowPrivilegeEscalation: false}}
    - each: containers
      where: *linux
      ensure: {securityContext: {capabilities: {drop: [ALL]}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: restricted
spec:
  match:
    kinds: [Pod]
    namespaceSelector: {matchLabels: {example.com/pod-security: restricted}}
  rules:
    - name: pod-security
      podSecurity: {level: restricted, version: v1.34}
