apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cost-centres, namespace: kubegraft}
    data: {shop: cc-101, research: cc-202}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: tolerations, namespace: kubegraft}
    data:
      research: '[{"key": "example.com/gpu", "operator": "Exists"}]'
cases:
  - name: a Pod gets its team's settings
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: train, namespace: research}
      spec:
        containers: [{name: train, image: "python:3.13"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata:
        name: train
        namespace: research
        labels: {example.com/cost-centre: cc-202}
      spec:
        containers: [{name: train, image: "python:3.13"}]
        tolerations: [{key: example.com/gpu, operator: Exists}]
  - name: a namespace that is not listed is left alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: blog}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
