"""AdmissionReviews as an API server sends them."""

import base64
import json
import uuid

import jsonpatch
import msgspec

from kubegraft.kube.request import Request
from kubegraft.patch.resources import builtin_resources


def review(
    obj, *, operation=None, old=None, user="dev", groups=(), namespace=None, subresource="", version="v1"
):
    """For a DELETE, `obj` is the object that goes."""
    operation = operation or ("UPDATE" if old else "CREATE")
    group, _, object_version = obj["apiVersion"].rpartition("/")
    known = next((r for r in builtin_resources() if (r.group, r.kind) == (group, obj["kind"])), None)
    metadata = obj.get("metadata") or {}
    if obj["kind"] == "Namespace":
        namespace = metadata.get("name")
    elif namespace is None and (known is None or known.namespaced):
        namespace = metadata.get("namespace", "default")
    kind = {"group": group, "version": object_version, "kind": obj["kind"]}
    plural = known.plural if known else obj["kind"].lower() + "s"
    resource = {"group": group, "version": object_version, "resource": plural}
    optional = {"name": metadata.get("name"), "namespace": namespace, "subResource": subresource}
    return {
        "apiVersion": f"admission.k8s.io/{version}",
        "kind": "AdmissionReview",
        "request": {
            "uid": str(uuid.uuid4()),
            "kind": kind,
            "resource": resource,
            "requestKind": kind,
            "requestResource": resource,
            **{key: value for key, value in optional.items() if value},
            "operation": operation,
            "userInfo": {"username": user, "groups": [*groups, "system:authenticated"]},
            "object": None if operation == "DELETE" else obj,
            "oldObject": obj if operation == "DELETE" else old,
            "dryRun": False,
        },
    }


def request(obj, **details):
    return msgspec.convert(review(obj, **details)["request"], Request)


def patched(obj, response):
    """`obj` after the patch in the `response` part of an answer."""
    return jsonpatch.apply_patch(obj, json.loads(base64.b64decode(response.get("patch", "W10="))))
