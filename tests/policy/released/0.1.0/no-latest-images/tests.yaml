apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the latest tag is refused
    object: &latest
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:latest"}]
    expect: refused
  - name: so is no tag, in an init container too
    object:
      <<: *latest
      spec:
        initContainers: [{name: setup, image: "registry.example.com:5000/setup"}]
        containers: [{name: web, image: "nginx:1.27"}]
    expect: refused
    message: object.spec.initContainers[0].image
  - name: a version or a digest passes
    object:
      <<: *latest
      spec:
        containers:
          - {name: web, image: "registry.example.com:5000/web:1.4"}
          - {name: cache, image: "redis:latest@sha256:abababababababababababababababababababababababababababababababab"}
    expect: unchanged
  - name: a Pod that is older than the policy can still be edited
    oldObject: *latest
    object:
      <<: *latest
      metadata: {name: web, namespace: shop, labels: {tier: front}}
    expect: unchanged
