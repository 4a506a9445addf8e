apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - {apiVersion: v1, kind: Namespace, metadata: {name: checkout, labels: {team: payments}}}
cases:
  - name: the creator and the team are copied
    user: ann
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: checkout}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: checkout, labels: {team: payments}, annotations: {example.com/creator: ann}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
  - name: a namespace with no team gives the fallback
    user: ann
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop, labels: {team: unowned}, annotations: {example.com/creator: ann}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
  - name: an edit keeps the creator
    user: bob
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: checkout, labels: {team: payments}, annotations: {example.com/creator: ann}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: checkout, labels: {team: payments}, annotations: {example.com/creator: bob}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: checkout, labels: {team: payments}, annotations: {example.com/creator: ann}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
