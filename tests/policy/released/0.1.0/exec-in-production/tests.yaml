apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - &production {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}
cases:
  - name: a developer gets no shell in production
    subresource: exec
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: &spec
        containers: [{name: web, image: "registry.example.com/web:1.4"}]
    expect: refused
    by: exec-in-production
  - name: nor a debug container
    subresource: ephemeralcontainers
    oldObject: *pod
    object:
      <<: *pod
      spec:
        <<: *spec
        ephemeralContainers: [{name: debug, image: "registry.example.com/tools:2"}]
    expect: refused
    by: exec-in-production
  - name: on-call gets a shell
    groups: [on-call]
    subresource: exec
    object: *pod
    expect: unchanged
  - name: elsewhere, anyone does
    subresource: exec
    object:
      <<: *pod
      metadata: {name: web, namespace: staging}
    expect: unchanged
  - name: the namespace keeps its label
    oldObject: *production
    object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    expect: refused
    by: production-stays-production
