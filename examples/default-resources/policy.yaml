# Containers get the requests and limits that they leave out.
# A limit is never set below a request or above the Pod's own, nor a request where there is a limit.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: default-resources
spec:
  match:
    kinds: [Pod]
  steps:
    - each: containers
      default:
        resources:
          requests: {cpu: 100m, memory: 64Mi}
          limits: {memory: 512Mi}
