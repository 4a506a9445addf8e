# Images come from our own registry, our mirror or Kubernetes' registry.
# The slash after each host matters: without it, registry.example.com.evil.test would pass.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: known-registries
spec:
  match:
    kinds: [Pod]
  rules:
    - name: containers
      each: containers
      require:
        image: &known
          $matches:
            - registry\.example\.com/.+
            - mirror\.example\.com/.+
            - registry\.k8s\.io/.+
      message: &message Use an image from registry.example.com, mirror.example.com or registry.k8s.io.
    - name: image-volumes
      each: object.spec.volumes
      require:
        image: {reference: {$optional: *known}}
      message: *message
