# In a Pod that is labelled as Java, each container's heap is three quarters of its memory limit.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: java-heap
spec:
  match:
    kinds: [Pod]
    operations: [CREATE]
    objectSelector:
      matchLabels: {example.com/runtime: java}
  steps:
    - each: containers
      default:
        env:
          - name: JAVA_TOOL_OPTIONS
            value:
              $join: [-Xmx, {$from: item.resources.limits.memory, $times: 0.75, $as: integer}]
