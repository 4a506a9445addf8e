"""Takes back what a step has done to a field that must not change.

The API server refuses an update to an immutable field, so a new policy would block every update of an older
object. There, a policy may alter only what the request itself changes.
The labels that a controller selects by are kept too.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubegraft.core.fieldpaths import EVERY, expand, follow, with_value
from kubegraft.core.jsonvalues import Json, JsonObject, dig, same
from kubegraft.kube import constraints, quantities
from kubegraft.kube.mutability import DROPPED, IMMUTABLE_ANNOTATIONS, MUTABLE, ONE_WAY, Mutable
from kubegraft.kube.request import Request
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.kube.workloads import controller_of, is_mirror
from kubegraft.patch import Schema, schema_for
from kubegraft.policy.mutation import consequences, owners
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.requested import keep_to_request
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot
from kubegraft.policy.values import labels_of

_LABELS = ("metadata", "labels")
_ANNOTATIONS = ("metadata", "annotations")
_HOLDING_UP_DELETION = (("metadata", "finalizers"), ("metadata", "ownerReferences"))
_TEMPLATE_LABELS = ("spec", "template", "metadata", "labels")
_UNCHANGING = re.compile(r"self(\.\w+|)==oldSelf\1|oldSelf(\.\w+|)==self\2")

_IMMUTABLE = "it lies in an immutable part of the object"
_FOUND_BY_IT = "its controller may select by this label"
_MIRROR = "a mirror Pod only stands for one that a kubelet runs from a file"
_BEING_DELETED = "the object is being deleted"
_SELECTED = "the selector tests this label, and cannot change"
_COMPARED = "the Deployment would replace a ReplicaSet that differs from its template"
_NO_SUCH_MOUNT = "an ephemeral container can mount only a whole volume that its Pod has"


class FieldLock(NamedTuple):
    #: What it protects.
    path: tuple[str, ...]
    #: Why, for the finding. Without one, there is no finding.
    reason: str
    #: Takes back what a step should not have done. Returns the very same object if there is nothing.
    apply: Callable[[JsonObject], JsonObject]

    def is_touched(self, before: Json, after: Json) -> bool:
        return dig(after, *self.path) is not dig(before, *self.path)

    def objects_to(self, before: Json, after: Json) -> bool:
        return self.is_touched(before, after) and not same(self.apply(after), after)


def off_limits(request: Request) -> FieldLock | None:
    """For a mirror Pod, and for a request that only helps a deletion along."""
    new, old = request.object, request.old_object
    if request.kind.kind == "Pod" and not request.kind.group and is_mirror(new):
        return FieldLock((), _MIRROR, lambda _: new or {})
    if _is_being_deleted(old) and (request.sub_resource == "status" or _content(new) == _content(old)):
        return FieldLock((), _BEING_DELETED, lambda _: new or {})
    return None


def _is_being_deleted(obj: Json) -> bool:
    return obj is not None and bool(dig(obj, "metadata", "deletionTimestamp"))


def _content(obj: Json) -> JsonObject:
    kept = {key: dig(obj, "metadata", key) for key in ("labels", "annotations")}
    return dict(obj) | {"metadata": kept, "status": None}


def locks_for_subresource(draft: Draft) -> list[FieldLock]:
    """For the update of the whole object that a `scale` or a `resize` amounts to."""
    request = draft.request
    root = Slot(schema_for(request.kind.api_version, request.kind.kind) or ANY_SCHEMA)
    old, new = request.old_object or {}, request.object or {}
    return [_immutable((), root, _without_resized(old, new), new, "")]


def _without_resized(old: JsonObject, new: JsonObject) -> JsonObject:
    """A request and its limit move together: if a resize changes one, both count as changed."""
    for name in ("containers", "initContainers"):
        for limit in expand(new, ("spec", name, EVERY, "resources", "limits", EVERY)):
            amounts = [limit, (*limit[:-2], "requests", limit[-1])]
            if any(follow(old, each) != follow(new, each) for each in amounts):
                for path in (each for each in amounts if follow(old, each) == follow(new, each) != [None]):
                    old = with_value(old, path, "")
    return old


def locks_for(draft: Draft) -> list[FieldLock]:
    request = draft.request
    kind, new, old = f"{request.kind.group}/{request.kind.kind}", request.object or {}, request.old_object
    locks: list[FieldLock] = []
    if kind in constraints.FOUND_BY_LABELS and (controller := controller_of(new)):
        locks.append(_keeping_for(controller, draft))
        if kind == "apps/ReplicaSet" and controller.get("kind") == "Deployment":
            locks.append(_fixed(("spec",), new, _COMPARED))
    if request.operation == "UPDATE" and old:
        root = Slot(schema_for(request.kind.api_version, request.kind.kind) or ANY_SCHEMA)
        if _is_being_deleted(old):
            locks += [_fixed(path, new, _BEING_DELETED) for path in _HOLDING_UP_DELETION]
            locks.append(_immutable((), root, old, new, _BEING_DELETED))
        immutable = [_immutable(path, root, old, new) for path in _immutable_paths(kind, request, old)]
        locks += [_except(MUTABLE[kind], each, old) for each in immutable] if kind in MUTABLE else immutable
        locks += [_fixed(path, new, _IMMUTABLE) for path in DROPPED.get(kind, ()) if not dig(old, *path)]
        if kind in ONE_WAY:
            locks.append(_one_way(*ONE_WAY[kind], old, new))
        if kind in IMMUTABLE_ANNOTATIONS:
            locks.append(_keeping_annotations(IMMUTABLE_ANNOTATIONS[kind], old, new))
        if root.schema is ANY_SCHEMA:
            locks.append(_immutable_by_crd(draft, old, new))
        if ("spec", "selector") in constraints.IMMUTABLE.get(kind, ()):
            locks.append(_keeping(_TEMPLATE_LABELS, _selected_labels(old, new), _SELECTED))
        if kind == "/Pod" and new.get("spec") != old.get("spec"):
            locks.insert(0, _without_impossible_mounts(new))
    return locks


def _immutable_paths(kind: str, request: Request, old: JsonObject) -> Iterator[tuple[str, ...]]:
    if request.sub_resource == "ephemeralcontainers":
        yield from [("metadata",), ("spec",), ("status",)]  # the API server would keep nothing else
        return
    yield from [("metadata", "name"), ("metadata", "namespace")]
    yield from constraints.IMMUTABLE.get(kind, ())
    if kind in ("/ConfigMap", "/Secret") and old.get("immutable"):
        yield from constraints.SEALED_BY_IMMUTABLE


def _selected_labels(old: JsonObject, new: JsonObject) -> JsonObject:
    """The template's labels that the selector tests, and that the request leaves as they are (or absent)."""
    tested = owners.tested_labels(dig(old, "spec", "selector"))
    stored, sent = (labels_of(dig(each, "spec", "template")) for each in (old, new))
    return {key: sent.get(key) for key in tested if sent.get(key) == stored.get(key)}


def _keeping_for(controller: JsonObject, draft: Draft) -> FieldLock:
    """The owner is looked up only once a step has changed a label that the object came with."""
    labels = labels_of(draft.request.object)
    lock: FieldLock | None = None

    def revert(obj: JsonObject) -> JsonObject:
        nonlocal lock
        if labels.items() <= labels_of(obj).items():
            return obj
        if lock is None:
            read = owners.labels_read_by(controller, draft.request.namespace, draft.lookup)
            lock = _keeping(_LABELS, {key: labels[key] for key in labels if read is None or key in read}, "")
        return lock.apply(obj)

    return FieldLock(_LABELS, _FOUND_BY_IT, revert)


def _keeping_annotations(prefixes: tuple[str, ...], old: JsonObject, new: JsonObject) -> FieldLock:
    def revert(obj: JsonObject) -> JsonObject:
        stored, sent, patched = (dig(each, *_ANNOTATIONS) or {} for each in (old, new, obj))
        for key in sent | patched:
            if key.startswith(prefixes) and patched.get(key) not in (sent.get(key), stored.get(key)):
                obj = with_value(obj, (*_ANNOTATIONS, key), sent.get(key, stored.get(key)))
        return obj if sent or dig(obj, *_ANNOTATIONS) != {} else with_value(obj, _ANNOTATIONS, None)

    return FieldLock(_ANNOTATIONS, "the annotation is immutable", revert)


def _one_way(path: tuple[str, ...], direction: int, old: JsonObject, new: JsonObject) -> FieldLock:
    """The stored amount is as near as the object can come to one that lies the other way."""

    def revert(obj: JsonObject) -> JsonObject:
        stored, patched = (quantities.parse(dig(each, *path)) for each in (old, obj))
        if stored is None or dig(obj, *path) == dig(new, *path):
            return obj
        is_allowed = patched is not None and (patched - stored) * direction >= 0
        return obj if is_allowed else with_value(obj, path, dig(old, *path))

    return FieldLock(path, f"an update can only {'raise' if direction > 0 else 'lower'} it", revert)


def _fixed(path: tuple[str, ...], new: JsonObject, reason: str) -> FieldLock:
    return _immutable(path, Slot(ANY_SCHEMA), new, new, reason)


def _keeping(path: tuple[str, ...], members: JsonObject, reason: str) -> FieldLock:
    def revert(obj: JsonObject) -> JsonObject:
        current = dig(obj, *path) or {}
        if not members.items() <= current.items():
            for key, value in members.items():
                if current.get(key) != value:
                    obj = with_value(obj, (*path, key), value)
        return obj

    return FieldLock(path, reason, revert)


def _immutable(
    path: tuple[str, ...], root: Slot, old: JsonObject, new: JsonObject, reason: str = _IMMUTABLE
) -> FieldLock:
    slot, sent, stored = slot_at(root, path), dig(new, *path), dig(old, *path)
    is_untouched: bool | None = None  # most updates never need to know

    def revert(obj: JsonObject) -> JsonObject:
        nonlocal is_untouched
        if (patched := dig(obj, *path)) is sent:
            return obj
        is_untouched = same(stored, sent) if is_untouched is None else is_untouched
        allowed = sent if is_untouched else keep_to_request(stored, sent, patched, slot)
        return obj if allowed is patched else with_value(obj, path, allowed)

    return FieldLock(path, reason, revert)


def _except(exceptions: list[Mutable], lock: FieldLock, old: JsonObject) -> FieldLock:
    def revert(patched: JsonObject) -> JsonObject:
        obj = lock.apply(patched)
        for path in (path for each in exceptions if each.when(old, patched) for path in each.paths):
            if dig(obj, *path) is not dig(patched, *path):
                obj = with_value(obj, path, dig(patched, *path))
        return patched if same(obj, patched) else obj

    # A change elsewhere in the spec can end an exception.
    return lock._replace(path=lock.path[:1] if lock.path[0] == "spec" else lock.path, apply=revert)


def _immutable_by_crd(draft: Draft, old: JsonObject, new: JsonObject) -> FieldLock:
    """The CRD is looked up only once a step has changed the spec."""

    def revert(obj: JsonObject) -> JsonObject:
        schema = draft.layout().schema
        for path in filter(None, _declared_immutable(schema)):
            obj = _immutable(path, Slot(schema), old, new).apply(obj)
        return obj

    return FieldLock(("spec",), "the CRD makes it immutable", revert)


def _without_impossible_mounts(new: JsonObject) -> FieldLock:
    """A Pod gains no volume for its ephemeral container, which cannot mount a part of one either."""
    sent = {each.get("name"): each for each in dig(new, "spec", "ephemeralContainers") or ()}
    own_mounts = {
        (name, dig(mount, "name"), dig(mount, "mountPath"))
        for name, each in sent.items()
        for field in consequences.MOUNT_LISTS
        for mount in each.get(field) or ()
    }

    def revert(pod: JsonObject) -> JsonObject:
        volumes = consequences.volume_names(pod["spec"])

        def is_impossible(container: JsonObject, mount: Json) -> bool:
            if (container.get("name"), mount.get("name"), mount.get("mountPath")) in own_mounts:
                return False
            return mount.get("name") not in volumes or bool(mount.get("subPath") or mount.get("subPathExpr"))

        spec = consequences.without_mounts(pod["spec"], is_impossible, ("ephemeralContainers",))
        if spec is pod["spec"]:
            return pod
        # An emptied list must not be left behind as a change.
        containers = [
            {key: each[key] for key in each if each[key] != [] or key in sent.get(each.get("name"), ())}
            for each in spec["ephemeralContainers"]
        ]
        return pod | {"spec": spec | {"ephemeralContainers": containers}}

    return FieldLock(("spec", "ephemeralContainers"), _NO_SUCH_MOUNT, revert)


@functools.lru_cache(maxsize=256)
def _declared_immutable(schema: Schema) -> list[tuple[str, ...]]:
    """The fields, outside lists, of which a CRD says `self == oldSelf`."""
    rules = [_UNCHANGING.fullmatch("".join(rule.split())) for rule in schema.validation_rules]
    paths = [tuple((rule[1] or rule[2] or "").split(".")[1:]) for rule in rules if rule]
    for name, field in schema.fields.items():
        if field.custom:
            paths += [(name, *path) for path in _declared_immutable(field)]
    return paths
