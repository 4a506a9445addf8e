# Every container learns of the proxy. A variable that it sets itself stays, even if it comes from a Secret.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: proxy-variables
spec:
  match:
    kinds: [Pod]
  steps:
    - each: containers
      default:
        env:
          - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
          - {name: NO_PROXY, value: ".svc,.cluster.local"}
