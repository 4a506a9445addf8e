apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
      annotations: {example.com/domain: shop.example.com}
cases:
  - name: the domain and names under it pass
    object: &ingress
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        rules: [{host: shop.example.com}, {host: api.shop.example.com}]
    expect: unchanged
  - name: a look-alike is refused, and so is a rule for every host
    object:
      <<: *ingress
      spec:
        rules: [{host: workshop.example.com}, {host: shop-example.com}, {}]
    expect: refused
    message: "spec.rules[0], spec.rules[1], spec.rules[2]: host must match"
  - name: a Namespace without a domain serves nothing
    object:
      <<: *ingress
      metadata: {name: web, namespace: default}
    expect: refused
