apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: new variables go last
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            env:
              - {name: NO_PROXY, valueFrom: {secretKeyRef: {name: net, key: direct}}}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            env:
              - {name: NO_PROXY, valueFrom: {secretKeyRef: {name: net, key: direct}}}
              - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
  - name: what may come from a Secret is not overridden
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27", envFrom: [{secretRef: {name: net}}]}]
    expect: unchanged
