# A Pod that names a port in an annotation gets a metrics exporter that listens there.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: sidecar-port
spec:
  match:
    kinds: [Pod]
    operations: [CREATE]
  steps:
    - ensure:
        spec:
          containers:
            - name: exporter
              image: registry.example.com/exporter:2.1
              args:
                - $join: ["--listen=:", {$from: &port "object.metadata.annotations['example.com/metrics-port']"}]
              ports:
                - {name: metrics, containerPort: {$from: *port, $as: integer}}
