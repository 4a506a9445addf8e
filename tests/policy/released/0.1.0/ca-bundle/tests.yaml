apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: the bundle is mounted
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
            volumeMounts: [{name: ca-bundle, mountPath: /etc/ssl/company, readOnly: true}]
        volumes: [{name: ca-bundle, configMap: {name: ca-bundle}}]
  - name: a Pod that is older than the policy can still be labelled
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {tier: front}}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
