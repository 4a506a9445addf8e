# A role names what it grants, since * also grants whatever is installed later.
# Kubernetes keeps its own roles, such as cluster-admin, up to date, and fills in the aggregated ones.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: no-wildcard-rbac
spec:
  match:
    kinds: [Role, ClusterRole]
  exclude:
    - users:
        - system:apiserver
        - system:serviceaccount:kube-system:clusterrole-aggregation-controller
  rules:
    - name: no-wildcards
      each: object.rules
      forbid:
        $anyOf:
          - apiGroups: ["*"]
          - resources: [{$matches: '\*(/.*)?'}]
          - verbs: ["*"]
      message: List what you need.
