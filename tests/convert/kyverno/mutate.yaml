# Kyverno mutate rules, by name. `kinds` is [Pod] unless it is given.
add-if-absent: {mutate: {patchStrategicMerge: {metadata: {labels: {+(team): none, seen: "yes"}}, spec: {securityContext: {+(runAsUser): 1000}}}}}
conditional-item: {mutate: {patchStrategicMerge: {spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}}}
conditional-range: {mutate: {patchStrategicMerge: {metadata: {labels: {(tier): "1-3", size: small}}}}}
global: {mutate: {patchStrategicMerge: {spec: {containers: [{<(image): "ghcr.io/* | quay.io/*"}], schedulerName: other}}}}
json-patch: {mutate: {patchesJson6902: "- {op: add, path: /spec/schedulerName, value: other}"}}
fallback: {mutate: {patchStrategicMerge: {metadata: {annotations: {team: "team-{{ request.object.metadata.labels.team || 'none' }}"}}}}}
several-fields: {mutate: {patchStrategicMerge: {metadata: {annotations: {id: "{{ request.namespace }}/{{ request.object.metadata.name }}"}}}}}
replace: {mutate: {patchStrategicMerge: {metadata: {annotations: {id: "{{ replace_all(request.object.metadata.name, 'o', '0') }}"}}}}}
list-precondition:
  preconditions: [{key: "{{ request.object.spec.containers[].securityContext.capabilities.add[] || `[]` }}", operator: AnyNotIn, value: [CHOWN]}]
  mutate: &mark {patchStrategicMerge: {metadata: {annotations: {marked: here}}}}
count-precondition: {preconditions: [{key: "{{ length(request.object.spec.volumes || `[]`) }}", operator: GreaterThan, value: 2}], mutate: *mark}
key-precondition: {preconditions: [{key: team, operator: AnyIn, value: "{{ keys(request.object.metadata.labels || `{}`) }}"}], mutate: *mark}
two-fields: {preconditions: [{key: "{{ request.object.metadata.labels.app }}", operator: Equals, value: "{{ request.object.metadata.name }}"}], mutate: *mark}
loop:
  mutate:
    foreach:
      - list: request.object.spec.containers
        preconditions: {all: [{key: "{{ element.resources.limits.memory || '0' }}", operator: GreaterThan, value: 1Gi}]}
        patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", workingDir: "/{{ request.namespace }}/{{ element.name }}"}]}}
loop-json:
  mutate:
    foreach:
      - list: request.object.spec.containers
        preconditions: {all: [{key: '{{ images.containers."{{element.name}}".registry }}', operator: NotEquals, value: ghcr.io}]}
        patchesJson6902: "- {op: add, path: '/spec/containers/{{elementIndex}}/tty', value: true}"
config-map:
  context: &settings [{name: settings, configMap: {name: settings, namespace: platform}}]
  mutate: {patchStrategicMerge: {metadata: {annotations: {owner: "{{ settings.data.owner }}"}}}}
config-map-key:
  context: *settings
  mutate: {patchStrategicMerge: {metadata: {annotations: {account: '{{ settings.data."{{request.namespace}}" || ''none'' }}'}}}}
config-map-precondition:
  context: *settings
  preconditions: [{key: "{{ request.object.metadata.labels.team }}", operator: AnyIn, value: "{{ settings.data.teams }}"}]
  mutate: *mark
api-call:
  kinds: [Ingress]
  context: [{name: hosts, apiCall: {urlPath: /apis/networking.k8s.io/v1/ingresses, jmesPath: "items[].spec.rules[].host"}}]
  preconditions: [{key: "{{ request.object.spec.rules[].host }}", operator: AnyIn, value: "{{ hosts }}"}]
  mutate: *mark
