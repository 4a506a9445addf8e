apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a bare container gets them all
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            resources:
              requests: {cpu: 100m, memory: 64Mi}
              limits: {memory: 512Mi}
  - name: a large request gets no smaller limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            resources:
              requests: {memory: 2Gi}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            resources:
              requests: {memory: 2Gi, cpu: 100m}
  - name: no limit is set above the Pod's
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        resources: {requests: {memory: 128Mi}, limits: {memory: 256Mi}}
        containers: [{name: web, image: "nginx:1.27"}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        resources: {requests: {memory: 128Mi}, limits: {memory: 256Mi}}
        containers:
          - name: web
            image: "nginx:1.27"
            resources:
              requests: {cpu: 100m, memory: 64Mi}
