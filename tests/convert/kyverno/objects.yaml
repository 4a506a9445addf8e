# The objects whose variations the rules in validate.yaml and mutate.yaml are tried on.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: web, image: nginx}]}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: good
      labels: {team: shop, app: good, tier: "2"}
      annotations: {example.com/owner: shop, ttl: 2h}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: good, uid: "1"}]
    spec:
      serviceAccountName: web
      automountServiceAccountToken: false
      priorityClassName: low
      nodeSelector: {disk: ssd}
      securityContext: {runAsUser: 1000, runAsNonRoot: true, fsGroup: 2000, supplementalGroups: [150], seccompProfile: {type: RuntimeDefault}}
      imagePullSecrets: [{name: pull}]
      containers:
        - name: web
          image: ghcr.io/shop/web:1.4
          imagePullPolicy: Always
          args: [--safe]
          env: [{name: MODE, value: live}]
          ports: [{containerPort: 8080, name: http}]
          resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {cpu: 500m, memory: 1Gi}}
          livenessProbe: {httpGet: {port: 8080, path: /live}, periodSeconds: 10}
          readinessProbe: {httpGet: {port: 8080, path: /ready}, periodSeconds: 10}
          securityContext: {privileged: false, allowPrivilegeEscalation: false, runAsUser: 1000, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {sizeLimit: 1Gi}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: bad
      namespace: prod
      labels: {team: other, app: web, tier: "7"}
      annotations: {example.com/owner: nobody, ttl: 30h}
    spec:
      hostNetwork: true
      serviceAccountName: default
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}, {operator: Exists}]
      securityContext: {runAsUser: 0, supplementalGroups: [0, 550], seccompProfile: {type: Unconfined}, seLinuxOptions: {type: spc_t, user: root}}
      initContainers: [{name: setup, image: "busybox:latest", securityContext: {privileged: true}}]
      containers:
        - name: web
          image: quay.io/web:latest
          imagePullPolicy: IfNotPresent
          args: [--debug, --safe]
          env: [{name: PASSWORD, value: x}, {name: TOKEN, valueFrom: {secretKeyRef: {name: safe-token, key: a}}}]
          ports: [{containerPort: 22, hostPort: 22}]
          resources: {requests: {memory: 1Gi}, limits: {memory: 4Gi}}
          livenessProbe: {tcpSocket: {port: 22}}
          readinessProbe: {tcpSocket: {port: 22}}
          securityContext: {runAsUser: 0, capabilities: {add: [SYS_ADMIN, CHOWN], drop: [NET_RAW]}}
          volumeMounts: [{name: host, mountPath: /host, readOnly: true}, {name: tmp, mountPath: /tmp}]
        - {name: proxy, image: "eu.gcr.io/mesh/proxy:2"}
      volumes: [{name: host, hostPath: {path: /var/lib/docker}}, {name: tmp, emptyDir: {}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {team: shop}}
    spec:
      replicas: 3
      selector: {matchLabels: {app: nginx}}
      template: {metadata: {labels: {app: nginx}}, spec: {containers: [{name: web, image: "nginx:1"}]}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: agent}}
      template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 443}], selector: {app: web}}}
  - {apiVersion: v1, kind: Service, metadata: {name: open}, spec: {type: LoadBalancer, externalIPs: [1.2.3.4], ports: [{port: 80}, {port: 32500}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: local}, spec: {type: ExternalName, externalName: localhost}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web, annotations: {kubernetes.io/ingress.allow-http: "false"}}
    spec:
      tls: [{hosts: [b.example.com]}]
      rules: [{host: b.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: wild}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}, rules: [{host: "*.example.org"}, {host: a.example.com}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: view}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: much}, rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}, {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: ["*"]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}, subjects: [{kind: Group, name: "system:masters"}, {kind: User, name: ann}]}
  - {apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: shop}, spec: {description: Shop, sourceRepos: [https://git.example.com/a], destinations: [{namespace: shop, server: a}], clusterResourceBlacklist: [{group: "*", kind: "*"}], orphaned: {warn: true, days: 3}}}
  - {apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: all}, spec: {sourceRepos: ["*"], destinations: [{namespace: "*", server: a}, {namespace: kube-system}], orphaned: {warn: false, days: 30}}}
