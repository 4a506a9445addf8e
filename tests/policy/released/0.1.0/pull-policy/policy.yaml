# Tags that move are pulled on every start.
# This needs `ensure`: the API server has filled in imagePullPolicy before any policy runs.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: pull-policy
spec:
  match:
    kinds: [Pod]
  steps:
    - each: containers
      where:
        - {path: item.image, operator: Matches, values: ["[^@]*:(latest|main|dev)"]}
      ensure: {imagePullPolicy: Always}
