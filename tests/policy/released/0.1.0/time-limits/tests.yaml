apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a Job gets the default
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: shop}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: report, image: "acme/report:1"}]
    expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: shop}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: report, image: "acme/report:1"}]
        ttlSecondsAfterFinished: 86400
  - name: its own stays, even 0
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: shop}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: report, image: "acme/report:1"}]
        ttlSecondsAfterFinished: 0
    expect: unchanged
  - name: a long grace period is capped
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        terminationGracePeriodSeconds: 3600
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        terminationGracePeriodSeconds: 120
  - name: a short one stays
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        terminationGracePeriodSeconds: 60
    expect: unchanged
