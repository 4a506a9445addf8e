# Images come from our own registry, our mirror or Kubernetes' registry.
# The slash after each host matters: without it, registry.example.com.evil.test would pass.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: known-registries
spec:
  match:
    kinds: [Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob]
    where:
      - path: containers[*].image
        operator: NotMatches
        values:
          - registry\.example\.com/.+
          - mirror\.example\.com/.+
          - registry\.k8s\.io/.+
  message: Use an image from registry.example.com, mirror.example.com or registry.k8s.io.
