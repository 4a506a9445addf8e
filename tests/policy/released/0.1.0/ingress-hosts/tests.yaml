apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: rules and tls move together
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        defaultBackend: {service: {name: web, port: {number: 80}}}
        rules: [{host: shop.old.example.com}, {host: shop.example.org}]
        tls: [{secretName: shop, hosts: [shop.old.example.com, shop.example.org]}]
    expect:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        defaultBackend: {service: {name: web, port: {number: 80}}}
        rules: [{host: shop.apps.example.com}, {host: shop.example.org}]
        tls: [{secretName: shop, hosts: [shop.apps.example.com, shop.example.org]}]
  - name: hosts that have moved stay
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop}
      spec:
        defaultBackend: {service: {name: web, port: {number: 80}}}
        rules: [{host: shop.apps.example.com}, {host: shop.example.org}]
        tls: [{secretName: shop, hosts: [shop.apps.example.com, shop.example.org]}]
    expect: unchanged
