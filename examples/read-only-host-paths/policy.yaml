# A Pod may read from its node's disk, but never write to it.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: read-only-host-paths
spec:
  match:
    kinds: [Pod]
  rules:
    - name: read-only
      each: object.spec.volumes
      where:
        - {path: item.hostPath, operator: Exists}
      at: containers
      forbid:
        - volumeMounts: [{name: {$from: item.name}, readOnly: false}]
      message: "Mount it with readOnly: true."
