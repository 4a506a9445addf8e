apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a plain init container needs none
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        initContainers: [{name: setup, image: "busybox:1.37"}]
        containers: &probed
          - name: web
            image: nginx:1.27
            readinessProbe: {httpGet: {port: 80}}
            livenessProbe: {tcpSocket: {port: 80}}
    expect: unchanged
  - name: a sidecar does
    object:
      <<: *pod
      spec:
        initContainers: [{name: proxy, image: "envoy:1.33", restartPolicy: Always}]
        containers: *probed
    expect: refused
    message: "container proxy: readinessProbe must be set"
  - name: a Job needs none
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, namespace: shop}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: report, image: "busybox:1.37"}]
    expect: unchanged
