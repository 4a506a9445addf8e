"""Keeps a Pod in step with built-in admission, which acted on it before the webhook and does so again after.

What it derived from a field that a step changes is taken out, so that it can derive it anew. A value that it
would refuse fails the policy. A class or an account is read only once such a field has changed.
"""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

from kubegraft.core.fieldpaths import follow, spell_field, with_value
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints import DERIVED
from kubegraft.kube.constraints.terms import maps
from kubegraft.kube.defaulting.builtin_admission import TOKEN_VOLUME_PREFIX
from kubegraft.kube.defaulting.cluster_defaults import priority_class_of, priority_of
from kubegraft.patch import pointer
from kubegraft.policy.expressions.computed import Computed
from kubegraft.policy.mutation.consequences import without_orphaned_mounts
from kubegraft.policy.mutation.draft import Draft, Layout
from kubegraft.policy.mutation.edits import Calling, Edit
from kubegraft.policy.pod_completion import PodCompletion
from kubegraft.policy.slots import Slot

_PRIORITY_CLASS, _RUNTIME_CLASS = "priorityClassName", "runtimeClassName"
_ACCOUNT, _OLD_ACCOUNT = "serviceAccountName", "serviceAccount"
_AUTOMOUNT, _SECRETS = "automountServiceAccountToken", "imagePullSecrets"


class _Change(NamedTuple):
    """What one step has done to a Pod's spec."""

    draft: Draft
    before: JsonObject
    #: The fields of the spec that its fragment has.
    named: Collection[str]
    overwrite: bool

    def alters(self, spec: JsonObject, field: str) -> bool:
        return spec.get(field) != self.before.get(field)

    @property
    def received(self) -> JsonObject:
        return dig(self.draft.request.object, "spec") or {}

    def read(self, kind: str, name: str = "") -> list[JsonObject]:
        """Nothing on an update, where the spec is not patched."""
        request = self.draft.request
        return (
            [] if request.old_object else PodCompletion(self.draft.lookup, request.namespace).read(kind, name)
        )

    def one(self, kind: str, name: Json) -> JsonObject:
        return next(iter(self.read(kind, name)), {}) if name else {}


def readmitting(edit: Edit, fragment: Json, layout: Layout, *, overwrite: bool) -> Edit:
    """`edit` applies the fragment to a whole object. It is returned as it is if admission has no part."""
    if (path := layout.pod_spec) is None:
        return edit
    for step in path:
        fragment = fragment.get(step) if type(fragment) is dict else fragment
    is_computed, named = isinstance(fragment, Computed), fragment if type(fragment) is dict else {}
    table = _FOR_PODS if Slot(layout.schema).definition == "Pod" else _FOR_TEMPLATES if overwrite else []
    if not (tidiers := [tidy for tidy, fields in table if is_computed or named.keys() & fields]):
        return edit

    # Node selectors are common, and runtime classes rare.
    needs_class = tidiers == [_placed_by_runtime_class] and _RUNTIME_CLASS not in named

    def edit_and_tidy(value: Json, at: str, draft: Draft) -> Json:
        result = edit.apply(value, at, draft)
        if result is value or (needs_class and dig(result, "spec", _RUNTIME_CLASS) is None):
            return result
        if type(after := follow(result, path)[0]) is not dict:
            return result
        change, spec = _Change(draft, follow(value, path)[0] or {}, named, overwrite), after
        for tidy in tidiers:
            spec = tidy(change, spec)
        if spec is after:
            return result
        draft.is_reshaped = True
        return with_value(result, path, spec)

    return Calling(edit_and_tidy)


def reads_field_managers(fragment: Json) -> bool:
    """Whether it may give a Pod another account. They tell whose the pull secrets are."""
    spec = fragment.get("spec") if type(fragment) is dict else fragment
    return isinstance(spec, Computed) or (type(spec) is dict and (_ACCOUNT in spec or _OLD_ACCOUNT in spec))


def _without_stale_values(change: _Change, spec: JsonObject) -> JsonObject:
    for field, derived in DERIVED.items():
        for name in derived if change.alters(spec, field) else ():
            if name in spec and not change.alters(spec, name):
                spec = with_value(spec, [name], None)
    return spec


def _agreeing_with_classes(change: _Change, spec: JsonObject) -> JsonObject:
    """A priority class gives way to the values that a Pod has without one. A runtime class never does."""
    for field in DERIVED:
        if not (wrong := [name for name in _disagreeing(change, spec, field) if change.alters(spec, name)]):
            continue
        if change.overwrite and field == _PRIORITY_CLASS and field in spec and field not in change.named:
            classless = _without_stale_values(change, with_value(spec, [field], None))
            if not _disagreeing(change, classless, field):
                spec = classless
                continue
        for name in wrong:
            spec = _refuse(change, spec, (name,), field, functools.partial(_disagrees, change, name, field))
    return spec


def _disagrees(change: _Change, name: str, field: str, spec: JsonObject) -> bool:
    return name in _disagreeing(change, spec, field)


def _disagreeing(change: _Change, spec: JsonObject, field: str) -> list[str]:
    """The values that the class would give otherwise. A class that a policy names is taken to fit them."""
    expected = change.received
    if field == _PRIORITY_CLASS and "priority" not in expected:
        return []  # that admission plugin is off
    if not (given := [name for name in DERIVED[field] if name in spec]):
        return []
    if spec.get(field) != expected.get(field):
        if spec.get(field):
            return []
        classes = change.read("PriorityClass") if field == _PRIORITY_CLASS else []
        expected = priority_of(priority_class_of({}, classes))
    return [name for name in given if spec[name] != expected.get(name)]


def _placed_by_runtime_class(change: _Change, spec: JsonObject) -> JsonObject:
    """A RuntimeClass adds its node selector and tolerations, and refuses another value for those keys."""
    was = change.before.get("nodeSelector") or {}
    if is_new := change.alters(spec, _RUNTIME_CLASS):
        old = change.one("RuntimeClass", change.before.get(_RUNTIME_CLASS)).get("scheduling") or {}
        for key, label in (old.get("nodeSelector") or {}).items():
            spec = _without_label(spec, key) if dig(spec, "nodeSelector", key) == label else spec
        if stale := old.get("tolerations"):
            kept = [each for each in spec.get("tolerations") or () if each not in stale]
            spec = with_value(spec, ["tolerations"], kept or None)
    elif _RUNTIME_CLASS not in spec:
        return spec
    elif (
        spec[_RUNTIME_CLASS] == change.received.get(_RUNTIME_CLASS) and was.items() <= _selector(spec).items()
    ):
        return spec  # the Pod has had the class's keys from the start
    name = spec.get(_RUNTIME_CLASS) if _selector(spec) else None
    for key, label in _selector(change.one("RuntimeClass", name).get("scheduling")).items():
        differs = functools.partial(_selects_otherwise, name, key, label)
        if not differs(spec):
            continue
        if is_new and not change.overwrite:
            return _refuse(change, spec, (_RUNTIME_CLASS,), "nodeSelector", differs)
        if is_new and spec["nodeSelector"][key] == was.get(key):
            spec = _without_label(spec, key)
        else:
            spec = _refuse(change, spec, ("nodeSelector", key), _RUNTIME_CLASS, differs)
    return spec


def _selector(holder: Json) -> JsonObject:
    return dig(holder, "nodeSelector") or {}


def _selects_otherwise(runtime_class: Json, key: str, label: Json, spec: JsonObject) -> bool:
    return bool(spec.get(_RUNTIME_CLASS) == runtime_class and _selector(spec).get(key, label) != label)


def _without_label(spec: JsonObject, key: str) -> JsonObject:
    return dict(with_value(spec, ["nodeSelector"], with_value(_selector(spec), [key], None) or None))


def _refuse(
    change: _Change, spec: JsonObject, path: tuple[str, ...], other: str, lasts: Callable[[JsonObject], bool]
) -> JsonObject:
    """`default` leaves the field out. `ensure` fails, unless a later step ends the conflict."""
    reason = f"{'cannot stand together with' if other in spec else 'needs'} spec.{other}"
    if not change.overwrite:
        change.draft.hold_back(pointer.join(("spec", *path)), f"it {reason}")
        return dict(with_value(spec, path, dig(change.before, *path)))
    message = f"{spell_field(('spec', *path))} {reason}, and neither can give way"
    change.draft.unresolved.append(lambda pod: message if lasts(pod.get("spec") or {}) else "")
    return spec


def _one_account(change: _Change, spec: JsonObject) -> JsonObject:
    """Of the two fields, the API server reads the older only if the newer is absent."""
    if _ACCOUNT in spec and _ACCOUNT not in change.named and not change.alters(spec, _ACCOUNT):
        is_moved = spec.get(_OLD_ACCOUNT) not in (None, change.before.get(_OLD_ACCOUNT), spec[_ACCOUNT])
        return spec | {_ACCOUNT: spec[_OLD_ACCOUNT]} if is_moved and change.overwrite else spec
    if _ACCOUNT not in spec and change.alters(spec, _ACCOUNT) and not change.alters(spec, _OLD_ACCOUNT):
        return dict(with_value(spec, [_OLD_ACCOUNT], None))
    return spec


def _with_what_the_account_gives(change: _Change, spec: JsonObject) -> JsonObject:
    first, second = (it.get(_ACCOUNT) or it.get(_OLD_ACCOUNT) or "default" for it in (change.before, spec))
    if first == second:
        return spec
    account = change.one("ServiceAccount", second)
    if account.get(_AUTOMOUNT) is False and _AUTOMOUNT not in spec:
        spec = _without_token(spec)
    if (inherited := _inherited_secrets(change, first)) is None:
        return spec
    given, present = account.get(_SECRETS) or [], spec.get(_SECRETS) or []
    secrets = given + [each for each in present if each not in inherited and each not in given]
    return spec if secrets == present else dict(with_value(spec, [_SECRETS], secrets or None))


def _inherited_secrets(change: _Change, name: str) -> list[Json] | None:
    """The pull secrets that came from that account. None if the Pod has its own, and so takes none."""
    if not change.before.get(_SECRETS):
        return []
    sent = change.received.get(_SECRETS) or []
    # What admission has added belongs to no field manager.
    managers = dig(change.draft.request.object, "metadata", "managedFields") or ()
    if any(dig(each, "fieldsV1", "f:spec", f"f:{_SECRETS}") is not None for each in managers):
        return None
    account = change.one("ServiceAccount", name)
    if managers:
        return (account.get(_SECRETS) or []) if account else sent
    first = change.one("ServiceAccount", change.received.get(_ACCOUNT)) if sent else {}
    return (account.get(_SECRETS) or []) if sent == first.get(_SECRETS, []) else None


def _without_unwanted_token(change: _Change, spec: JsonObject) -> JsonObject:
    return _without_token(spec) if spec.get(_AUTOMOUNT) is False and change.alters(spec, _AUTOMOUNT) else spec


def _without_token(spec: JsonObject) -> JsonObject:
    volumes = spec.get("volumes") or []
    kept = [
        each
        for each in volumes
        if not (str(dig(each, "name")).startswith(TOKEN_VOLUME_PREFIX) and "projected" in each)
    ]
    return without_orphaned_mounts(spec, spec | {"volumes": kept}) if len(kept) < len(volumes) else spec


def _without_host_ports(change: _Change, spec: JsonObject) -> JsonObject:
    """On the host's network, each port was given its own number as `hostPort`."""
    if change.before.get("hostNetwork") and not spec.get("hostNetwork"):
        for path, port in maps(spec, "containers|initContainers.*.ports.*"):
            if "hostPort" in port and port["hostPort"] == port.get("containerPort"):
                spec = with_value(spec, (*path, "hostPort"), None)
    return spec


#: Each with the fields of the spec that call for it.
_FOR_TEMPLATES: list[tuple[Callable[[_Change, JsonObject], JsonObject], tuple[str, ...]]] = [
    (_without_stale_values, tuple(DERIVED)),
    (_one_account, (_ACCOUNT, _OLD_ACCOUNT)),
]
_FOR_PODS = [
    *_FOR_TEMPLATES,
    (_agreeing_with_classes, (*DERIVED[_PRIORITY_CLASS], *DERIVED[_RUNTIME_CLASS])),
    (_placed_by_runtime_class, (_RUNTIME_CLASS, "nodeSelector")),
    (_with_what_the_account_gives, (_ACCOUNT, _OLD_ACCOUNT)),
    (_without_unwanted_token, (_AUTOMOUNT,)),
    (_without_host_ports, ("hostNetwork",)),
]
