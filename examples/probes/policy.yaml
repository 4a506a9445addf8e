# A container that keeps running says when it is ready and whether it is alive.
# A sidecar needs them too. A plain init container cannot have them, and a Job's Pod is left alone.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: probes
spec:
  match:
    kinds: [Pod]
    where:
      - {path: object.spec.restartPolicy, operator: In, values: [Always]}
  rules:
    - name: probes
      each: containers
      require:
        readinessProbe: {$exists: true}
        livenessProbe: {$exists: true}
