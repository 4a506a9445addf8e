# The twenty rules, for one ValidatingAdmissionPolicy. `variables.containers` includes init containers.
name-label: "has(object.metadata.labels) && 'app.kubernetes.io/name' in object.metadata.labels"
registry: variables.containers.all(c, c.image.startsWith('registry.example.com/'))
no-latest: variables.containers.all(c, !c.image.endsWith(':latest'))
memory-limit: >-
  variables.containers.all(c, has(c.resources.limits) && has(c.resources.limits.memory) &&
  quantity(c.resources.limits.memory).asInteger() <= 2147483648)
cpu-request: variables.containers.all(c, has(c.resources.requests) && has(c.resources.requests.cpu))
readiness: object.spec.containers.all(c, has(c.readinessProbe))
read-only: variables.containers.all(c, c.?securityContext.?readOnlyRootFilesystem.orValue(false))
no-passwords: variables.containers.all(c, !has(c.env) || !c.env.exists(e, e.name.endsWith('PASSWORD') && has(e.value)))
no-node-name: "!has(object.spec.nodeName)"
no-control-plane: "!object.spec.?tolerations.orValue([]).exists(t, has(t.key) && t.key == 'node-role.kubernetes.io/control-plane')"
host-namespaces: "!has(object.spec.hostNetwork) && !has(object.spec.hostPID) && !has(object.spec.hostIPC)"
host-paths: "!has(object.spec.volumes) || !object.spec.volumes.exists(v, has(v.hostPath))"
host-ports: variables.containers.all(c, !has(c.ports) || !c.ports.exists(p, has(p.hostPort)))
privileged: variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))
escalation: variables.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))
capabilities: variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]))
non-root: object.spec.securityContext.?runAsNonRoot.orValue(false) == true
seccomp: object.spec.securityContext.?seccompProfile.type.orValue('') in ['RuntimeDefault', 'Localhost']
no-sysctls: "!has(object.spec.securityContext.sysctls)"
grace-period: object.spec.terminationGracePeriodSeconds <= 300
