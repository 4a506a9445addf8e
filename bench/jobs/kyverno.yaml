# The ten jobs for Kyverno, in as few rules as it allows, with none generated for workloads.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: jobs
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  rules:
    - name: pod
      match: &pods {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels: {example.com/managed: "true"}
            annotations: {example.com/owner: platform}
          spec:
            containers: [{name: logs, image: "registry.example.com/platform/fluent-bit:3.1"}]
            imagePullSecrets: [{name: registry}]
            nodeSelector: {+(pool): general}
            securityContext: {+(seccompProfile): {type: RuntimeDefault}}
    # Under the anchor `(name): "*"`, `+(cpu)` would overwrite a request that is there.
    - name: containers
      match: *pods
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec:
                containers:
                  - (name): "{{ element.name }}"
                    env: [{name: CLUSTER, value: production}]
                    resources: {requests: {+(cpu): 100m, +(memory): 64Mi}}
                    securityContext: {+(allowPrivilegeEscalation): false, +(runAsNonRoot): true}
    # A strategic merge would replace the whole list.
    - name: toleration
      match: *pods
      mutate:
        patchesJson6902: |
          - {op: add, path: /spec/tolerations/-, value: {key: spot, operator: Exists, effect: NoSchedule}}
