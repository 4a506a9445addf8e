apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: both labels pass
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata:
        name: web
        namespace: shop
        labels: {app.kubernetes.io/name: web, example.com/team: search}
      spec: &spec
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
  - name: a team that does not exist is refused
    object:
      <<: *pod
      metadata:
        name: web
        namespace: shop
        labels: {app.kubernetes.io/name: web, example.com/team: serach}
    expect: refused
    message: must be one of payments, search, platform
  - name: a Deployment is told where the labels go
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {example.com/team: search}}
        template:
          metadata: {labels: {example.com/team: search}}
          spec: *spec
    expect: refused
    message: spec.template.metadata.labels['app.kubernetes.io/name'] must be set
