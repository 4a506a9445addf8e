# Pods that opt in get a log shipper, and an init container that runs before their own.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: sidecar
spec:
  match:
    kinds: [Pod]
    operations: [CREATE] # Tekton stops a sidecar by an update of its image, which must stand
    objectSelector:
      matchLabels: {example.com/logs: "true"}
  steps:
    - ensure:
        spec:
          containers: [{name: log-shipper, image: "fluent/fluent-bit:4.0"}]
    - json: # `ensure` would put it last
        - op: add
          path: /spec/initContainers/0
          value: {name: log-setup, image: "busybox:1.37"}
