apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: other options stay
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        dnsConfig:
          options: [{name: edns0}]
    expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        dnsConfig:
          options: [{name: edns0}, {name: ndots, value: "2"}]
        enableServiceLinks: false
  - name: a Pod's own ndots stays
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: web, image: "nginx:1.27"}]
        dnsConfig:
          options: [{name: ndots, value: "5"}]
        enableServiceLinks: false
    expect: unchanged
