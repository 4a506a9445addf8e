# No two Ingresses have the same host. Two writes at the same moment can both pass; `scan` finds them.
# It needs this in the chart's rbac.extraRules:
#   - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: unique-hosts
spec:
  match:
    kinds: [Ingress]
  lookups:
    others: {kind: Ingress, namespace: "*"}
  rules:
    - name: unique
      each: object.spec.rules
      at: lookups.others
      forbid: [{spec: {rules: [{host: {$from: item.host}}]}}]
      message: Another Ingress has this host.
