apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: an ordinary Service passes
    object: &service
      apiVersion: v1
      kind: Service
      metadata: {name: web, namespace: shop}
      spec: {ports: [{port: 80}]}
    expect: unchanged
  - name: a LoadBalancer is refused
    object: &balancer
      <<: *service
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect: refused
    message: spec.type must not be LoadBalancer
  - name: unless its namespace is on the list
    object:
      <<: *balancer
      metadata: {name: web, namespace: edge-eu}
    expect: unchanged
