# Pods in the batch namespaces run on the batch pool, whatever else they ask of a node.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: node-pool
spec:
  match:
    kinds: [Pod]
    namespaces: [batch-*]
  exclude: # a DaemonSet's Pod is tied to its node
    - where: [{path: "object.metadata.ownerReferences[*].kind", operator: In, values: [DaemonSet]}]
  steps:
    - ensure:
        spec:
          nodeSelector: {example.com/pool: batch}
