# Pod Security `restricted` (v1.34) and the ten rules, for a Pod or a workload's template.
# It has no helper function, since a call costs OPA as much as a rule, and the lists that rules share are made once.
package system

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

response := {"uid": input.request.uid, "allowed": true} if {
	count(deny) == 0
} else := {"uid": input.request.uid, "allowed": false, "status": {"code": 403, "message": concat("\n", deny)}}

pod := input.request.object if input.request.kind.kind == "Pod"

pod := input.request.object.spec.template if input.request.kind.kind in {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"}

pod := input.request.object.spec.jobTemplate.spec.template if input.request.kind.kind == "CronJob"

spec := pod.spec

containers := array.concat(spec.containers, array.concat(object.get(spec, "initContainers", []), object.get(spec, "ephemeralContainers", [])))

# Every security context, by the start of its message.
contexts := object.union({concat("", ["container ", c.name, ": "]): c.securityContext | c := containers[_]}, {"spec.": spec.securityContext})

deny contains "name-label: the label app.kubernetes.io/name must be set" if {
	pod
	not pod.metadata.labels["app.kubernetes.io/name"]
}

deny contains concat("", ["registry: container ", c.name, ": the image must be from registry.example.com"]) if {
	c := containers[_]
	not startswith(c.image, "registry.example.com/")
}

deny contains concat("", ["no-latest: container ", containers[i].name, ": the tag must not be latest"]) if endswith(containers[i].image, ":latest")

deny contains concat("", ["memory-limit: container ", c.name, ": the memory limit must be set, and at most 2Gi"]) if {
	c := containers[_]
	not c.name in limited
}

limited := {c.name | c := containers[_]; units.parse(c.resources.limits.memory) <= 2147483648}

deny contains concat("", ["cpu-request: container ", c.name, ": the CPU request must be set"]) if {
	c := containers[_]
	not c.resources.requests.cpu
}

deny contains concat("", ["readiness: container ", c.name, ": readinessProbe must be set"]) if {
	c := spec.containers[_]
	not c.readinessProbe
}

deny contains concat("", ["read-only: container ", c.name, ": readOnlyRootFilesystem must be true"]) if {
	c := containers[_]
	not c.securityContext.readOnlyRootFilesystem
}

deny contains concat("", ["no-passwords: container ", containers[i].name, ": ", env.name, " must come from a Secret"]) if {
	env := containers[i].env[_]
	endswith(env.name, "PASSWORD")
	env.value
}

deny contains "no-node-name: nodeName must not be set" if spec.nodeName

deny contains "no-control-plane: its taint must not be tolerated" if spec.tolerations[_].key == "node-role.kubernetes.io/control-plane"

deny contains concat("", ["appArmorProfile: ", key, " must be runtime/default or localhost"]) if {
	value := pod.metadata.annotations[key]
	startswith(key, "container.apparmor.security.beta.kubernetes.io/")
	not value in {"runtime/default", ""}
	not startswith(value, "localhost/")
}

deny contains concat("", ["appArmorProfile: ", at, "appArmorProfile must not be Unconfined"]) if contexts[at].appArmorProfile.type == "Unconfined"

deny contains "hostNamespaces: hostNetwork must not be true" if spec.hostNetwork

deny contains "hostNamespaces: hostPID must not be true" if spec.hostPID

deny contains "hostNamespaces: hostIPC must not be true" if spec.hostIPC

deny contains concat("", ["hostPorts: container ", containers[i].name, ": hostPort must not be set"]) if containers[i].ports[_].hostPort

deny contains concat("", ["hostProbesAndHostLifecycle: container ", c.name, ": a probe must name no host"]) if {
	c := containers[_]
	object.filter(c, ["livenessProbe", "readinessProbe", "startupProbe"])[_][_].host
}

deny contains concat("", ["hostProbesAndHostLifecycle: container ", containers[i].name, ": a hook must name no host"]) if containers[i].lifecycle[_][_].host

deny contains concat("", ["privileged: ", at, "privileged must not be true"]) if contexts[at].privileged

deny contains concat("", ["procMount: ", at, "procMount must be Default"]) if contexts[at].procMount != "Default"

deny contains concat("", ["seLinuxOptions: ", at, "seLinuxOptions.", key, " is not allowed"]) if {
	value := contexts[at].seLinuxOptions[key]
	key != "level"
	not [key, value] in {["type", "container_t"], ["type", "container_init_t"], ["type", "container_kvm_t"], ["type", "container_engine_t"]}
}

deny contains concat("", ["sysctls: ", name, " is not safe"]) if {
	name := spec.securityContext.sysctls[_].name
	not name in {
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies", "net.ipv4.ip_local_reserved_ports",
		"net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
		"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem",
	}
}

deny contains concat("", ["windowsHostProcess: ", at, "hostProcess must not be true"]) if contexts[at].windowsOptions.hostProcess

on_linux := containers if not spec.os.name == "windows"

deny contains concat("", ["allowPrivilegeEscalation: container ", c.name, ": allowPrivilegeEscalation must be false"]) if {
	c := on_linux[_]
	not c.securityContext.allowPrivilegeEscalation == false
}

deny contains concat("", ["capabilities_restricted: container ", c.name, ": capabilities.drop must include ALL"]) if {
	c := on_linux[_]
	not c.name in dropping
}

dropping := {containers[i].name | containers[i].securityContext.capabilities.drop[_] == "ALL"}

deny contains concat("", ["capabilities_restricted: container ", on_linux[i].name, ": only NET_BIND_SERVICE may be added"]) if {
	on_linux[i].securityContext.capabilities.add[_] != "NET_BIND_SERVICE"
}

deny contains concat("", ["restrictedVolumes: volume ", volume.name, " has a type that is not allowed"]) if {
	volume := spec.volumes[_]
	object.filter(volume, ["projected", "configMap", "secret", "emptyDir", "persistentVolumeClaim", "csi", "downwardAPI", "ephemeral", "image"]) == {}
}

deny contains concat("", ["runAsNonRoot: ", at, "runAsNonRoot must be true"]) if contexts[at].runAsNonRoot == false

deny contains concat("", ["runAsNonRoot: container ", c.name, ": runAsNonRoot must be true"]) if {
	object.get(spec.securityContext, "runAsNonRoot", null) == null
	c := containers[_]
	not c.securityContext.runAsNonRoot
}

deny contains concat("", ["runAsUser: ", at, "runAsUser must not be 0"]) if contexts[at].runAsUser == 0

deny contains concat("", ["seccompProfile_restricted: ", at, "seccompProfile must not be Unconfined"]) if {
	contexts[at].seccompProfile.type == "Unconfined"
	on_linux
}

deny contains concat("", ["seccompProfile_restricted: container ", c.name, ": seccompProfile must be set"]) if {
	not spec.securityContext.seccompProfile
	c := on_linux[_]
	not c.securityContext.seccompProfile
}
