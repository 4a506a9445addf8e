apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web, namespace: shop}
    spec:
      rules: [{host: shop.example.com}]
cases:
  - name: a new host passes
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: blog}
      spec:
        rules: [{host: blog.example.com}]
    expect: unchanged
  - name: a host that another Ingress has is refused
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: blog}
      spec:
        rules: [{host: blog.example.com}, {host: shop.example.com}]
    expect: refused
    message: Another Ingress has this host.
  - name: an Ingress does not collide with itself
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        rules: [{host: shop.example.com}]
    expect: unchanged
