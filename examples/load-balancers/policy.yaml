# Only the namespaces on the list may have a Service that costs money and faces the world.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: load-balancers
spec:
  match:
    kinds: [Service]
  exclude:
    - namespaces: [ingress, edge-*]
  rules:
    - name: no-load-balancer
      forbid:
        spec: {type: LoadBalancer}
      message: Use an Ingress, or ask the platform team to add your namespace to the list.
