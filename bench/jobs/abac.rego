# ABAC over lines that are indexed by subject, as data.users[name] and data.groups[name]. A call costs OPA
# more than the work in it, so the test of a line is written out each time. It stops at the first that grants.
package system

main := {"apiVersion": input.apiVersion, "kind": "SubjectAccessReview", "status": {"allowed": grants_access}} if {
	input.kind == "SubjectAccessReview"
}

main := {"apiVersion": input.apiVersion, "kind": "AdmissionReview", "response": {"uid": input.request.uid, "allowed": admits}} if {
	input.kind == "AdmissionReview"
}

default grants_access := false

grants_access if {
	action := input.spec.resourceAttributes
	namespaces := {"*", action.namespace}
	line := data.users[input.spec.user][_]
	namespaces[line.namespace]
	line.resource in {"*", action.resource}
	line.apiGroup in {"*", object.get(action, "group", "")}
	true in {line.readonly == false, action.verb in {"get", "list", "watch"}}
} else if {
	action := input.spec.resourceAttributes
	namespaces := {"*", action.namespace}
	line := data.groups[input.spec.groups[_]][_]
	namespaces[line.namespace]
	line.resource in {"*", action.resource}
	line.apiGroup in {"*", object.get(action, "group", "")}
	true in {line.readonly == false, action.verb in {"get", "list", "watch"}}
}

default admits := false

# Admission sees only writes.
admits if {
	namespaces := {"*", input.request.namespace}
	line := data.users[input.request.userInfo.username][_]
	namespaces[line.namespace]
	line.resource in {"*", input.request.resource.resource}
	line.apiGroup in {"*", input.request.resource.group}
	line.readonly == false
} else if {
	namespaces := {"*", input.request.namespace}
	line := data.groups[input.request.userInfo.groups[_]][_]
	namespaces[line.namespace]
	line.resource in {"*", input.request.resource.resource}
	line.apiGroup in {"*", input.request.resource.group}
	line.readonly == false
}
