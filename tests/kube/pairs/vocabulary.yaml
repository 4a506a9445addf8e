# What generated objects and fragments are made of. The choices are few, so that two of them often meet.
# By `Definition.field`, or by the field alone. Other fields get their schema's enum, or any value of their type.
values:
  name: [a, b, web]
  Container.name: [web, web, web, side, init]
  Container.image: ["nginx:1.27", busybox]
  Container.restartPolicy: [Always, Always, Always, Never]
  EnvVar.name: [A, B]
  PodOS.name: [linux, windows]
  Sysctl.name: [net.core.somaxconn, kernel.shm_rmid_forced, net/ipv4/tcp_syncookies, fs.mqueue.msg_max, vm.swappiness]
  containerName: [web, side, init]
  priorityClassName: [pairs, pairs-never, system-node-critical]
  priority: [0, 5]
  runtimeClassName: [pairs, pairs-overhead, pairs-zone-a, pairs-zone-b]
  serviceAccount: [default, pairs]
  serviceAccountName: [default, pairs, pairs-quiet]
  ContainerRestartRule.action: [Restart]
  ContainerRestartRuleOnExitCodes.operator: [In, NotIn]
  stopSignal: [SIGTERM, SIGUSR1]
  signerName: [example.com/a]
  keyType: [ED25519]
  maxExpirationSeconds: [3600]
  nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.5]
  ip: [192.0.2.1, 192.0.2.2]
  hostIP: [192.0.2.1, 0.0.0.0]
  externalIPs: [192.0.2.1, 192.0.2.2]
  loadBalancerIP: [192.0.2.1]
  loadBalancerSourceRanges: [192.0.2.0/24, 198.51.100.0/24]
  loadBalancerClass: [example.com/a, example.com/b]
  clusterIP: [None, 127.77.9.1, 127.77.9.2]
  clusterIPs: [None, 127.77.9.1, 127.77.9.2]
  ServiceSpec.ipFamilies: [IPv4] # the test cluster has one stack
  ServiceSpec.ipFamilyPolicy: [SingleStack, PreferDualStack]
  trafficDistribution: [PreferClose, PreferSameNode]
  port: [80, 8080]
  number: [80, 8080]
  containerPort: [80, 8080]
  hostPort: [80, 8080]
  targetPort: [80, a]
  nodePort: [30080, 30081]
  healthCheckNodePort: [30080, 30090]
  host: [a.example.com, b.example.com]
  hosts: [a.example.com, "*.example.com"]
  mountPath: [/a, /b]
  devicePath: [/a, /b]
  HostPathVolumeSource.path: [/a, /b]
  NFSVolumeSource.path: [/a]
  HTTPIngressPath.path: [/a, /b, /a//b]
  recursiveReadOnly: [Disabled, Enabled, IfPossible]
  fieldPath: [metadata.name, metadata.namespace]
  ResourceFieldSelector.resource: [limits.cpu, requests.memory]
  ObjectFieldSelector.apiVersion: [v1]
  divisor: ["1", 1m, 1Mi]
  resourceName: [cpu, memory]
  ContainerResizePolicy.restartPolicy: [NotRequired, RestartContainer]
  add: [NET_ADMIN, CAP_SYS_ADMIN, SYS_ADMIN]
  drop: [ALL, NET_ADMIN]
  seLinuxChangePolicy: [Recursive]
  runAsUser: [0, 1000]
  seconds: [5, 25, 45]
  terminationGracePeriodSeconds: [0, 10, 60]
  successThreshold: [1, 2]
  expirationSeconds: [3600, 7200]
  minReadySeconds: [0, 100, 700]
  progressDeadlineSeconds: [50, 900]
  maxSurge: [0, 1, 0%, 25%]
  maxUnavailable: [0, 1, 0%, 25%]
  whenDeleted: [Delete, Retain]
  whenScaled: [Delete, Retain]
  completions: [0, 1, 3, 5, 200000]
  parallelism: [0, 1, 5, 20000, 200000]
  maxFailedIndexes: [1, 4, 20000]
  succeededIndexes: ["0", "0-2", "1,4"]
  managedBy: [example.com/a]
  schedule: ["0 * * * *", "@daily"]
  timeZone: [Etc/UTC]
  conditionType: [example.com/a, example.com/b]
  LabelSelectorRequirement.operator: [In, NotIn, Exists, DoesNotExist]
  LabelSelectorRequirement.key: [app, tier]
  LabelSelectorRequirement.values: [a, b]
  NodeSelectorRequirement.key: [zone, metadata.name]
  NodeSelectorRequirement.values: [a, "1", "2"]
  matchLabelKeys: [app, tier]
  mismatchLabelKeys: [app, tier]
  medium: [Memory, HugePages]
  diskURI: ["https://a", /subscriptions/a]
  iqn: ["iqn.2001-04.com.example:a"]
  initiatorName: ["iqn.2001-04.com.example:b"]
  registry: ["a:1"]
  apiGroup: [snapshot.storage.k8s.io]
  TypedLocalObjectReference.kind: [PersistentVolumeClaim, VolumeSnapshot]
  TypedObjectReference.kind: [PersistentVolumeClaim, VolumeSnapshot]
  OwnerReference.apiVersion: [example.com/v1]
  finalizers: [orphan, foregroundDeletion, example.com/a]
# The keys of maps, each with its values.
maps:
  ResourceRequirements:
    cpu: [50m, 500m, "2"]
    memory: [64Mi, 256Mi, 1Gi]
    ephemeral-storage: [1Gi, 2Gi]
    hugepages-2Mi: [2Mi, 8Mi]
    example.com/gpu: ["1", "2"]
  VolumeResourceRequirements: {storage: [1Gi, 5Gi]}
  overhead: {cpu: [100m]}
  nodeSelector: {kubernetes.io/os: [linux, windows], zone: [a, b]}
  annotations:
    container.apparmor.security.beta.kubernetes.io/web: [runtime/default, unconfined, localhost/a]
    container.apparmor.security.beta.kubernetes.io/side: [runtime/default, unconfined]
    container.seccomp.security.alpha.kubernetes.io/web: [runtime/default, unconfined, localhost/a]
    seccomp.security.alpha.kubernetes.io/pod: [docker/default, unconfined, localhost/a]
    service.beta.kubernetes.io/load-balancer-source-ranges: [192.0.2.0/24]
    service.kubernetes.io/topology-mode: [Auto, Disabled]
    service.kubernetes.io/topology-aware-hints: [Auto, Disabled]
    kubernetes.io/ingress.class: [a, b]
    volume.beta.kubernetes.io/storage-class: [a, b]
  other: {app: [a, b], tier: [a, b]}
# Fields that are valid only together, which chance seldom finds. Each is a `spec`, and is then varied at random.
together:
  Pod:
    - {os: {name: windows}}
    - {os: {name: linux}}
    - {os: {name: linux}, containers: [{name: web, lifecycle: {stopSignal: SIGUSR1}}]}
    - {runtimeClassName: pairs-overhead, overhead: {cpu: 100m}}
    - {priorityClassName: pairs-never, priority: 7, preemptionPolicy: Never}
    - {containers: [{name: web, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}]}
    - volumes: [{name: a, emptyDir: {}}]
      containers: [{name: web, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a, optional: true}}}]}]
    - {volumes: [{name: a, emptyDir: {}}], containers: [{name: web, volumeMounts: [{name: a, mountPath: /a, subPath: a}, {name: a, mountPath: /b, subPathExpr: a}]}]}
    - {resourceClaims: [{name: a, resourceClaimName: a}], containers: [{name: web, resources: {claims: [{name: a, request: a}]}}]}
    - {volumes: [{name: a, projected: {sources: [{podCertificate: {signerName: example.com/a, keyType: ED25519, keyPath: a, certificateChainPath: b}}]}}]}
    - {volumes: [{name: a, projected: {sources: [{clusterTrustBundle: {signerName: example.com/a, labelSelector: {}, path: a}}]}}]}
    - {hostNetwork: true, containers: [{name: web, ports: [{containerPort: 80}]}]}
    - {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}
    - {hostNetwork: true, containers: [{name: web, securityContext: {windowsOptions: {hostProcess: true}}}]}
    - {hostUsers: false, containers: [{name: web, securityContext: {procMount: Unmasked}}]}
    - {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3]}}
    - {resourceClaims: [{name: a, resourceClaimName: a}], containers: [{name: web, resources: {claims: [{name: a}]}}]}
    - {resources: {limits: {memory: 256Mi, cpu: 500m}}}
    - {resources: {requests: {memory: 256Mi}}, containers: [{name: side, image: a, resources: {requests: {memory: 200Mi}}}]}
    - {resources: {limits: {memory: 1Gi, hugepages-2Mi: 2Mi}}}
    - {containers: [{name: web, resources: {limits: {memory: 64Mi, hugepages-2Mi: 8Mi}}}]}
    - {containers: [{name: web, resources: {limits: {example.com/gpu: "1"}, requests: {example.com/gpu: "1"}}}]}
    - {containers: [{name: side, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}
    - {containers: [{name: web, lifecycle: {preStop: {sleep: {seconds: 45}}}}], terminationGracePeriodSeconds: 60}
    - {containers: [{name: web, securityContext: {allowPrivilegeEscalation: false}}]}
    - {initContainers: [{name: side, image: a, restartPolicy: Always, startupProbe: {exec: {command: [a]}}}]}
    - {initContainers: [{name: init, image: a, resources: {requests: {memory: 256Mi}}}]}
    - {volumes: [{name: a, emptyDir: {}}], containers: [{name: web, volumeMounts: [{name: a, mountPath: /a}]}]}
    - volumes: [{name: a, hostPath: {path: /a}}]
      containers:
        - {name: web, securityContext: {privileged: true}, volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]}
    - volumes: [{name: b, emptyDir: {}}]
      containers: [{name: web, volumeMounts: [{name: b, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}]
    - volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]
      containers: [{name: web, volumeDevices: [{name: a, devicePath: /b}]}]
    - {volumes: [{name: a, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}}]}}]}
    - {volumes: [{name: a, projected: {sources: [{configMap: {name: a, items: [{key: a, path: a}, {key: b, path: b}]}}]}}]}
    - {securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}}}
    - {containers: [{name: web, securityContext: {appArmorProfile: {type: Localhost, localhostProfile: b}}}]}
    - {volumes: [{name: b, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true, secretRef: {name: a}}}]}
    - {volumes: [{name: b, fc: {wwids: [a]}}]}
    - {volumes: [{name: b, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed}}]}
    - {volumes: [{name: b, downwardAPI: {items: [{path: a, resourceFieldRef: {containerName: web, resource: limits.cpu}}]}}]}
    - affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [app], mismatchLabelKeys: [tier]}]
    - {tolerations: [{key: a, operator: Equal, value: a, effect: NoExecute, tolerationSeconds: 5}]}
    - topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
  Job:
    - {completionMode: Indexed, completions: 5}
    - {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1, maxFailedIndexes: 4}
    - {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: "1,4", succeededCount: 2}]}}
    - {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
    - {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: web, operator: In, values: [1]}}]}}
    - completionMode: Indexed
      completions: 3
      backoffLimitPerIndex: 1
      podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [1]}}]}
    - {manualSelector: true, selector: {matchLabels: {app: a}}}
    - {template: {spec: {restartPolicy: OnFailure}}}
  Deployment:
    - {minReadySeconds: 700, progressDeadlineSeconds: 900}
    - {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}
    - {selector: {matchLabels: {tier: a}}, template: {metadata: {labels: {tier: a}}}}
  ReplicationController:
    - {selector: {tier: a}, template: {metadata: {labels: {tier: a}}}}
  DaemonSet:
    - {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
  StatefulSet:
    - volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
      template: {spec: {containers: [{name: web, volumeMounts: [{name: a, mountPath: /a}]}]}}
  Service:
    - {type: LoadBalancer}
    - {type: LoadBalancer, loadBalancerClass: example.com/a, loadBalancerSourceRanges: [192.0.2.0/24]}
    - {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30080}
    - {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
    - {type: ExternalName, externalName: a, ports: null}
    - {clusterIP: None, ports: null}
    - {clusterIP: 127.77.9.1, clusterIPs: [127.77.9.1]}
    - {ports: [{port: 80, name: a}, {port: 8080, name: b}]}
    - {sessionAffinity: ClientIP}
    - {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}
    - {type: LoadBalancer, allocateLoadBalancerNodePorts: false}
  Ingress:
    - {defaultBackend: null, rules: [{http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: a, port: {name: a}}}}]}}]}
    - {defaultBackend: {service: null, resource: {kind: Bucket, name: a}}}
  PersistentVolumeClaim:
    - {accessModes: [ReadWriteOncePod]}
    - {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: a}}
