apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
      labels: {example.com/domain: shop.example.com}
cases:
  - name: the domain and hosts under it pass
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        rules: [{host: shop.example.com}, {host: api.shop.example.com}]
    expect: unchanged
  - name: a host that only ends alike is refused
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        rules: [{host: myshop.example.com}]
    expect: refused
  - name: a dot in the domain is no wildcard
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        rules: [{host: shop-example.com}]
    expect: refused
