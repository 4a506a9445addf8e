apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the pool is added to the selector
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: batch-nightly}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        nodeSelector: {kubernetes.io/arch: arm64}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: batch-nightly}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        nodeSelector: {kubernetes.io/arch: arm64, example.com/pool: batch}
  - name: other namespaces are left alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
