# Every image names a version or a digest. An image with no tag means :latest too.
# Pods are what counts; the workloads are listed so that kubectl apply fails, and not the rollout.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: no-latest-images
spec:
  match:
    kinds: [Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob]
    where:
      - path: containers[*].image
        operator: Matches
        values:
          - "[^@]*:latest"
          - "([^@]*/)?[^/:@]+" # no tag; the colon of a registry's port is not one
  message: Name a version or a digest, not :latest.
