# Every container has a memory limit. One container of one Deployment has until February to get its own.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: memory-limits
spec:
  match:
    kinds: [Pod]
  rules:
    - name: limits
      each: containers
      require: {resources: {limits: {memory: {$max: 2Gi}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: Exemption
metadata:
  name: legacy-billing
spec:
  policies: [{kind: ValidationPolicy, name: memory-limits, rules: [limits]}]
  match: {namespaces: [shop], workloads: [Deployment/billing]}
  containers: [legacy]
  expires: "2027-02-01T00:00:00Z"
  reason: SEC-12, until the JVM's heap is sized
