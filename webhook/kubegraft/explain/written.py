"""What a live object was before admission, as far as the cluster has a record of that."""

import contextlib
from typing import NamedTuple

import msgspec

from kubegraft.admission import patched_by
from kubegraft.cluster.client import Client, resource_path
from kubegraft.cluster.installed import live_object
from kubegraft.cluster.lookup import ClusterLookup
from kubegraft.core.fieldpaths import with_value
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.controllers import UNKNOWN, WORKLOADS, created_by
from kubegraft.kube.request import GroupVersionKind, UserInfo
from kubegraft.kube.workloads import controller_of
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.policy.values import labels_of
from kubegraft.simulation.requests import resource_of

_IDENTITY = ("name", "generateName", "namespace", "ownerReferences")


class Written(NamedTuple):
    object: JsonObject
    source: str  # in words
    user: UserInfo
    #: False if it has only the fields that were written, with the values that they have now.
    has_values: bool = True


def owners_of(obj: JsonObject, lookup: ClusterLookup) -> list[JsonObject]:
    """The built-in workloads above it, nearest first."""
    owners: list[JsonObject] = []
    while len(owners) < 2 and (reference := controller_of(obj)):
        kind = GroupVersionKind.of(reference)
        resource = resource_of(kind, lookup) if (kind.group, kind.kind) in WORKLOADS else None
        owner = resource and live_object(
            lookup, resource, dig(obj, "metadata", "namespace"), reference["name"]
        )
        if not owner or owner["metadata"]["uid"] != reference["uid"]:
            break
        owners.append(obj := owner)
    return owners


def written_form(live: JsonObject, owners: list[JsonObject], client: Client) -> Written:
    owner = _at_revision(owners[0], live, client) if owners else None
    if owner and (creation := created_by(owner)) and creation.object["kind"] == live["kind"]:
        source = "the template of {kind} {metadata[name]}".format_map(owners[-1])
        return Written(_completed(creation.object, live, owner), source, creation.user)
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        applied = msgspec.json.decode(
            dig(live, "metadata", "annotations", LAST_APPLIED) or "", type=JsonObject
        )
        if all(applied.get(key) == live[key] for key in ("apiVersion", "kind")):
            return Written(_identified(applied, live), "its last kubectl apply", UserInfo())
    records = [each.get("fieldsV1", {}) for each in live["metadata"].get("managedFields", ())]
    owned = _identified(_owned(live, records) if records else live, live)
    return Written(owned, "the fields that its managers wrote", UserInfo(), has_values=False)


def _identified(obj: JsonObject, live: JsonObject) -> JsonObject:
    identity = {key: live["metadata"][key] for key in _IDENTITY if key in live["metadata"]}
    own = obj.get("metadata")
    metadata = {key: it for key, it in own.items() if key not in _IDENTITY} if type(own) is dict else {}
    head = {"apiVersion": live["apiVersion"], "kind": live["kind"]}
    return patched_by.without(obj | head | {"metadata": metadata | identity})


def _at_revision(owner: JsonObject, pod: JsonObject, client: Client) -> JsonObject:
    """A StatefulSet's or DaemonSet's Pod may be from an earlier template."""
    revision = labels_of(pod).get("controller-revision-hash")
    if not revision or owner["kind"] not in ("StatefulSet", "DaemonSet"):
        return owner
    name = revision if owner["kind"] == "StatefulSet" else f"{owner['metadata']['name']}-{revision}"
    stored = client.get(resource_path("apps/v1", "controllerrevisions", pod["metadata"]["namespace"], name))
    template = {key: it for key, it in stored["data"]["spec"]["template"].items() if key != "$patch"}
    return owner | {"spec": owner["spec"] | {"template": template}}


def _completed(made: JsonObject, live: JsonObject, owner: JsonObject) -> JsonObject:
    """With the hashes, ordinal and node that the controller really chose."""
    template = owner["spec"].get("jobTemplate") or owner["spec"]["template"]
    labels, actual = labels_of(made), labels_of(live)
    added = {key: actual.get(key) for key in labels if labels[key] != labels_of(template).get(key)}
    if labels:
        made = with_value(
            made, ("metadata", "labels"), {k: v for k, v in (labels | added).items() if v is not None}
        )
    text = msgspec.json.encode(made["spec"]).decode()
    if owner["kind"] == "StatefulSet":
        text = text.replace(f'{owner["metadata"]["name"]}-0"', f'{live["metadata"]["name"]}"')
    text = text.replace(f'"{UNKNOWN}"', f'"{actual.get("pod-template-hash") or _node_of(live)}"')
    return _identified(made | {"spec": msgspec.json.decode(text)}, live)


def _node_of(pod: JsonObject) -> Json:
    """The one that a DaemonSet has chosen, even if the Pod is not yet scheduled."""
    affinity = ("spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    match dig(pod, *affinity, "nodeSelectorTerms"):
        case [{"matchFields": [{"values": [name]}, *_]}, *_]:
            return name
    return UNKNOWN


def _owned(value: Json, records: list[JsonObject]) -> Json:
    """The parts that managedFields lists. What a webhook has added belongs to no manager."""
    if not any(records):
        return value

    def below(step: str) -> list[JsonObject]:
        return [each[step] for each in records if step in each]

    if type(value) is dict:
        return {key: _owned(it, found) for key, it in value.items() if (found := below(f"f:{key}"))}
    if type(value) is not list:
        return value
    steps = {
        step: msgspec.json.decode(step[2:]) for each in records for step in each if step[:2] in ("k:", "v:")
    }
    items = []
    for item in value:
        for step, key in steps.items():
            if key == item or (step[0] == "k" and type(item) is dict and key.items() <= item.items()):
                items.append(_owned(item, below(step)))
                break
    return items
