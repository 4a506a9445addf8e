# Every container asks for CPU and memory, and has a memory limit of 4Gi at most.
# An ephemeral container cannot have resources, so kubectl debug still works.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: requests-and-limits
spec:
  match:
    kinds: [Pod]
  rules:
    - name: requests
      each: containers
      require:
        resources:
          requests: {cpu: {$exists: true}, memory: {$exists: true}}
    - name: limits
      each: containers
      require:
        resources:
          limits: {memory: {$max: 4Gi}}
      message: Ask the platform team if you need more.
