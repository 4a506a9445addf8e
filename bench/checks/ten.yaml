# The ten rules, a policy for each.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: name-label}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: name-label
      require: {metadata: {labels: {app.kubernetes.io/name: {$exists: true}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: registry}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: registry
      each: containers
      require: {image: {$matches: 'registry\.example\.com/.+'}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: no-latest}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: no-latest
      each: containers
      forbid: {image: {$matches: '.*:latest'}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: memory-limit}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: memory-limit
      each: containers
      require: {resources: {limits: {memory: {$max: 2Gi}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: cpu-request}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: cpu-request
      each: containers
      require: {resources: {requests: {cpu: {$exists: true}}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: readiness}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: readiness
      each: containers
      require: {readinessProbe: {$exists: true}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: read-only}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: read-only
      each: containers
      require: {securityContext: {readOnlyRootFilesystem: true}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: no-passwords}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: no-passwords
      each: containers
      forbid: {env: [{name: {$matches: '.*PASSWORD'}, value: {$exists: true}}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: no-node-name}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: no-node-name
      forbid: {spec: {nodeName: {$exists: true}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: no-control-plane}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: no-control-plane
      forbid: {spec: {tolerations: [{key: node-role.kubernetes.io/control-plane}]}}
