# No container gains privileges, and all drop their capabilities. This covers init and ephemeral containers.
# `ensure` also takes `privileged: true` away, since the two cannot stand together, and with it
# a mount's `Bidirectional` propagation.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: harden-containers
spec:
  match:
    kinds: [Pod]
  exclude: # Windows has none of these settings
    - where: [{path: object.spec.os.name, operator: In, values: [windows]}]
  steps:
    - each: containers
      ensure:
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
