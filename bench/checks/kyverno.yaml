# Pod Security `restricted` and the ten rules for Kyverno: one policy, with no rules generated for workloads.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: rules
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  validationFailureAction: Enforce
  rules:
    - name: restricted
      match: &pods {any: [{resources: {kinds: [Pod]}}]}
      validate: {podSecurity: {level: restricted, version: latest}}
    - name: name-label
      match: *pods
      validate: {pattern: {metadata: {labels: {app.kubernetes.io/name: "?*"}}}}
    - name: registry
      match: *pods
      validate: {pattern: {spec: {containers: &registry [{image: "registry.example.com/?*"}], =(initContainers): *registry}}}
    - name: no-latest
      match: *pods
      validate: {pattern: {spec: {containers: &tag [{image: "!*:latest"}], =(initContainers): *tag}}}
    - name: memory-limit
      match: *pods
      validate: {pattern: {spec: {containers: &limit [{resources: {limits: {memory: <=2Gi}}}], =(initContainers): *limit}}}
    - name: cpu-request
      match: *pods
      validate: {pattern: {spec: {containers: &cpu [{resources: {requests: {cpu: "?*"}}}], =(initContainers): *cpu}}}
    - name: readiness
      match: *pods
      validate: {pattern: {spec: {containers: [{readinessProbe: {}}]}}}
    - name: read-only
      match: *pods
      validate:
        pattern: {spec: {containers: &root [{securityContext: {readOnlyRootFilesystem: true}}], =(initContainers): *root}}
    - name: no-passwords
      match: *pods
      validate:
        pattern:
          spec: {containers: &env [{=(env): [{(name): "*PASSWORD", X(value): "null"}]}], =(initContainers): *env}
    - name: no-node-name
      match: *pods
      validate: {pattern: {spec: {X(nodeName): "null"}}}
    - name: no-control-plane
      match: *pods
      validate: {pattern: {spec: {=(tolerations): [{=(key): "!node-role.kubernetes.io/control-plane"}]}}}
