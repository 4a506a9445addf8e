# Kyverno rules in forms that its library of policies uses, by name. `kinds` is [Pod] unless it is given.

# Patterns
labels: {validate: {pattern: {metadata: {labels: {team: "?*", app: "*"}}}}}
label-choice: {validate: {pattern: {metadata: {labels: {team: "shop | bank | x*"}}}}}
label-number: {validate: {pattern: {metadata: {=(labels): {=(tier): "1-3"}}}}}
not-default-namespace: {validate: {pattern: {metadata: {namespace: "!default"}}}}
not-both: {validate: {pattern: {spec: {serviceAccountName: "!default & !admin*"}}}}
ranges: {validate: {pattern: {spec: {securityContext: {supplementalGroups: ["100-200 | 500-600"], =(fsGroup): ">0"}}}}}
outside-range: {validate: {pattern: {spec: {containers: [{=(ports): [{containerPort: "1!-1023"}]}]}}}}
bounds: {validate: {pattern: {spec: {containers: [{resources: {limits: {memory: "<=2Gi"}}}]}}}}
strict-bounds: {validate: {pattern: {spec: {containers: [{=(resources): {=(limits): {=(cpu): ">100m & <1"}}}]}}}}
duration: {validate: {pattern: {metadata: {annotations: {ttl: "<=24h"}}}}}
number: {validate: {pattern: {spec: {containers: [{=(ports): [{=(hostPort): 0}]}]}}}}
null-value: {validate: {pattern: {spec: {priorityClassName: null}}}}
non-root: {validate: {pattern: {spec: {=(securityContext): {=(runAsUser): ">0"}, =(ephemeralContainers): &user [{=(securityContext): {=(runAsUser): ">0"}}], =(initContainers): *user, containers: *user}}}}
selinux: {validate: {pattern: {spec: {=(securityContext): {=(seLinuxOptions): {=(type): "container_t | container_init_t", X(user): "null"}}}}}}
probes: {validate: {pattern: {spec: {containers: [{livenessProbe: {periodSeconds: ">0"}, readinessProbe: {periodSeconds: ">0"}}]}}}}
conditional-item: {validate: {pattern: {spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}}}
conditional-negated: {validate: {pattern: {spec: {containers: [{(image): "!*:latest", imagePullPolicy: "!Always"}]}}}}
two-conditions: {validate: {pattern: {spec: {containers: [{(name): web, (image): "quay.io/*", imagePullPolicy: Always}]}}}}
condition-beside-equality: {validate: {pattern: {spec: {containers: [{(name): proxy, =(args): ["--safe"], imagePullPolicy: Always}]}}}}
conditional-map: {validate: {pattern: {metadata: {labels: {team: shop}}, (spec): {(volumes): [{(hostPath): {path: "/var/lib/*"}}]}}}}
conditional-nested: {validate: {pattern: {metadata: {labels: {(app): web}}, spec: {automountServiceAccountToken: false}}}}
global: {validate: {pattern: {spec: {containers: [{name: "*", <(image): "ghcr.io/* | quay.io/*"}], imagePullSecrets: [{name: pull}]}}}}
existence: {validate: {pattern: {spec: {^(containers): [{image: "*proxy*"}]}}}}
existence-of-two: {validate: {pattern: {spec: {^(volumes): [{name: tmp}, {hostPath: {path: "/var/*"}}]}}}}
tolerations: {validate: {pattern: {spec: {=(tolerations): [{key: "!node-role.kubernetes.io/control-plane"}]}}}}
empty-dir: {validate: {pattern: {spec: {=(volumes): [{=(emptyDir): {sizeLimit: "?*"}}]}}}}
wildcard-key: {validate: {pattern: {metadata: {annotations: {"example.com/o*er": "shop"}}}}}
variable: {validate: {pattern: {metadata: {labels: {app: "{{request.object.metadata.name}}"}}}}}
variable-in-text: {validate: {pattern: {spec: {containers: [{image: "ghcr.io/{{request.object.metadata.labels.team}}/*"}]}}}}
variable-negated: {validate: {pattern: {spec: {serviceAccountName: "!{{request.namespace}}"}}}}
any-pattern:
  validate:
    anyPattern:
      - spec: {securityContext: {seccompProfile: {type: "RuntimeDefault | Localhost"}}, =(initContainers): &may [{=(securityContext): {=(runAsUser): ">0"}}], containers: *may}
      - spec: {=(initContainers): &must [{securityContext: {runAsUser: ">0"}}], containers: *must}
any-pattern-skips:
  validate: {anyPattern: [{spec: {(hostNetwork): true, serviceAccountName: web}}, {metadata: {labels: {(team): shop, tier: "3"}}}]}
service-type: {kinds: [Service], validate: {pattern: {spec: {type: "!LoadBalancer", X(externalIPs): "null"}}}}
external-name: {kinds: [Service], validate: {pattern: {spec: {(type): ExternalName, externalName: "!localhost"}}}}
service-ports: {kinds: [Service], validate: {pattern: {spec: {ports: [{port: 32000-33000}]}}}}
tls: {kinds: [Ingress], validate: {pattern: {metadata: {annotations: {kubernetes.io/ingress.allow-http: "false"}}, spec: {X(defaultBackend): "null"}}}}
subjects: {kinds: [RoleBinding], validate: {pattern: {subjects: [{name: "!system:masters"}]}}}
several-kinds: {kinds: [Deployment, DaemonSet], validate: {pattern: {spec: {replicas: ">=3"}}}}
custom: {kinds: [AppProject], validate: {pattern: {spec: {description: "?*", orphaned: {warn: true, days: "<10"}, clusterResourceBlacklist: [{group: "*"}]}}}}

# Conditions
equals: {validate: {deny: {conditions: [{key: "{{ request.object.spec.serviceAccountName || '' }}", operator: Equals, value: "def*"}]}}}
not-equals-without-default: {validate: {deny: {conditions: [{key: "{{ request.object.spec.priorityClassName }}", operator: NotEquals, value: low}]}}}
null-key: {validate: {deny: {conditions: [{key: '{{ request.object.spec.priorityClassName || "" }}', operator: NotEquals, value: low}]}}}
null-operand: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.name }}", operator: NotEquals, value: '{{ request.object.metadata.labels.app || "" }}'}]}}}
fails-open: {spec: {failurePolicy: Ignore}, validate: {deny: {conditions: [{key: "{{ request.object.spec.priorityClassName }}", operator: NotEquals, value: high}]}}}
boolean: {validate: {deny: {conditions: [{key: "{{ request.object.spec.hostNetwork || `false` }}", operator: Equals, value: true}]}}}
false-falls-back: {validate: {deny: {conditions: [{key: "{{ request.object.spec.automountServiceAccountToken || `true` }}", operator: NotEquals, value: false}]}}}
not-null: {validate: {deny: {conditions: [{key: "{{ not_null(request.object.spec.automountServiceAccountToken, `true`) }}", operator: Equals, value: true}]}}}
to-string: {validate: {deny: {conditions: [{key: "{{ to_string(request.object.spec.automountServiceAccountToken) }}", operator: NotEquals, value: "false"}]}}}
two-fields: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.team || '' }}", operator: NotEquals, value: "{{ request.object.metadata.annotations.\"example.com/owner\" || '' }}"}]}}}
greater: {validate: {deny: {conditions: [{key: "{{ request.object.spec.securityContext.runAsUser || `0` }}", operator: LessThan, value: 1000}]}}}
mirrored: {validate: {deny: {conditions: [{key: 2000, operator: LessThanOrEquals, value: "{{ request.object.spec.securityContext.fsGroup || `0` }}"}]}}}
longer: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.annotations.ttl || '1h' }}", operator: DurationGreaterThan, value: 24h}]}}}
any-in: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].args[] }}", operator: AnyIn, value: [--debug, --trace*]}]}}}
all-in: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].name }}", operator: AllIn, value: [web, db]}]}}}
any-not-in: {validate: {deny: {conditions: [{key: "{{ request.object.spec.[ephemeralContainers, initContainers, containers][].securityContext.capabilities.add[] }}", operator: AnyNotIn, value: [CHOWN, KILL]}]}}}
all-not-in: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].securityContext.capabilities.drop[] || `[]` }}", operator: AllNotIn, value: [ALL]}]}}}
constant-all-in: {validate: {deny: {conditions: [{key: [--debug, --safe], operator: AllIn, value: "{{ request.object.spec.containers[].args[] }}"}]}}}
constant-all-not-in: {validate: {deny: {conditions: [{key: [team, owner], operator: AllNotIn, value: "{{ request.object.metadata.labels.keys(@) || `[]` }}"}]}}}
json-list: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.team || '' }}", operator: AnyNotIn, value: '["shop", "bank"]'}]}}}
in-range: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].ports[].containerPort }}", operator: AnyIn, value: 1-1023}]}}}
former-operator: {validate: {deny: {conditions: [{key: "{{ request.namespace }}", operator: NotIn, value: [default, shop]}]}}}
owners: {validate: {deny: {conditions: [{key: ownerReferences, operator: AnyNotIn, value: "{{ request.object.metadata.keys(@) }}"}]}}}
owner-kinds: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.ownerReferences[].kind || `[]` }}", operator: AllNotIn, value: [ReplicaSet, Job]}]}}}
key-wildcard: {validate: {deny: {conditions: [{key: "example.com/*", operator: AnyIn, value: "{{ keys(request.object.metadata.annotations || `{}`) }}"}]}}}
map-values: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.* || `[]` }}", operator: AnyIn, value: [other]}]}}}
count: {validate: {deny: {conditions: [{key: "{{ length(request.object.spec.volumes || `[]`) }}", operator: GreaterThanOrEquals, value: 2}]}}}
count-map: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels || `{}` | length(@) }}", operator: LessThan, value: 3}]}}}
count-keys: {validate: {deny: {conditions: [{key: "{{ length(keys(request.object.metadata.labels || `{}`)) }}", operator: Equals, value: 3}]}}}
count-text: {validate: {deny: {conditions: [{key: "{{ length(request.object.metadata.labels.team || '') }}", operator: GreaterThan, value: 4}]}}}
count-filter: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[?securityContext.runAsUser == `0`] | length(@) }}", operator: GreaterThan, value: 0}]}}}
count-all: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].resources.limits.cpu | length(@) }}", operator: NotEquals, value: "{{ length(request.object.spec.containers) }}"}]}}}
count-error: {validate: {deny: {conditions: [{key: "{{ request.object.spec.volumes[?hostPath] | length(@) }}", operator: GreaterThan, value: 0}]}}}
fields-in-filter: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[?resources.requests.memory != resources.limits.memory] | length(@) }}", operator: NotEquals, value: 0}]}}}
same-probes: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[?readinessProbe == livenessProbe] | length(@) }}", operator: GreaterThan, value: "0"}]}}}
filter-projection: {validate: {deny: {conditions: [{key: "{{ request.object.spec.containers[].env[?name == 'MODE' || starts_with(name, 'PASS')][].value }}", operator: AnyNotIn, value: [live]}]}}}
filter-not: {validate: {deny: {conditions: [{key: "{{ request.object.spec.volumes[?emptyDir != null && !(emptyDir.sizeLimit)] || `[]` | length(@) }}", operator: NotEquals, value: 0}]}}}
empty-list: {validate: {deny: {conditions: [{key: "{{ request.object.spec.tolerations || `[]` }}", operator: NotEquals, value: []}]}}}
contains-list: {validate: {deny: {conditions: [{key: "{{ contains(request.object.spec.containers[].name, 'proxy') }}", operator: Equals, value: false}]}}}
contains-text: {validate: {deny: {conditions: [{key: "{{ contains(request.object.metadata.labels.team, 'ho') }}", operator: Equals, value: true}]}}}
regex: {validate: {deny: {conditions: [{key: "{{ regex_match('sh.p|^bank$', '{{ request.object.metadata.labels.team || 'none' }}') }}", operator: NotEquals, value: true}]}}}
lower: {validate: {deny: {conditions: [{key: "{{ to_lower(request.object.spec.priorityClassName || '') }}", operator: Equals, value: low}]}}}
split: {validate: {deny: {conditions: [{key: "{{ split(request.object.spec.containers[0].image, '/')[0] }}", operator: NotEquals, value: ghcr.io}]}}}
registries: {validate: {deny: {conditions: [{key: "{{ images.containers.*.registry }}", operator: AnyNotIn, value: [ghcr.io, "*.gcr.io", docker.io]}]}}}
tags: {validate: {deny: {conditions: [{key: latest, operator: AnyIn, value: "{{ images.containers.*.tag }}"}]}}}
image-names: {validate: {deny: {conditions: [{key: "{{ images.initContainers.*.name || `[]` }}", operator: AnyIn, value: [busy*]}]}}}
list-of-variables: {validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.app || '' }}", operator: AnyNotIn, value: ["{{ request.object.metadata.name }}", web]}]}}}
any-and-all:
  validate:
    deny:
      conditions:
        any: [{key: "{{ request.object.spec.hostNetwork || `false` }}", operator: Equals, value: true}, {key: "{{ request.object.metadata.labels.team }}", operator: Equals, value: shop}]
        all: [{key: "{{ request.namespace }}", operator: Equals, value: prod}, {key: "{{ request.object.metadata.labels.app }}", operator: Equals, value: web}]
preconditions:
  preconditions: {any: [{key: "{{ request.object.metadata.labels.team || '' }}", operator: Equals, value: other}, {key: "{{ request.namespace }}", operator: Equals, value: "pro?"}]}
  validate: {pattern: {spec: {containers: [{resources: {limits: {cpu: "?*"}}}]}}}
context-variables:
  context:
    - {name: allowed, variable: {value: [shop, bank]}}
    - {name: team, variable: {jmesPath: request.object.metadata.labels.team, default: none}}
  validate: {deny: {conditions: [{key: "{{ team }}", operator: AnyNotIn, value: "{{ allowed }}"}]}}
wild-verbs: {kinds: [ClusterRole], validate: {deny: {conditions: [{key: secrets, operator: AnyIn, value: "{{ request.object.rules[].resources[] }}"}, {key: [get, list], operator: AnyIn, value: "{{ request.object.rules[].verbs[] }}"}]}}}
has-tls: {kinds: [Ingress], validate: {deny: {conditions: [{key: tls, operator: AnyNotIn, value: "{{ request.object.spec.keys(@) }}"}]}}}
external-ips: {kinds: [Service], validate: {deny: {conditions: [{key: "{{ request.object.spec.externalIPs || `[]` }}", operator: AnyNotIn, value: [1.2.3.5]}]}}}
custom-list: {kinds: [AppProject], validate: {deny: {conditions: [{key: "{{ request.object.spec.destinations[].namespace }}", operator: AnyIn, value: [kube-system]}]}}}
custom-contains: {kinds: [AppProject], validate: {deny: {conditions: [{key: "{{ contains(request.object.spec.sourceRepos, '*') }}", operator: Equals, value: true}]}}}

# Loops
loop-pattern: {validate: {foreach: [{list: "request.object.spec.[initContainers, containers][]", pattern: {image: "ghcr.io/* | quay.io/*"}}]}}
loop-any-pattern: {validate: {foreach: [{list: "request.object.spec.containers[]", anyPattern: [{livenessProbe: {httpGet: {path: "?*"}}}, {name: proxy}]}]}}
loop-preconditions:
  validate: {foreach: [{list: request.object.spec.containers, preconditions: {all: [{key: "{{ element.name }}", operator: NotEquals, value: proxy}]}, pattern: {securityContext: {runAsUser: ">0"}}}]}
loop-on-object:
  validate: {foreach: [{list: "request.object.spec.volumes[?hostPath]", elementScope: false, pattern: {metadata: {labels: {team: shop}}}}]}
loop-keys: {validate: {foreach: [{list: "request.object.spec.containers[]", deny: {conditions: [{key: livenessProbe, operator: AllNotIn, value: "{{ element.keys(@)[] }}"}, {key: startupProbe, operator: AllNotIn, value: "{{ element.keys(@)[] }}"}]}}]}}
loop-fields: {validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: "{{ element.resources.requests.memory || '' }}", operator: NotEquals, value: "{{ element.resources.limits.memory || '' }}"}]}}]}}
loop-quantity: {validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: "{{ element.resources.limits.memory || '0' }}", operator: GreaterThan, value: 2Gi}]}}]}}
loop-variable-pattern: {validate: {foreach: [{list: request.object.spec.containers, pattern: {resources: {limits: {memory: "{{ element.resources.requests.memory || '1Gi' }}"}}}}]}}
loop-image: {validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: '{{ images.containers."{{element.name}}".tag }}', operator: Equals, value: latest}]}}]}}
loop-scalars: {validate: {foreach: [{list: "request.object.spec.containers[].args[]", deny: {conditions: [{key: "{{ element }}", operator: Equals, value: "--deb*"}]}}]}}
loop-projection: {validate: {foreach: [{list: "request.object.spec.containers[].env[].valueFrom.secretKeyRef", pattern: {name: "safe-*"}}]}}
loop-mounts:
  validate:
    foreach:
      - list: request.object.spec.containers
        preconditions: {any: [{key: "{{ element.volumeMounts[].name }}", operator: AnyIn, value: "{{ request.object.spec.volumes[?hostPath].name }}"}]}
        pattern: {resources: {limits: {cpu: "?*"}}}
nested-loops:
  validate:
    foreach:
      - list: request.object.spec.containers
        foreach: [{list: element.ports, deny: {conditions: [{key: "{{ element.containerPort }}", operator: LessThan, value: 1024}, {key: "{{ element0.name }}", operator: Equals, value: web}]}}]
loop-roles:
  kinds: [ClusterRole]
  validate:
    foreach:
      - list: "request.object.rules[]"
        deny: {conditions: [{key: "{{ element.apiGroups || '' }}", operator: AnyIn, value: [rbac.authorization.k8s.io]}, {key: "{{ element.resources || '' }}", operator: AnyIn, value: [roles]}, {key: "{{ element.verbs }}", operator: AnyIn, value: [bind, escalate]}]}
loop-hosts: {kinds: [Ingress], validate: {foreach: [{list: request.object.spec.rules, deny: {conditions: [{key: "{{ contains(element.host, '*') }}", operator: Equals, value: true}]}}]}}

# Look-ups
config-map-list:
  context: &settings [{name: settings, configMap: {name: settings, namespace: platform}}]
  validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.team }}", operator: AnyNotIn, value: "{{ settings.data.teams }}"}]}}
config-map-text: {context: *settings, validate: {pattern: {metadata: {labels: {team: "{{ settings.data.owner }}"}}}}}
config-map-split: {context: *settings, validate: {deny: {conditions: [{key: "{{ request.object.spec.serviceAccountName }}", operator: AnyNotIn, value: "{{ split(settings.data.accounts, ',') }}"}]}}}
config-map-key: {context: *settings, validate: {deny: {conditions: [{key: "{{ request.object.spec.serviceAccountName }}", operator: NotEquals, value: '{{ settings.data."{{request.namespace}}" }}'}]}}}
api-filter:
  kinds: [Service]
  context: [{name: balancers, apiCall: {urlPath: /api/v1/services, jmesPath: "items[?spec.type == 'LoadBalancer'] | length(@)"}}]
  validate: {deny: {conditions: [{key: "{{ request.object.spec.type }}", operator: Equals, value: LoadBalancer}, {key: "{{ balancers }}", operator: GreaterThan, value: 0}]}}

# Pod Security, and selection
baseline: {validate: {podSecurity: {level: baseline, version: v1.29}}}
restricted-but-seccomp: {validate: {podSecurity: {level: restricted, version: latest, exclude: [{controlName: Seccomp}, {controlName: Seccomp, images: ["*"]}]}}}
selected:
  match: {all: [{resources: {kinds: [Pod], selector: {matchLabels: {team: "*"}}}}, {resources: {kinds: [Pod], namespaces: ["pro*", default]}}]}
  exclude: {any: [{resources: {annotations: {ttl: "3?h"}}}]}
  validate: {deny: {}}
