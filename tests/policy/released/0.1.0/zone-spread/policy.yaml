# A workload's replicas spread over zones, counted by its own `app` label.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: zone-spread
spec:
  match:
    kinds: [Deployment, StatefulSet]
  steps:
    - where: [{path: object.spec.template.spec.topologySpreadConstraints, operator: DoesNotExist}]
      ensure:
        spec:
          template:
            spec:
              topologySpreadConstraints:
                - topologyKey: topology.kubernetes.io/zone
                  whenUnsatisfiable: ScheduleAnyway
                  maxSkew: 1
                  labelSelector:
                    matchLabels: # with no such label, the step is skipped
                      app: {$from: object.spec.template.metadata.labels.app}
