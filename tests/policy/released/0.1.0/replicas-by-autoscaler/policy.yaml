# A workload starts with any number of replicas. After that, only the autoscaler changes it.
# Leave replicas out of your manifests, and add an objectSelector if only some workloads are autoscaled.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: replicas-by-autoscaler
spec:
  match:
    kinds: [Deployment, StatefulSet]
    operations: [UPDATE]
  fields: [object.spec.replicas]
  allow:
    users:
      - system:serviceaccount:kube-system:horizontal-pod-autoscaler
      - system:kube-controller-manager # the autoscaler, where controllers have no accounts of their own
  message: The autoscaler sets the replicas. Edit the HorizontalPodAutoscaler.
