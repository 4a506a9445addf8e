apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a new Deployment chooses its replicas
    object: &two
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec: &spec
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "registry.example.com/web:1.4"}]
    expect: unchanged
  - name: a developer may not edit them
    oldObject: *two
    object: &none
      <<: *two
      spec: {<<: *spec, replicas: 0}
    expect: refused
    message: may not change object.spec.replicas
  - name: nor scale
    subresource: scale
    oldObject: *two
    object: *none
    expect: refused
  - name: the autoscaler scales
    user: system:serviceaccount:kube-system:horizontal-pod-autoscaler
    subresource: scale
    oldObject: *two
    object: *none
    expect: unchanged
  - name: other edits pass
    oldObject: *two
    object:
      <<: *two
      spec: {<<: *spec, minReadySeconds: 5}
    expect: unchanged
