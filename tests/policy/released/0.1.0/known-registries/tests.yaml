apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: our own registry passes
    object: &ours
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: &spec
        containers: [{name: web, image: "registry.example.com/web:1.4"}]
    expect: unchanged
  - name: a host that only starts like ours is refused
    object:
      <<: *ours
      spec:
        containers: [{name: web, image: "registry.example.com.evil.test/web:1.4"}]
    expect: refused
  - name: kubectl debug brings in no other image
    subresource: ephemeralcontainers
    oldObject: *ours
    object:
      <<: *ours
      spec:
        <<: *spec
        ephemeralContainers: [{name: debug, image: "busybox:1.37"}]
    expect: refused
    message: object.spec.ephemeralContainers[0].image
