# ABAC over lines that are indexed by subject, as data.users[name] and data.groups[name].
package system

main := {
	"apiVersion": input.apiVersion,
	"kind": input.kind,
	"status": {"allowed": allows(input.spec.user, input.spec.groups, input.spec.resourceAttributes)},
} if {
	input.kind == "SubjectAccessReview"
}

main := {
	"apiVersion": input.apiVersion,
	"kind": input.kind,
	"response": {"uid": request.uid, "allowed": allows(request.userInfo.username, request.userInfo.groups, action)},
} if {
	input.kind == "AdmissionReview"
	request := input.request
	action := {
		"verb": lower(request.operation),
		"namespace": request.namespace,
		"group": request.resource.group,
		"resource": request.resource.resource,
	}
}

allows(user, groups, action) if {
	grants(data.users[user][_], action)
} else if {
	grants(data.groups[groups[_]][_], action)
} else := false

grants(line, action) if {
	line.namespace in {"*", action.namespace}
	line.resource in {"*", action.resource}
	line.apiGroup in {"*", object.get(action, "group", "")}
	true in {line.readonly == false, action.verb in {"get", "list", "watch"}}
}
