# Outside names resolve without a walk through the search domains, and Services stay out of the environment.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: dns-options
spec:
  match:
    kinds: [Pod]
  steps:
    - default:
        spec:
          dnsConfig:
            options: [{name: ndots, value: "2"}]
    - ensure: # the API server has already set it to true
        spec: {enableServiceLinks: false}
