# A Deployment with several replicas needs a PodDisruptionBudget that selects its Pods. Apply the budget first.
# It needs this in the chart's rbac.extraRules:
#   - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: disruption-budget
spec:
  match:
    kinds: [Deployment]
  lookups:
    budgets: {kind: PodDisruptionBudget, selects: object.spec.template.metadata.labels}
  rules:
    - name: has-a-budget
      where: [{path: object.spec.replicas, operator: Gt, values: [1]}]
      at: lookups.budgets
      require: {$count: {$min: 1}}
      message: A Deployment with several replicas needs a PodDisruptionBudget.
