# The ten jobs, each the expression of one MutatingAdmissionPolicy. They are JSON Patches, since an
# ApplyConfiguration cannot add to tolerations. The API server runs them in no set order, so the sidecar is
# written out whole, which saves a reinvocation.
label: >-
  has(object.metadata.labels)
  ? [JSONPatch{op: "add", path: "/metadata/labels/example.com~1managed", value: "true"}]
  : [JSONPatch{op: "add", path: "/metadata/labels", value: {"example.com/managed": "true"}}]
annotation: >-
  has(object.metadata.annotations)
  ? [JSONPatch{op: "add", path: "/metadata/annotations/example.com~1owner", value: "platform"}]
  : [JSONPatch{op: "add", path: "/metadata/annotations", value: {"example.com/owner": "platform"}}]
env: >-
  object.spec.containers.transformList(i, c, !has(c.env) || !c.env.exists(e, e.name == "CLUSTER"),
  has(c.env)
  ? JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/env/-",
  value: {"name": "CLUSTER", "value": "production"}}
  : JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/env",
  value: [{"name": "CLUSTER", "value": "production"}]})
requests: >-
  object.spec.containers.transformList(i, c,
  JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/resources/requests", value: {
  "cpu": c.resources.?requests.cpu.orValue("100m"), "memory": c.resources.?requests.memory.orValue("64Mi")}})
security-context: >-
  object.spec.containers.transformList(i, c, !has(c.securityContext),
  JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/securityContext",
  value: {"allowPrivilegeEscalation": false, "runAsNonRoot": true}})
  + object.spec.containers.transformList(i, c,
  has(c.securityContext) && !has(c.securityContext.allowPrivilegeEscalation),
  JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/securityContext/allowPrivilegeEscalation",
  value: false})
  + object.spec.containers.transformList(i, c, has(c.securityContext) && !has(c.securityContext.runAsNonRoot),
  JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/securityContext/runAsNonRoot", value: true})
toleration: >-
  object.spec.tolerations.exists(t, t.?key.orValue("") == "spot") ? []
  : [JSONPatch{op: "add", path: "/spec/tolerations/-",
  value: {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}}]
sidecar: >-
  object.spec.containers.exists(c, c.name == "logs") ? []
  : [JSONPatch{op: "add", path: "/spec/containers/-", value: {
  "name": dyn("logs"),
  "image": dyn("registry.example.com/platform/fluent-bit:3.1"),
  "env": dyn([{"name": "CLUSTER", "value": "production"}]),
  "resources": dyn({"requests": {"cpu": "100m", "memory": "64Mi"}}),
  "securityContext": dyn({"allowPrivilegeEscalation": false, "runAsNonRoot": true})}}]
pull-secret: >-
  !has(object.spec.imagePullSecrets)
  ? [JSONPatch{op: "add", path: "/spec/imagePullSecrets", value: [{"name": "registry"}]}]
  : object.spec.imagePullSecrets.exists(s, s.name == "registry") ? []
  : [JSONPatch{op: "add", path: "/spec/imagePullSecrets/-", value: {"name": "registry"}}]
node-selector: >-
  !has(object.spec.nodeSelector)
  ? [JSONPatch{op: "add", path: "/spec/nodeSelector", value: {"pool": "general"}}]
  : has(object.spec.nodeSelector.pool) ? []
  : [JSONPatch{op: "add", path: "/spec/nodeSelector/pool", value: "general"}]
seccomp: >-
  has(object.spec.securityContext.seccompProfile) ? []
  : [JSONPatch{op: "add", path: "/spec/securityContext/seccompProfile", value: {"type": "RuntimeDefault"}}]
