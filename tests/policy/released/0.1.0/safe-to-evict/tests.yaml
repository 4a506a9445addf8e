apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a Pod with an emptyDir is marked
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        volumes: [{name: tmp, emptyDir: {}}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        volumes: [{name: tmp, emptyDir: {}}]
  - name: its own choice stays
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        volumes: [{name: tmp, emptyDir: {}}]
    expect: unchanged
  - name: other Pods are not marked
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
