# Every container finds the company's certificates, from a ConfigMap in its own namespace.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: ca-bundle
spec:
  match:
    kinds: [Pod]
  steps:
    - ensure:
        spec:
          volumes: [{name: ca-bundle, configMap: {name: ca-bundle}}]
    - each: containers
      ensure:
        volumeMounts: [{name: ca-bundle, mountPath: /etc/ssl/company, readOnly: true}]
