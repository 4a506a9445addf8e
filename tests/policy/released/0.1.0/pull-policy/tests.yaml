apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a moving tag is always pulled
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "acme/web:main"
            imagePullPolicy: IfNotPresent
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers:
          - name: web
            image: "acme/web:main"
            imagePullPolicy: Always
  - name: a version is left alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
    expect: unchanged
