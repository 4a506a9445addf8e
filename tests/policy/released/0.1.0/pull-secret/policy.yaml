# Pods that use the private registry get its pull secret, beside any of their own.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: pull-secret
spec:
  match:
    kinds: [Pod]
    where:
      - {path: "containers[*].image", operator: Matches, values: ['registry\.example\.com/.*']}
  steps:
    - ensure:
        spec:
          imagePullSecrets: [{name: private-registry}]
