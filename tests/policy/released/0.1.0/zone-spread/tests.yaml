apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the constraint uses the workload's label
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
            topologySpreadConstraints:
              - topologyKey: topology.kubernetes.io/zone
                whenUnsatisfiable: ScheduleAnyway
                maxSkew: 1
                labelSelector: {matchLabels: {app: web}}
  - name: a workload's own constraints stay as they are
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "nginx:1.27"}]
            topologySpreadConstraints:
              - {topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, maxSkew: 2}
    expect: unchanged
