apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the volume goes with its mount
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            volumeMounts: [{name: host, mountPath: /host}, {name: tmp, mountPath: /tmp}]
        volumes: [{name: host, hostPath: {path: /}}, {name: tmp, emptyDir: {}}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            volumeMounts: [{name: tmp, mountPath: /tmp}]
        volumes: [{name: tmp, emptyDir: {}}]
  - name: other volumes stay
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        volumes: [{name: tmp, emptyDir: {}}]
    expect: unchanged
