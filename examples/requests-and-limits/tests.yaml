apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a limit counts as a request too, since Kubernetes copies it
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: &spec
        containers:
          - {name: web, image: "nginx:1.27", resources: {requests: {cpu: 100m}, limits: {memory: 4096Mi}}}
    expect: unchanged
  - name: every container without a fitting limit is named
    object:
      <<: *pod
      spec:
        containers:
          - {name: web, image: "nginx:1.27"}
          - {name: cache, image: "redis:7", resources: {limits: {cpu: 1, memory: 8Gi}}}
    expect: refused
    message: "containers web, cache: resources.limits.memory must be set, and at most 4Gi"
  - name: kubectl debug passes
    subresource: ephemeralcontainers
    oldObject: *pod
    object:
      <<: *pod
      spec:
        <<: *spec
        ephemeralContainers: [{name: debug, image: "busybox:1.37"}]
    expect: unchanged
