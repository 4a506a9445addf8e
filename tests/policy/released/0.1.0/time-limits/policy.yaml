# Finished Jobs are deleted after a day.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: time-limits
spec:
  match:
    kinds: [Job]
  steps:
    - default:
        spec: {ttlSecondsAfterFinished: 86400}
---
# No Pod holds up a node's drain for more than two minutes.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: grace-period
spec:
  match:
    kinds: [Pod]
    where: [{path: object.spec.terminationGracePeriodSeconds, operator: Gt, values: [120]}]
  steps:
    - ensure:
        spec: {terminationGracePeriodSeconds: 120}
