apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a developer may not lower the level
    oldObject: &restricted
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}
    object: &privileged
      <<: *restricted
      metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: privileged}}
    expect: refused
    message: Ask the security team.
  - name: nor remove it through the status subresource
    subresource: status
    oldObject: *restricted
    object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    expect: refused
  - name: nor choose it for a new namespace
    object: *privileged
    expect: refused
  - name: the security team may
    groups: [security]
    oldObject: *restricted
    object: *privileged
    expect: unchanged
  - name: other labels are free
    oldObject: *restricted
    object:
      <<: *restricted
      metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted, team: web}}
    expect: unchanged
