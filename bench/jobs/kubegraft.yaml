# The ten jobs, as a newcomer writes them. The other jobs give the sidecar its env, requests and security context.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: label}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        metadata: {labels: {example.com/managed: "true"}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: annotation}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        metadata: {annotations: {example.com/owner: platform}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: env}
spec:
  match: {kinds: [Pod]}
  steps:
    - each: containers
      ensure: {env: [{name: CLUSTER, value: production}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: requests}
spec:
  match: {kinds: [Pod]}
  steps:
    - each: containers
      default: {resources: {requests: {cpu: 100m, memory: 64Mi}}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: security-context}
spec:
  match: {kinds: [Pod]}
  steps:
    - each: containers
      default: {securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: toleration}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        spec: {tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: sidecar}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        spec: {containers: [{name: logs, image: "registry.example.com/platform/fluent-bit:3.1"}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: pull-secret}
spec:
  match: {kinds: [Pod]}
  steps:
    - ensure:
        spec: {imagePullSecrets: [{name: registry}]}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: node-selector}
spec:
  match: {kinds: [Pod]}
  steps:
    - default:
        spec: {nodeSelector: {pool: general}}
---
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata: {name: seccomp}
spec:
  match: {kinds: [Pod]}
  steps:
    - default:
        spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
