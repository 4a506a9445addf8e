apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: only what is missing is filled
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        securityContext: {runAsUser: 101}
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        securityContext: {runAsUser: 101, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
  - name: a Windows Pod is exempt
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        os: {name: windows}
    expect: unchanged
  - name: so is one that chooses Windows by node selector
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        nodeSelector: {kubernetes.io/os: windows}
    expect: unchanged
