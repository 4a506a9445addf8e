apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the toleration is added
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        tolerations:
          - {key: gpu, operator: Exists}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        tolerations:
          - {key: gpu, operator: Exists}
          - {key: example.com/spot, operator: Exists, effect: NoSchedule}
  - name: but only once
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        tolerations:
          - {key: example.com/spot, operator: Exists, effect: NoSchedule}
    expect: unchanged
