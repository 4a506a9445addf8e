apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the secret is added
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "registry.example.com/web:1"}]
        imagePullSecrets: [{name: own}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "registry.example.com/web:1"}]
        imagePullSecrets: [{name: own}, {name: private-registry}]
  - name: other Pods get none
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
