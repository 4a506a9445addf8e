apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: added capabilities stay
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext:
              capabilities: {add: [NET_BIND_SERVICE]}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
  - name: privilege is taken away
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext: {privileged: true}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
  - name: and with it, a propagation that needs privilege
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        volumes: [{name: host, hostPath: {path: /mnt}}]
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext: {privileged: true}
            volumeMounts: [{name: host, mountPath: /mnt, mountPropagation: Bidirectional}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        volumes: [{name: host, hostPath: {path: /mnt}}]
        containers:
          - name: web
            image: "nginx:1.27"
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts: [{name: host, mountPath: /mnt}]
