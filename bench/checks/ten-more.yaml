# With ten.yaml, the twenty rules.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: host-namespaces}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: host-namespaces
      forbid: {spec: {$anyOf: [{hostNetwork: true}, {hostPID: true}, {hostIPC: true}]}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: host-paths}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: host-paths
      forbid: {spec: {volumes: [{hostPath: {$exists: true}}]}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: host-ports}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: host-ports
      each: containers
      forbid: {ports: [{hostPort: {$exists: true}}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: privileged}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: privileged
      each: containers
      forbid: {securityContext: {privileged: true}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: escalation}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: escalation
      each: containers
      require: {securityContext: {allowPrivilegeEscalation: false}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: capabilities}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: capabilities
      each: containers
      require: {securityContext: {capabilities: {drop: [ALL]}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: non-root}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: non-root
      require: {spec: {securityContext: {runAsNonRoot: true}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: seccomp}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: seccomp
      require: {spec: {securityContext: {seccompProfile: {type: {$in: [RuntimeDefault, Localhost]}}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: no-sysctls}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: no-sysctls
      require: {spec: {securityContext: {sysctls: {$count: 0}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: grace-period}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: grace-period
      require: {spec: {terminationGracePeriodSeconds: {$max: 300}}}
