# Pods lose their hostPath volumes, and containers lose the mounts of those.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: strip-host-paths
spec:
  match:
    kinds: [Pod]
  steps:
    - each: object.spec.volumes
      where: [{path: item.hostPath, operator: Exists}]
      remove: true
