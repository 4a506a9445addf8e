apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the exporter listens on the annotated port
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: web
        annotations: {example.com/metrics-port: "9102"}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata:
        name: web
        annotations: {example.com/metrics-port: "9102"}
      spec:
        containers:
          - {name: web, image: "nginx:1.27"}
          - name: exporter
            image: registry.example.com/exporter:2.1
            args: ["--listen=:9102"]
            ports: [{name: metrics, containerPort: 9102}]
  - name: a Pod without the annotation gets none
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
  - name: a port that is no number is refused
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: web
        annotations: {example.com/metrics-port: http}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: refused
    message: needs a whole number
