apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: named verbs and resources pass
    object: &role
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: reader, namespace: shop}
      rules:
        - &reading {apiGroups: [""], resources: [pods], verbs: [get, list]}
    expect: unchanged
  - name: every verb is refused
    object:
      <<: *role
      rules:
        - *reading
        - {apiGroups: [apps], resources: [deployments], verbs: [get, "*"]}
    expect: refused
    message: "rules[1]: verbs must not include *"
  - name: so is one subresource of everything
    object:
      <<: *role
      rules: [{apiGroups: [apps], resources: ["*/scale"], verbs: [update]}]
    expect: refused
