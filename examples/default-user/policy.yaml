# Pods run as an ordinary user under the runtime's seccomp profile, unless they choose otherwise.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: default-user
spec:
  match:
    kinds: [Pod]
  exclude: # Windows has none of these settings
    - where: [{path: object.spec.os.name, operator: In, values: [windows]}]
    - where: [{path: "object.spec.nodeSelector['kubernetes.io/os']", operator: In, values: [windows]}]
  steps:
    - default:
        spec:
          securityContext:
            runAsUser: 1000
            fsGroup: 2000
            seccompProfile: {type: RuntimeDefault}
