apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the sidecar goes last, and the init container first
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {example.com/logs: "true"}}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        initContainers: [{name: migrate, image: "acme/migrate:1"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {example.com/logs: "true"}}
      spec:
        containers:
          - {name: web, image: "nginx:1.27"}
          - {name: log-shipper, image: "fluent/fluent-bit:4.0"}
        initContainers:
          - {name: log-setup, image: "busybox:1.37"}
          - {name: migrate, image: "acme/migrate:1"}
  - name: other Pods get neither
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
  - name: a sidecar that is stopped by another image stays stopped
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: task, namespace: shop, labels: {example.com/logs: "true"}}
      spec:
        containers: [{name: step, image: "acme/build:1"}, {name: log-shipper, image: "fluent/fluent-bit:4.0"}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: task, namespace: shop, labels: {example.com/logs: "true"}}
      spec:
        containers: [{name: step, image: "acme/build:1"}, {name: log-shipper, image: "tekton/nop:1"}]
    expect: unchanged
