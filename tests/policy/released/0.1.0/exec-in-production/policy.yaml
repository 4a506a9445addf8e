# In namespaces labelled env=prod, only whoever is on call gets a shell.
# kubectl exec and cp use exec; kubectl debug adds an ephemeral container, and attaches to it.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: exec-in-production
spec:
  match:
    kinds: [Pod]
    subresources: [exec, attach, ephemeralcontainers]
    namespaceSelector:
      matchLabels: {env: prod}
  allow:
    groups: [on-call]
  message: Only on-call may open a shell in production.
---
# Otherwise, whoever may edit the namespace could take the label off first.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: production-stays-production
spec:
  match:
    kinds: [Namespace]
    operations: [UPDATE]
    where:
      - {path: oldObject.metadata.labels.env, operator: In, values: [prod]}
  fields: [object.metadata.labels.env]
  allow:
    groups: [on-call]
  message: Only on-call may take a namespace out of production.
