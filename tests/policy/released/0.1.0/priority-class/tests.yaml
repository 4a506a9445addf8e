apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - {apiVersion: v1, kind: Namespace, metadata: {name: payments, labels: {example.com/priority-class: system-cluster-critical}}}
cases:
  - name: the namespace's class is set
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: payments}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: payments}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        priorityClassName: system-cluster-critical
  - name: without the label nothing changes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
