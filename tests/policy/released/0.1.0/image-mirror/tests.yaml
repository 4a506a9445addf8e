apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: short names count as docker.io
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        initContainers: [{name: setup, image: "quay.io/acme/setup:2"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "mirror.example.com/hub/library/nginx:1.27"}]
        initContainers: [{name: setup, image: "mirror.example.com/quay/acme/setup:2"}]
  - name: other registries are left alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "registry.example.com/web:1"}]
    expect: unchanged
