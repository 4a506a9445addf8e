# Policies and Exemptions that belong to this release, and go when it is uninstalled.
policies: []

authorization:
  # AlwaysAllow, AlwaysDeny or ABAC: a second gate for writes, after RBAC.
  mode: AlwaysAllow
  # The text of the ABAC file. Give it with `--set-file authorization.policy=FILE`.
  policy: ""
  # Enforce refuses. Warn and Audit admit the request and report it.
  enforcement: Enforce
  # Users whom the mode never refuses, beside the control plane.
  exemptUsers: []
  # Groups whose members the mode never refuses. Put your admins here, unless they are kubeadm's.
  exemptGroups: []

controlPlane:
  # More users that count as the control plane: they may schedule and report, the mode never refuses them, and they can write Nodes while kubegraft is down.
  users: []
  # The same, for groups.
  groups: []

# Name the policies that change an object in its annotation kubegraft.io/patched-by.
annotate: true

# With false, a container that becomes privileged is refused.
allowPrivileged: true

# A CIDR, or one for each IP family with a comma between. Cluster IPs must lie inside, and external IPs outside.
portalNet: ""

# Namespaces that policies and guards never see, beside the release's own. The control plane needs these two while kubegraft is down.
excludeNamespaces: [kube-system, kube-node-lease]

image:
  # `make image` builds this one.
  repository: localhost/kubegraft
  # Empty means the chart's appVersion.
  tag: ""
  # IfNotPresent lets a Pod come back while the registry is down.
  pullPolicy: IfNotPresent

# Secrets for a private registry, each as `{name: NAME}`.
imagePullSecrets: []

# Each replica uses one core at most. With two, one can go at any time.
replicaCount: 2

autoscaling:
  # Let a HorizontalPodAutoscaler choose the number of replicas.
  enabled: false
  # The fewest replicas.
  minReplicas: 2
  # The most replicas.
  maxReplicas: 6
  # The CPU use to hold each replica at, as a quantity.
  targetCPU: 600m

podDisruptionBudget:
  # Let a drain take only one replica at a time.
  enabled: true

# There is no CPU limit, since a throttled webhook slows every write that it sees.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# Use the node's network, where the API server cannot reach Pods, as on EKS with an overlay. Each replica then needs its own node.
hostNetwork: false

ports:
  # The Pods' port for reviews.
  https: 8443
  # The Pods' port for probes and metrics.
  metrics: 8080

webhook:
  # How long the API server waits for an answer, from 1 to 30.
  timeoutSeconds: 10
  # Answer reviews only at paths with a key that the webhook configurations give. With false, any Pod can send one.
  pathKeys: true

tls:
  # How long a certificate that kubegraft issues lasts. It is renewed after two thirds of that.
  lifetime: 365d
  # Serve this Secret of yours instead: `tls.crt`, `tls.key` and, unless the certificate itself is to be trusted, `ca.crt`.
  existingSecret: ""

certManager:
  # Let cert-manager issue the certificate.
  enabled: false
  # Its issuer, as `{kind: KIND, name: NAME}`. Empty means a self-signed one.
  issuerRef: {}

rbac:
  # More ClusterRole rules. A policy that selects the scale of a custom resource needs `get` on that resource.
  extraRules: []

scan:
  # When to run `kubegraft scan --publish`, such as `17 * * * *`. Empty means never. It needs the OpenReports CRDs.
  schedule: ""
  # More rules for its account, which can list every built-in kind but Secrets. A custom kind needs `list`.
  extraRules: []

installCheck:
  # Make Helm try an upgrade's settings first, and wait until any `policies`, mode and guards are in force.
  enabled: true
  # When that wait, and `helm test`, give up.
  timeoutSeconds: 240

monitoring:
  serviceMonitor:
    # Make a ServiceMonitor for the Prometheus Operator.
    enabled: false
    # The time between scrapes.
    interval: 30s
  alerts:
    # Make a PrometheusRule with kubegraft's alerts.
    enabled: false
  dashboard:
    # Make a ConfigMap with the dashboard, labelled for Grafana's sidecar.
    enabled: false
  # Labels for those three objects, such as the ones that your Prometheus selects.
  labels: {}

# More flags for `kubegraft serve`.
extraArgs: []

# More labels for the Pods.
podLabels: {}

# More annotations for the Pods.
podAnnotations: {}

# The default meets the restricted Pod Security level. Where the platform picks the user, set `runAsUser` and `runAsGroup` to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# On a full cluster, `system-cluster-critical` lets the Pods displace others.
priorityClassName: ""

# The nodes that the Pods may run on.
nodeSelector: {kubernetes.io/os: linux}

# The Pods' tolerations.
tolerations: []

# The Pods' affinity. Empty prefers a zone with no other replica.
affinity: {}

# Empty spreads the replicas over nodes, as far as there are several.
topologySpreadConstraints: []
