apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a new namespace is enrolled
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: fresh}
    expect:
      apiVersion: v1
      kind: Namespace
      metadata: {name: fresh, labels: {istio-injection: enabled, pod-security.kubernetes.io/warn: baseline}}
  - name: it may opt out
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: fresh, labels: {istio-injection: disabled, pod-security.kubernetes.io/warn: restricted}}
    expect: unchanged
  - name: system namespaces are exempt
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: kube-extras}
    expect: unchanged
