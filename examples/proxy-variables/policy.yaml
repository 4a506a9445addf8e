# Containers learn of the proxy, and a variable that one sets itself stays. One with `envFrom` is left alone:
# its Secret or ConfigMap may name another proxy, and `env` would win over that.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: proxy-variables
spec:
  match:
    kinds: [Pod]
  steps:
    - each: containers
      where: [{path: item.envFrom, operator: DoesNotExist}]
      default:
        env:
          - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
          - {name: NO_PROXY, value: ".svc,.cluster.local"}
