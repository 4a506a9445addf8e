apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a read-only mount passes, and other volumes may be written
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: logs, namespace: shop}
      spec: &spec
        volumes:
          - {name: node-logs, hostPath: {path: /var/log}}
          - {name: scratch, emptyDir: {}}
        containers:
          - name: shipper
            image: fluent-bit:3
            volumeMounts:
              - {name: node-logs, mountPath: /logs, readOnly: true}
              - {name: scratch, mountPath: /tmp}
    expect: unchanged
  - name: a mount is writable unless it says otherwise
    object:
      <<: *pod
      spec:
        <<: *spec
        initContainers:
          - {name: setup, image: "busybox:1.37", volumeMounts: [{name: node-logs, mountPath: /logs}]}
    expect: refused
    message: spec.initContainers[setup].volumeMounts[node-logs]
