# The ten jobs as one set of JSON Patch operations. Like the PatchPolicies, each creates missing parents,
# keeps what a default must keep, and adds nothing twice. The sidecar is written out whole, which saves
# OPA a second pass.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {
	"uid": input.request.uid,
	"allowed": true,
	"patchType": "JSONPatch",
	"patch": base64.encode(json.marshal(patch)),
} if {
	input.request.kind.kind == "Pod"
	input.request.operation == "CREATE"
} else := {"uid": input.request.uid, "allowed": true}

add(path, value) := {"op": "add", "path": path, "value": value}

set_in(owner, at, field, key, value) := add(concat("/", [at, field, replace(key, "/", "~1")]), value) if {
	owner[field]
} else := add(concat("/", [at, field]), {key: value})

append_to(owner, at, field, item) := add(concat("/", [at, field, "-"]), item) if {
	owner[field]
} else := add(concat("/", [at, field]), [item])

fill(owner, at, field, defaults) := add(concat("/", [at, field]), object.union(defaults, object.get(owner, field, {})))

has_named(items, name) if items[_].name == name

requests := {"cpu": "100m", "memory": "64Mi"}

security_context := {"allowPrivilegeEscalation": false, "runAsNonRoot": true}

variable := {"name": "CLUSTER", "value": "production"}

toleration := {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}

spec := input.request.object.spec

containers[concat("/", ["/spec", list, format_int(index, 10)])] := container if {
	some list in ["initContainers", "containers"]
	some index, container in spec[list]
}

patch contains set_in(input.request.object.metadata, "/metadata", "labels", "example.com/managed", "true")

patch contains set_in(input.request.object.metadata, "/metadata", "annotations", "example.com/owner", "platform")

patch contains append_to(container, at, "env", variable) if {
	some at, container in containers
	not has_named(object.get(container, "env", []), "CLUSTER")
}

patch contains fill(container.resources, concat("/", [at, "resources"]), "requests", requests) if {
	some at, container in containers
}

patch contains fill(container, at, "securityContext", security_context) if some at, container in containers

patch contains append_to(spec, "/spec", "tolerations", toleration) if not toleration in object.get(spec, "tolerations", [])

patch contains add("/spec/containers/-", {
	"name": "logs",
	"image": "registry.example.com/platform/fluent-bit:3.1",
	"env": [variable],
	"resources": {"requests": requests},
	"securityContext": security_context,
}) if {
	not has_named(spec.containers, "logs")
}

patch contains append_to(spec, "/spec", "imagePullSecrets", {"name": "registry"}) if {
	not has_named(object.get(spec, "imagePullSecrets", []), "registry")
}

patch contains set_in(spec, "/spec", "nodeSelector", "pool", "general") if not spec.nodeSelector.pool

patch contains set_in(spec, "/spec", "securityContext", "seccompProfile", {"type": "RuntimeDefault"}) if {
	not spec.securityContext.seccompProfile
}
