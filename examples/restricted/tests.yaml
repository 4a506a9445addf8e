apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cluster:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, labels: {example.com/pod-security: restricted}}
cases:
  - name: a plain Pod is mended
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: &containers [{name: web, image: "web:1.4"}]
    expect:
      <<: *pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: web
            image: web:1.4
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - name: a plain Deployment passes, since its Pods will be mended
    object: &deployment
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec: &spec
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: *containers}
    expect: unchanged
  - name: a Deployment that asks for root is refused
    object:
      <<: *deployment
      spec:
        <<: *spec
        template:
          metadata: {labels: {app: web}}
          spec: {securityContext: {runAsUser: 0}, containers: *containers}
    expect: refused
    message: "pod-security (runAsUser): spec.template.spec.securityContext.runAsUser must not be 0"
  - name: a privileged container is refused
    object:
      <<: *pod
      spec:
        containers: [{name: web, image: "web:1.4", securityContext: {privileged: true}}]
    expect: refused
    message: "(privileged): container web"
