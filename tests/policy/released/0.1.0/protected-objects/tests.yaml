apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: not even an administrator deletes a protected object
    groups: [system:masters]
    operation: DELETE
    object: &protected
      apiVersion: v1
      kind: Pod
      metadata: {name: db, namespace: shop, labels: {protected: "true"}}
      spec:
        containers: [{name: db, image: "registry.example.com/db:16"}]
    expect: refused
    by: protected-objects
  - name: an eviction is a deletion
    subresource: eviction
    object: *protected
    expect: refused
    by: protected-objects
  - name: a developer may not take the label off
    oldObject: *protected
    object: &plain
      <<: *protected
      metadata: {name: db, namespace: shop}
    expect: refused
    by: protected-label
  - name: the platform team may
    groups: [platform]
    oldObject: *protected
    object: *plain
    expect: unchanged
  - name: and then the object can go
    operation: DELETE
    object: *plain
    expect: unchanged
