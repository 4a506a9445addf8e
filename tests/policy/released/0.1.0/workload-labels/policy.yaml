# Every workload carries the labels and annotations that billing and support look for.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: workload-labels
spec:
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
  steps:
    - ensure:
        metadata:
          labels: {example.com/cost-centre: platform}
    - default: # a team may name its own
        metadata:
          annotations: {example.com/support: "https://help.example.com"}
