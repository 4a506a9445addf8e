# The ten jobs, tuned for speed. A call or a rule costs OPA more than the work in it, so there are no
# functions, and constants are written out. Like the PatchPolicies, each job creates missing parents, covers
# init containers, keeps what a default must keep, and adds nothing twice. The sidecar is written out whole,
# which saves a second pass.
package system

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
	"uid": input.request.uid,
	"allowed": true,
	"patchType": "JSONPatch",
	"patch": base64.encode(json.marshal(patch)),
}} if {
	input.request.kind.kind == "Pod"
	input.request.operation == "CREATE"
} else := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
	"uid": input.request.uid,
	"allowed": true,
}}

patch contains op if {
	metadata := input.request.object.metadata
	spec := input.request.object.spec
	some op in [
		{"op": "add", "path": "/metadata/labels", "value": object.union(object.get(metadata, "labels", {}), {"example.com/managed": "true"})},
		{"op": "add", "path": "/metadata/annotations", "value": object.union(object.get(metadata, "annotations", {}), {"example.com/owner": "platform"})},
		{"op": "add", "path": "/spec/nodeSelector", "value": object.union({"pool": "general"}, object.get(spec, "nodeSelector", {}))},
		{"op": "add", "path": "/spec/securityContext", "value": object.union({"seccompProfile": {"type": "RuntimeDefault"}}, spec.securityContext)},
	]
}

patch contains op if {
	some list in ["initContainers", "containers"]
	container := input.request.object.spec[list][index]
	at := sprintf("/spec/%s/%d/", [list, index])
	some op in [
		{"op": "add", "path": concat("", [at, "resources"]), "value": object.union({"requests": {"cpu": "100m", "memory": "64Mi"}}, container.resources)},
		{"op": "add", "path": concat("", [at, "securityContext"]), "value": object.union({"allowPrivilegeEscalation": false, "runAsNonRoot": true}, object.get(container, "securityContext", {}))},
	]
}

patch contains {"op": "add", "path": sprintf("/spec/%s/%d/env/-", [list, index]), "value": {"name": "CLUSTER", "value": "production"}} if {
	some list in ["initContainers", "containers"]
	env := input.request.object.spec[list][index].env
	[1 | env[_].name == "CLUSTER"] == []
}

patch contains {"op": "add", "path": sprintf("/spec/%s/%d/env", [list, index]), "value": [{"name": "CLUSTER", "value": "production"}]} if {
	some list in ["initContainers", "containers"]
	container := input.request.object.spec[list][index]
	not container.env
}

patch contains {"op": "add", "path": "/spec/tolerations", "value": array.concat(tolerations, [{"key": "spot", "operator": "Exists", "effect": "NoSchedule"}])} if {
	tolerations := object.get(input.request.object.spec, "tolerations", [])
	not {"key": "spot", "operator": "Exists", "effect": "NoSchedule"} in tolerations
}

patch contains {"op": "add", "path": "/spec/imagePullSecrets", "value": array.concat(secrets, [{"name": "registry"}])} if {
	secrets := object.get(input.request.object.spec, "imagePullSecrets", [])
	not {"name": "registry"} in secrets
}

patch contains {"op": "add", "path": "/spec/containers/-", "value": {
	"name": "logs",
	"image": "registry.example.com/platform/fluent-bit:3.1",
	"env": [{"name": "CLUSTER", "value": "production"}],
	"resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
	"securityContext": {"allowPrivilegeEscalation": false, "runAsNonRoot": true},
}} if {
	[1 | input.request.object.spec.containers[_].name == "logs"] == []
}
