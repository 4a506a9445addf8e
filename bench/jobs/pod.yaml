# What a ReplicaSet asks for. Some of the ten jobs find their fields missing, some half there, and some set.
apiVersion: v1
kind: Pod
metadata:
  generateName: checkout-99999999-
  labels:
    app.kubernetes.io/name: checkout
    app.kubernetes.io/part-of: shop
    pod-template-hash: "99999999"
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9102"
  ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: checkout-99999999
      uid: 99999999-6f1d-4c0b-9a52-3b7c1e0d8a44
      controller: true
      blockOwnerDeletion: true
spec:
  containers:
    - name: app
      image: registry.example.com/shop/checkout:build-99999999
      ports: [{name: http, containerPort: 8080}]
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: checkout, key: url}}}
      resources: {requests: {cpu: 500m}, limits: {memory: 512Mi}}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      volumeMounts: [{name: config, mountPath: /etc/checkout}]
    - name: proxy
      image: registry.example.com/platform/envoy:1.31.2
      args: [--config-path, /etc/envoy/envoy.yaml]
      securityContext: {runAsUser: 101}
    - name: metrics
      image: registry.example.com/platform/statsd-exporter:0.27.1
      ports: [{name: metrics, containerPort: 9102}]
  volumes:
    - {name: config, configMap: {name: checkout}}
