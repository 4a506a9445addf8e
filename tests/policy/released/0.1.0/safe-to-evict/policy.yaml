# The cluster autoscaler may move Pods that have scratch volumes, unless they forbid it.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: safe-to-evict
spec:
  match:
    kinds: [Pod]
    where:
      - {path: "object.spec.volumes[*].emptyDir", operator: Exists}
  steps:
    - default:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}
