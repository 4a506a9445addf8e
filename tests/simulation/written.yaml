# Objects as people and charts write them: terse, or padded with empty values.
apiVersion: v1
kind: Pod
metadata: {name: terse}
spec:
  containers: [{name: a, image: nginx}]
---
apiVersion: v1
kind: Pod
metadata: {generateName: full-, labels: {}, annotations: {empty: ""}, creationTimestamp: null}
spec: &pod
  hostNetwork: true
  hostPID: false
  priorityClassName: ""
  serviceAccount: default
  nodeSelector: {}
  affinity: {}
  imagePullSecrets: []
  terminationGracePeriodSeconds: 0
  dnsConfig: {options: [{name: single-request, value: ""}]}
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
  initContainers:
    - {name: digest, image: "a@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
    - {name: port, image: "localhost:5000/a", imagePullPolicy: "", resources: null}
    - name: own-token
      image: a:latest
      volumeMounts: [{name: bare, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: false}]
  containers:
    - name: a
      image: localhost:5000/a:1
      tty: false
      securityContext: {privileged: false, runAsUser: 0}
      ports: [{containerPort: 80}, {containerPort: 53, protocol: UDP, hostPort: 0}]
      resources:
        limits: {cpu: 0.5, memory: 1.5Gi, ephemeral-storage: 2000M, a.test/b: 1000, a.test/c: "12e6"}
        requests: {memory: 1024Mi, a.test/d: 0Gi, a.test/e: 0.5Ki, a.test/f: 1000m}
      env:
        - {name: EMPTY, value: ""}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      livenessProbe: {httpGet: {port: http}, initialDelaySeconds: 0, periodSeconds: 0}
      readinessProbe: {grpc: {port: 80}}
  volumes:
    - {name: bare}
    - {name: scratch, emptyDir: {}}
    - {name: host, hostPath: {path: /a}}
    - {name: settings, configMap: {name: a}}
    - {name: secret, secret: {secretName: a}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: a}}]}}
    - {name: claim, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: ""}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: tokenless}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  tolerations: [{operator: Exists}]
  containers: [{name: a, image: nginx}]
---
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: a}
    spec: &workload
      selector: {matchLabels: {app: a}}
      template: &template
        metadata: {labels: {app: a}}
        spec:
          serviceAccountName: default
          containers: [{name: a, image: a, resources: {limits: {cpu: 1}}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: b}
    spec: {<<: *workload, replicas: 0, paused: false, strategy: {type: Recreate}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}, spec: *workload}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: *workload}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: a}
    spec: {<<: *workload, serviceName: a, volumeClaimTemplates: [{metadata: {name: a}, spec: {}}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: b}
    spec: {<<: *workload, serviceName: a, updateStrategy: {type: RollingUpdate}}
  - {apiVersion: v1, kind: ReplicationController, metadata: {name: a}, spec: {template: *template}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: *template}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: b}, spec: {template: *template, parallelism: 2}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: a}
    spec: {schedule: "@daily", jobTemplate: {spec: {template: *template}}}
  - {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80, nodePort: 0}]}}
  - apiVersion: v1
    kind: Service
    metadata: {name: b}
    spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}
  - {apiVersion: v1, kind: Service, metadata: {name: c}, spec: {type: ExternalName, externalName: a.test}}
  - {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: YQ==}, stringData: {b: é}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: ""}, binaryData: {}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: ignored}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: ""}}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: a}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 0}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: a.test}]}}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: a}
    spec: {egress: [{ports: [{port: 53}]}, {}]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: a}
    roleRef: {kind: Role, name: a}
    subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]
  - apiVersion: simulation.test/v1
    kind: Gadget
    metadata: {name: a}
    spec: {size: null, note: null, name: "", parts: [{}, {spare: true}]}
---
apiVersion: v1
kind: Pod
metadata: {name: own-limits}
spec:
  resources: {limits: {cpu: 4, memory: 4Gi}}
  initContainers:
    - {name: side, image: a, restartPolicy: Always, resources: {limits: {memory: 1Gi}}}
    - {name: init, image: a, resources: {requests: {memory: 1536Mi}}}
  containers:
    - {name: a, image: a, resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi, ephemeral-storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: own-requests}
spec:
  resources: {requests: {memory: 1Gi}, limits: {cpu: 2}}
  containers:
    - {name: a, image: a, resources: {requests: {cpu: 0.25, memory: 100M}}}
    - {name: b, image: a, resources: {requests: {cpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: no-limits}
spec:
  resources: {requests: {memory: 1Gi}}
  containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]
