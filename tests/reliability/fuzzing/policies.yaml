# Every verb, operator and way of matching. The review fuzzer decides under these, and the others start from them.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: fragments}
spec:
  failurePolicy: Ignore
  match: {kinds: [Pod], namespaceSelector: {matchLabels: {env: prod}}}
  exclude: [{namespaces: [legacy-*]}, {groups: ["system:*:exempt"], operations: [UPDATE]}]
  steps:
    - ensure:
        metadata:
          labels: {team: {$from: namespace.metadata.labels.team, $else: unowned}, old: {$delete: true}}
        spec:
          priorityClassName: high
          automountServiceAccountToken: false
          tolerations: [{key: spot, operator: Exists}]
          volumes: [{name: cache, emptyDir: {}}]
          initContainers: [{name: proxy, image: envoy, args: [--quiet]}]
    - each: containers
      where: [{path: item.name, operator: NotIn, values: [proxy]}]
      default:
        resources: {requests: {cpu: 0.5}, limits: {memory: 64Mi}}
        readinessProbe: {tcpSocket: {port: 80}}
        env: [{name: LEVEL, value: info}]
    - each: containers
      ensure:
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        env: [{name: SELF, value: {$from: item.image, $replace: {pattern: "(.*):.*", with: "$1"}}}]
        ports: [{containerPort: 53, protocol: UDP}]
        volumeMounts: [{name: cache, mountPath: /cache}]
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: lists}
spec:
  priority: 5
  match: {kinds: [Pod], operations: [CREATE, UPDATE], names: ["w*b*"]}
  steps:
    - each: object.spec.volumes
      where: [{path: item.hostPath, operator: Exists}]
      remove: true
    - each: containers[*].args
      where: [{path: item, operator: Matches, values: ["--debug=.*"]}]
      ensure: {$from: item, $replace: {pattern: debug, with: verbose}}
    - each: containers[0].env
      where: [{path: item.valueFrom, operator: DoesNotExist}]
      default: {value: unset}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: mirror}
spec:
  match: {kinds: [Pod, apps/Deployment, batch/CronJob]}
  steps:
    - images: [{from: docker.io, to: mirror.example.com/hub}, {from: "*", to: mirror.example.com/other}]
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: pasted}
spec:
  match:
    kinds: [apps/v1/Deployment]
    objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
    where: [{path: object.spec.replicas, operator: Gt, values: [1]}]
  steps:
    - strategic:
        metadata: {annotations: {$from: object.spec.template.metadata.labels}}
        spec: {template: {spec: {containers: [{name: debug, $patch: delete}, {name: log, image: log:1}]}}}
    - merge: {spec: {revisionHistoryLimit: 3, paused: {$delete: true}}}
    - json:
        - {op: test, path: /spec/template/spec/containers/1/name, value: web}
        - {op: add, path: /spec/template/spec/containers/1/args/-, value: --safe}
        - {op: copy, from: /spec/selector/matchLabels, path: /metadata/labels}
        - {op: move, from: /spec/minReadySeconds, path: /spec/progressDeadlineSeconds}
        - {op: replace, path: /spec/replicas, value: 3}
        - {op: remove, path: /spec/strategy}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: on-trial}
spec:
  mode: Warn
  match: {kinds: ["*"], users: ["d*"]}
  steps:
    - default: {metadata: {annotations: {example.com/creator: {$from: request.userInfo.username}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: widgets}
spec:
  mode: Audit
  match: {kinds: [example.com/Widget]}
  steps:
    - ensure: {spec: {parts: [{name: bolt, size: {$from: oldObject.spec.size, $else: 1}}], tags: [a]}}
    - each: object.spec.parts
      merge: {of: {$from: "object.spec.tags[*]"}}
    - strategic: {spec: {colour: red}}
---
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata: {name: fields}
spec:
  match: {kinds: [Pod, apps/Deployment]}
  fields: ["object.metadata.labels['team']", "containers[*].env", "containers[*].resources", object.spec.replicas]
  allow: {groups: [platform], users: ["system:*"]}
  message: Ask the platform team.
---
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata: {name: content}
spec:
  mode: Warn
  match:
    kinds: [Pod, batch/CronJob]
    where:
      - {path: "containers[*].image", operator: NotMatches, values: ['example\.com/.*']}
      - {path: "containers[*].resources.limits.memory", operator: Lt, values: [1Gi]}
  exclude: [{objectSelector: {matchLabels: {trusted: "true"}}}]
---
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata: {name: doors}
spec:
  match:
    kinds: [Pod]
    subresources: [exec, eviction, binding]
    objectSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata: {name: deletions}
spec:
  mode: Audit
  match:
    kinds: ["*"]
    operations: [DELETE]
    where: [{path: "request.userInfo.groups", operator: In, values: [interns]}]
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: rules}
spec:
  mode: Warn
  match: {kinds: [Pod]}
  rules:
    - each: containers
      require:
        resources: {limits: {memory: {$optional: {$max: {$from: item.resources.requests.memory}}}}}
        ports: {$every: {$anyOf: [{hostPort: 0}, {protocol: {$notIn: [TCP]}}]}}
    - forbid: {metadata: {labels: {$entries: [{key: {$matches: "a.*"}}], $count: {$min: 2}}}}
    - each: object.spec.volumes
      at: containers
      forbid: [{volumeMounts: [{name: {$from: item.name}, readOnly: false}]}]
