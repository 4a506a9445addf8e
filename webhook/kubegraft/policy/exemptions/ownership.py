"""Whether an object is a workload, or was made for it by Kubernetes' controllers.

Anyone can write an ownerReference, so by itself it is only a claim. For a new object, the proof is that a
controller sends it. For a stored one, it is the API server's record of who wrote which field. A Deployment's
or CronJob's Pod has one more link, a ReplicaSet or a Job, which is read and held against the workload.

A client can write that record too, so while an Exemption names workloads, `without_false_claims` corrects it
as it is written. An older one was not checked, so it never excuses a first violation: see `may_be_a_fake`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.identities import (
    CONTROLLER_MANAGER,
    GARBAGE_COLLECTOR,
    controller_account,
    is_control_plane,
)
from kubegraft.kube.request import GroupVersionResource, Request
from kubegraft.kube.workloads import controller_of
from kubegraft.policy.expressions.context import EvalContext


class _Controller(NamedTuple):
    group: str
    account: str
    makes: str


WORKLOAD_KINDS = {
    "CronJob": _Controller("batch", "cronjob", "Job"),
    "DaemonSet": _Controller("apps", "daemon-set", "Pod"),
    "Deployment": _Controller("apps", "deployment", "ReplicaSet"),
    "Job": _Controller("batch", "job", "Pod"),
    "ReplicaSet": _Controller("apps", "replicaset", "Pod"),
    "ReplicationController": _Controller("", "replication", "Pod"),
    "StatefulSet": _Controller("apps", "statefulset", "Pod"),
}
_MADE_BY = {each.makes: kind for kind, each in WORKLOAD_KINDS.items() if each.makes != "Pod"}
_MADE = {("", "Pod"), ("apps", "ReplicaSet"), ("batch", "Job")}
_RELEASERS = {
    CONTROLLER_MANAGER,
    GARBAGE_COLLECTOR,
    *(controller_account(each.account) for each in WORKLOAD_KINDS.values()),
}
# A field manager is named after its program.
_CONTROLLER_PROGRAMS = {"kube-controller-manager", "k3s"}
# Controllers and built-in admission change these in every Pod.
_NOT_AS_IN_THE_TEMPLATE = ("affinity", "containers", "initContainers", "tolerations", "volumes")


class Workload(NamedTuple):
    kind: str
    name: str


class _Claims(NamedTuple):
    """What an object's `managedFields` say of the controllers."""

    made: bool  # one wrote its spec and its owner
    template: bool  # nobody else wrote its template


def claimed_workloads(context: EvalContext) -> list[Workload]:
    """By names alone: the object itself, its controller, and the workload that that is named after."""
    target = context.target
    claims = [Workload(target.kind, _own_name(context))] if _is_workload(target.group, target.kind) else []
    if (target.group, target.kind) in _MADE and (owner := _owner(_subject(context), target.kind)):
        claims.append(owner)
        if owner.kind in _MADE_BY:
            claims.append(Workload(_MADE_BY[owner.kind], owner.name.rpartition("-")[0]))
    return claims


def is_proven(claim: Workload, context: EvalContext) -> bool:
    """For one of `claimed_workloads`."""
    if claim.kind == context.target.kind:
        return True
    obj, request = _subject(context), context.request
    owner = _owner(obj, context.target.kind)
    assert owner
    user = request.user_info.username
    if request.operation == "CREATE" and not context.is_detached and user:  # `scan` has no user
        if user not in (CONTROLLER_MANAGER, controller_account(WORKLOAD_KINDS[owner.kind].account)):
            return False
    elif not _was_made_by_a_controller(obj, owner) or _is_being_taken_over(context):
        return False
    if claim == owner:
        return True
    link = _read_owner(obj, owner, context)
    if link is None or _owner(link, owner.kind) != claim:
        return False
    workload = _read_owner(link, claim, context)
    return workload is not None and _is_a_revision(link, workload)


def made_for(kind: str) -> list[tuple[str, str]]:
    """The group and kind of each object that controllers make for a workload of this kind."""
    return [each for each in _MADE if each[1] in ("Pod", WORKLOAD_KINDS[kind].makes)]


def without_false_claims(request: Request, obj: JsonObject) -> JsonObject:
    """Renames the controllers' records in `managedFields` if this write would make them vouch for too much.

    That is so if a client writes such a record, or changes the template under one. It is also so if the
    object gets another owner, even by a controller: it was not made for the workload that adopts it.
    """
    if request.sub_resource or (request.kind.group, request.kind.kind) not in _MADE:
        return obj
    old, is_trusted = request.old_object, is_control_plane(request.user_info)
    if (old is None and is_trusted) or not any(claims := _claims(obj)):
        return obj
    if old and controller_of(obj) in (controller_of(old), None):
        has_gained = any(now and not before for now, before in zip(claims, _claims(old), strict=True))
        is_edited = dig(obj, "spec", "template") != dig(old, "spec", "template")
        if is_trusted or not (has_gained or is_edited):
            return obj
    records = [
        each | {"manager": f"unverified-{each['manager']}"}
        if each.get("manager") in _CONTROLLER_PROGRAMS and not each.get("subresource")
        else each
        for each in obj["metadata"]["managedFields"]
    ]
    return obj | {"metadata": obj["metadata"] | {"managedFields": records}}


def may_be_a_fake(context: EvalContext) -> bool:
    """Whether it updates a Pod that names an owner, and yet does not run what that owner's template says.

    Such a Pod may still be real, if it was patched or its owner has changed. If it offends already, it is:
    a client's own Pod would have been refused.
    """
    pod = context.request.old_object
    if context.target.kind != "Pod" or context.request.operation != "UPDATE" or not _is_from_a_cluster(pod):
        return False
    assert pod
    owner = _owner(pod, "Pod")
    template = owner and dig(_read_owner(pod, owner, context), "spec", "template", "spec")
    return not (template and _runs(pod["spec"], template))


def _runs(spec: JsonObject, template: JsonObject) -> bool:
    def containers(of: JsonObject) -> list[JsonObject]:
        return [
            each | {"volumeMounts": None, "resources": dig(each, "resources", "limits")}
            for each in (*of.get("initContainers", ()), *of["containers"])
        ]

    return (
        containers(spec) == containers(template)
        and all(volume in spec.get("volumes", ()) for volume in template.get("volumes", ()))
        and all(spec.get(key) == template[key] for key in template if key not in _NOT_AS_IN_THE_TEMPLATE)
    )


def _own_name(context: EvalContext) -> str:
    """A prefix under `generateName` is not the name, though `prefix*` covers both."""
    return context.request.name or dig(context.object, "metadata", "name") or f"{context.name}?"


def _subject(context: EvalContext) -> JsonObject:
    """As it is stored, if it is."""
    return context.parent if context.is_detached else context.request.old_object or context.object or {}


def _is_workload(group: str, kind: str) -> bool:
    return kind in WORKLOAD_KINDS and WORKLOAD_KINDS[kind].group == group


def _owner(obj: JsonObject, kind: str) -> Workload | None:
    """The controller that the object names, if that is a workload which makes objects of this kind."""
    reference = controller_of(obj) or {}
    owner = Workload(str(reference.get("kind")), str(reference.get("name")))
    group = str(reference.get("apiVersion")).rpartition("/")[0]
    return owner if _is_workload(group, owner.kind) and WORKLOAD_KINDS[owner.kind].makes == kind else None


def _is_being_taken_over(context: EvalContext) -> bool:
    """Whether it gets another owner or template. A controller may release it, as under `--cascade=orphan`."""
    if context.is_detached or not context.object or context.request.user_info.username in _RELEASERS:
        return False
    new, old = context.object, _subject(context)
    has_new_template = dig(new, "spec", "template") != dig(old, "spec", "template")
    return has_new_template or controller_of(new) != controller_of(old)


def _was_made_by_a_controller(obj: JsonObject, owner: Workload) -> bool:
    if not _is_from_a_cluster(obj):
        return True
    metadata = obj["metadata"]
    # An object that a controller made for another workload, and this one adopted, has the other's name.
    is_named_after_it = metadata["name"].startswith(f"{owner.name}-"[:50])
    return is_named_after_it and _claims(obj).made


def _claims(obj: JsonObject) -> _Claims:
    makers = {*_managers(obj, "f:spec")} & {*_managers(obj, "f:metadata", "f:ownerReferences")}
    writers = {*_managers(obj, "f:spec", "f:template")}
    return _Claims(bool(makers & _CONTROLLER_PROGRAMS), bool(writers) and writers <= _CONTROLLER_PROGRAMS)


def _read_owner(obj: JsonObject, owner: Workload, context: EvalContext) -> JsonObject | None:
    """Once for each request. None if it is gone, or if another has taken its name."""
    known = context.looked_up
    if owner not in known:
        group, plural = WORKLOAD_KINDS[owner.kind].group, f"{owner.kind.lower()}s"
        resource = GroupVersionResource(group=group, version="v1", resource=plural)
        known[owner] = context.lookup.get(resource, context.request.namespace, owner.name)
    found, uid = known[owner], dig(controller_of(obj), "uid")
    return found if not uid or dig(found, "metadata", "uid") in (uid, None) else None


def _is_a_revision(link: JsonObject, workload: JsonObject) -> bool:
    """Whether a ReplicaSet or Job holds the workload's template: the present one, or an earlier one."""
    template = dig(workload["spec"].get("jobTemplate", workload), "spec", "template")
    if _is_a_copy(dig(link, "spec", "template"), template) or not _is_from_a_cluster(link):
        return True
    if any(each.get("uid") == link["metadata"]["uid"] for each in dig(workload, "status", "active") or ()):
        return True
    records = dig(workload, "metadata", "managedFields") or ()
    edits = [each.get("time", "") for each in records if dig(each, "fieldsV1", "f:spec")]
    is_earlier = link["metadata"]["creationTimestamp"] <= max(edits, default="")
    return is_earlier and _claims(link).template


def _is_a_copy(copy: Json, template: Json) -> bool:
    """Labels aside, to which controllers add."""
    parts = (("spec",), ("metadata", "annotations"))
    return all(dig(copy, *part) == dig(template, *part) for part in parts)


def _is_from_a_cluster(obj: Json) -> bool:
    """An object in a test or a preview has no history, and is taken at its word."""
    return bool(dig(obj, "metadata", "creationTimestamp") and dig(obj, "metadata", "uid"))


def _managers(obj: JsonObject, *field: str) -> Iterator[str]:
    for record in dig(obj, "metadata", "managedFields") or ():
        if dig(record, "fieldsV1", *field) is not None and not record.get("subresource"):
            yield record.get("manager", "")
