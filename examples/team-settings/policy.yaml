# Each namespace's Pods get the cost centre and the tolerations that the platform team keeps in two ConfigMaps.
# Those are in kubegraft's own namespace, so the chart's permissions are enough.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: team-settings
spec:
  match:
    kinds: [Pod]
    operations: [CREATE]
  lookups:
    centres: {kind: ConfigMap, namespace: kubegraft, name: cost-centres}
    tolerations: {kind: ConfigMap, namespace: kubegraft, name: tolerations}
  steps:
    - ensure:
        metadata:
          labels:
            example.com/cost-centre: {$from: "lookups.centres.data[request.namespace]"}
    - ensure:
        spec:
          tolerations: {$from: "lookups.tolerations.data[request.namespace]", $as: json}
