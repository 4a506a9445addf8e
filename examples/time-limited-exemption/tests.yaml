apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
now: "2027-01-31T23:59:59Z" # so the result does not depend on the day that the test runs
cases:
  - name: the legacy container is exempt
    object: &billing
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: billing, namespace: shop}
      spec: &spec
        selector: {matchLabels: {app: billing}}
        template:
          metadata: {labels: {app: billing}}
          spec: &pod
            containers: [{name: legacy, image: "billing:3"}]
    expect: unchanged
    exempt: [legacy-billing]
  - name: a second later, it is refused
    now: "2027-02-01T00:00:00Z"
    object: *billing
    expect: refused
    exempt: []
  - name: its other containers are not exempt
    object:
      <<: *billing
      spec:
        <<: *spec
        template:
          metadata: {labels: {app: billing}}
          spec:
            containers: [{name: legacy, image: "billing:3"}, {name: cache, image: "cache:7"}]
    expect: refused
    message: "container cache: resources.limits.memory must be set"
  - name: a Pod that only claims to be billing's is refused
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: billing-6d4b9c-x
        namespace: shop
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: billing-6d4b9c, uid: "1", controller: true}]
      spec: *pod
    expect: refused
