"""The annotation that names the PatchPolicies which have changed an object.

A request may come with it: from the stored object, from our own earlier call when the API server calls again,
or from a client. The API server notes in `managedFields` what a client has written, and does so before
admission. So a value that a field manager owns is a client's, and one that nobody owns is ours.
"""

from collections.abc import Iterable
from typing import Final

import msgspec

from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.request import Request
from kubegraft.kube.workloads import controller_of
from kubegraft.patch import pointer
from kubegraft.policy.policy_set import PolicySet

PATCHED_BY: Final = "kubegraft.io/patched-by"

_POINTER: Final = pointer.join(("metadata", "annotations", PATCHED_BY))
_OWNED = ("fieldsV1", "f:metadata", "f:annotations", f"f:{PATCHED_BY}")
_MAX_ANNOTATIONS = 256 << 10  # the API server's limit, in bytes
# A binding's annotations go to its Pod, and an access review may have none.
_NEVER_STORED = frozenset(
    {"bindings", "subjectaccessreviews", "localsubjectaccessreviews", "selfsubjectaccessreviews"}
)


def names_in(obj: Json) -> list[str]:
    """Empty if a client wrote the annotation."""
    value = _value(obj)
    return value.split(",") if value and not is_from_a_client(obj) else []


def is_on(obj: Json) -> bool:
    return _value(obj) is not None


def is_from_a_client(obj: Json) -> bool:
    records = dig(obj, "metadata", "managedFields")
    return type(records) is list and any(dig(record, *_OWNED) is not None for record in records)


def annotated(
    request: Request, patched: JsonObject, findings: Iterable[Finding], policies: PolicySet
) -> JsonObject:
    """`patched` itself, unless a policy has changed it or a client is writing the annotation."""
    received = request.object
    sent = _value(received)
    if sent is None and patched is received:
        return patched
    if request.sub_resource or request.resource.resource in _NEVER_STORED:
        return patched
    names = {each.name for each in findings if each.is_applied and _changes_more(each)}
    if sent is None:
        return _with(patched, names)
    if request.kind.kind == "ReplicaSet" and dig(controller_of(patched), "kind") == "Deployment":
        return patched  # its controller copies the Deployment's, and would do so again after each change
    is_new = sent != _value(request.old_object)
    is_forged = is_new and is_from_a_client(received)
    if patched is received and not is_forged:
        return patched
    if is_new and not is_forged:  # we are being called again
        claimed = set(sent.split(","))
        names |= claimed & {*names_in(request.old_object), *(each.name for each in policies.policies)}
    else:
        names.update(names_in(request.old_object))
    return _with(_disowned(patched), names)


def hidden(request: Request) -> Request:
    """For the checks, which must not hold the annotation against the user who sent the object."""
    new, old = request.object, request.old_object
    if not (is_on(new) or is_on(old)):
        return request
    return msgspec.structs.replace(request, object=new and without(new), old_object=old and without(old))


def without(obj: JsonObject) -> JsonObject:
    return _removed(obj, ("metadata", "annotations", PATCHED_BY)) if is_on(obj) else obj


def _value(obj: Json) -> str | None:
    value = dig(obj, "metadata", "annotations", PATCHED_BY)
    return value if type(value) is str else None


def _changes_more(finding: Finding) -> bool:
    """Than the annotation, as a policy does that removes all but some."""
    changes = finding.changes
    return len(changes) != 1 or changes[0].path != _POINTER


def _with(obj: JsonObject, names: set[str]) -> JsonObject:
    metadata = obj.get("metadata") or {}
    annotations = (metadata.get("annotations") or {}) | {PATCHED_BY: ",".join(sorted(names))}
    if not names or _are_too_long(annotations):
        return without(obj)
    return obj | {"metadata": metadata | {"annotations": annotations}}


def _are_too_long(annotations: JsonObject) -> bool:
    if len(msgspec.json.encode(annotations)) <= _MAX_ANNOTATIONS:  # quicker, and never less
        return False
    return sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > _MAX_ANNOTATIONS


def _disowned(obj: JsonObject) -> JsonObject:
    """The value is about to be ours."""
    if not is_from_a_client(obj):
        return obj
    records = [
        each if dig(each, *_OWNED) is None else each | {"fieldsV1": _removed(each["fieldsV1"], _OWNED[1:])}
        for each in obj["metadata"]["managedFields"]
    ]
    return obj | {"metadata": obj["metadata"] | {"managedFields": records}}


def _removed(tree: JsonObject, path: tuple[str, ...]) -> JsonObject:
    """Also removes the maps that this leaves empty."""
    result = tree.copy()
    if path[1:] and (rest := _removed(tree[path[0]], path[1:])):
        result[path[0]] = rest
    else:
        del result[path[0]]
    return result
