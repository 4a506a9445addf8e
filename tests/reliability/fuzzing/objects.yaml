# What the policies beside this file are about. The Namespace is also the one that the others are in.
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {env: prod, team: shop}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  labels: {app: web, old: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: "1", controller: true}]
  managedFields: [{manager: kubectl, operation: Apply}]
spec:
  priority: 0
  tolerations: [{key: gpu, operator: Equal, value: "true", effect: NoSchedule}]
  volumes:
    - {name: host, hostPath: {path: /var}}
    - {name: cache, configMap: {name: cache}}
    - {name: kube-api-access-abcde, projected: {sources: [{serviceAccountToken: {path: token}}]}}
  initContainers: [{name: setup, image: "quay.io/tools/setup@sha256:0123"}]
  containers:
    - name: web
      image: nginx:1.27
      args: [--debug=1, --port, "80"]
      env: [{name: LEVEL}, {name: SELF, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      ports: [{containerPort: 53, protocol: TCP}]
      resources: {requests: {memory: 128Mi}, limits: {cpu: "1"}}
      readinessProbe: {httpGet: {path: /, port: http}}
      securityContext: {privileged: true}
      volumeMounts: [{name: host, mountPath: /host}, {name: kube-api-access-abcde, mountPath: /token}]
    - {name: debug, image: "localhost:5000/debug"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  minReadySeconds: 5
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: DoesNotExist}]}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: nginx, args: [--port]}, {name: debug, image: busybox}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {generateName: report-, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {containers: [{name: report, image: busybox}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1, "::1"], externalIPs: [10.0.0.2], ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: key, namespace: shop}
immutable: true
data: {key: a2V5}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: widget, namespace: shop}
spec: {size: 3, tags: [b], parts: [{name: nut}, {name: bolt, size: 2}]}
