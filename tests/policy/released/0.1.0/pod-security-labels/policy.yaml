# Only the security team sets, changes or removes a namespace's Pod Security labels.
# A level that a PatchPolicy gives to new namespaces is not their creator's doing, and passes.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: pod-security-labels
spec:
  match:
    kinds: [Namespace]
  fields:
    - object.metadata.labels['pod-security.kubernetes.io/enforce']
    - object.metadata.labels['pod-security.kubernetes.io/enforce-version']
    - object.metadata.labels['pod-security.kubernetes.io/audit']
    - object.metadata.labels['pod-security.kubernetes.io/audit-version']
    - object.metadata.labels['pod-security.kubernetes.io/warn']
    - object.metadata.labels['pod-security.kubernetes.io/warn-version']
  allow:
    groups: [security]
  message: Ask the security team.
