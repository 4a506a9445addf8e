# New namespaces join the mesh and get a Pod Security level, unless they say otherwise.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: enrol-namespaces
spec:
  match:
    kinds: [Namespace]
    operations: [CREATE]
  exclude:
    - names: [kube-*]
  steps:
    - default:
        metadata:
          labels:
            istio-injection: enabled
            pod-security.kubernetes.io/warn: baseline
