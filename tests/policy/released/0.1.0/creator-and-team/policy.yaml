# Workloads say who created them, and which team's namespace they are in.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: creator-and-team
spec:
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
  steps:
    - ensure:
        metadata:
          labels:
            team: {$from: namespace.metadata.labels.team, $else: unowned}
    - where: [{path: request.operation, operator: In, values: [CREATE]}]
      ensure:
        metadata:
          annotations:
            example.com/creator: {$from: request.userInfo.username}
    - ensure: # later edits cannot change it; on CREATE there is no oldObject, so this is skipped
        metadata:
          annotations:
            example.com/creator:
              $from: oldObject.metadata.annotations['example.com/creator']
