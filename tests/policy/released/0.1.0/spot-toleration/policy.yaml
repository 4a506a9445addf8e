# Pods may run on spot nodes. Their other tolerations stay, which `kubectl patch` would wipe.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: spot-toleration
spec:
  match:
    kinds: [Pod]
  steps:
    - ensure:
        spec:
          tolerations: [{key: example.com/spot, operator: Exists, effect: NoSchedule}]
