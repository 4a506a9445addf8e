apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the label is overwritten, and others stay
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop, labels: {app: web, example.com/cost-centre: mine}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop, labels: {app: web, example.com/cost-centre: platform}, annotations: {example.com/support: "https://help.example.com"}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
  - name: a team's own annotation stays
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop, labels: {example.com/cost-centre: platform}, annotations: {example.com/support: us}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
