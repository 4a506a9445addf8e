"""Warnings for policies that load, but probably do not do what their author meant."""

from collections.abc import Iterable, Iterator
from itertools import chain

from kubegraft.core.errors import InputError, Problem
from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, dig
from kubegraft.kube import constraints
from kubegraft.kube.defaulting.decoding import decoded
from kubegraft.kube.request import Request
from kubegraft.manifests.document import Document
from kubegraft.patch import pointer
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.base import Policy
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.exemptions.exemption import Exemption
from kubegraft.policy.expressions.computed import Computed, computed_in
from kubegraft.policy.linting.access import check_access
from kubegraft.policy.linting.dead_matches import check_matching
from kubegraft.policy.linting.disagreements import find_disagreements
from kubegraft.policy.linting.exemptions import already_expired, check_containers, dangling_rules
from kubegraft.policy.linting.names import bad_names
from kubegraft.policy.linting.rules import check_rules
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.path_checks import PathChecker
from kubegraft.policy.mutation import operations
from kubegraft.policy.mutation.checks import slots_of
from kubegraft.policy.mutation.policy import PatchPolicy
from kubegraft.policy.mutation.steps import Step
from kubegraft.policy.slots import Slot
from kubegraft.policy.validation.policy import ValidationPolicy
from kubegraft.policy.values import fingerprint

# Built-in admission gives these to every Pod.
_ADMITTED = {
    "serviceAccountName": "",
    "serviceAccount": "",
    "priority": 0,
    "preemptionPolicy": "",
    "tolerations": [],
}
_ACCOUNT_FIELDS = (("spec", "serviceAccountName"), ("spec", "serviceAccount"))

_NULL = "client-side `kubectl apply` drops this null from the policy; write `{$delete: true}` in its place"
_ALWAYS_FILLED = (
    "the API server has always filled this in before a policy runs; use `ensure`, with a `where` if need be"
)
_NEVER_DELETES = "`default` never deletes, since the object wins; use `ensure`"
_WIPES = "this replaces the whole {}, and all that the object had in it is lost; use `ensure` to add to it"
_JOIN = (
    "this field may hold a map, so `$join` is written into it as a plain key; "
    "to join the parts, give the kind's CRD, or put `$as: string` beside a `$from` among them"
)
_ACCOUNT = (
    "the Pod already has the first account's pull secrets and token settings; "
    "use `ensure`, which exchanges them"
)


def find_traps(policies: Iterable[Policy], lookup: Lookup) -> list[Problem]:
    policies = list(policies)
    problems = [problem for policy in policies for problem in _traps_of(policy, lookup)]
    problems += dangling_rules(policies)
    return problems + find_disagreements([each for each in policies if isinstance(each, PatchPolicy)])


def traps_in_request(request: Request, lookup: Lookup) -> list[Problem]:
    """For the write of a policy object. One that does not load has errors instead."""
    if request.object is None or dig(request.object, "spec") == dig(request.old_object, "spec"):
        return []
    try:
        policy = compile_policy(Document(request.object, ""), lookup)
    except InputError:
        return []
    return _traps_of(policy, lookup) + already_expired(policy)


def _traps_of(policy: Policy, lookup: Lookup) -> list[Problem]:
    diagnostics, spec = Diagnostics(policy.document).at("spec"), policy.document.value["spec"]
    if dig(policy.document.value, "metadata", "namespace"):
        Diagnostics(policy.document, ("metadata", "namespace"), diagnostics.problems).add(
            "narrows nothing, since a policy is for the whole cluster; use `spec.match.namespaces`"
        )
    check_matching(spec, diagnostics)
    if isinstance(policy, AccessPolicy):
        check_access(policy, lookup, diagnostics)
    if isinstance(policy, Exemption):
        check_containers(policy, diagnostics)
    if isinstance(policy, ValidationPolicy):
        check_rules(policy, diagnostics)
    if not isinstance(policy, PatchPolicy):
        return diagnostics.problems
    if "DELETE" in (spec["match"].get("operations") or ()):
        diagnostics.at("match", "operations").add(
            "a DELETE is never patched; to refuse one, write an AccessPolicy"
        )
    for step in policy.steps:
        name = step.verb.name
        at_verb = diagnostics.at("steps", step.number, name)
        for path in _nulls_in(spec["steps"][step.number][name], ()):
            if name != "json":
                at_verb.at(*path).add(_NULL)
        guarded = _guarded_fields(policy, step)
        for slot in slots_of(step, PathChecker(policy.match, lookup)):
            for path, message in chain(_traps_of_step(step, slot, guarded), bad_names(step, slot)):
                at_verb.at(*path).add(message)
    return diagnostics.problems + joins_left_as_data([policy], lookup)


def joins_left_as_data(policies: Iterable[Policy], lookup: Lookup) -> list[Problem]:
    """Whatever runs a policy from a file says this too, as the result would be wrong without a sign."""
    problems = []
    for policy in (each for each in policies if isinstance(each, PatchPolicy)):
        diagnostics = Diagnostics(policy.document)
        for step in policy.steps if b"$join" in fingerprint(policy.document.value) else ():
            for slot in slots_of(step, PathChecker(policy.match, lookup)):
                for path in _joins_in(step.verb.template_for(slot), ()):
                    diagnostics.at("spec", "steps", step.number, step.verb.name, *path).add(_JOIN)
        problems += diagnostics.problems
    return problems


def _nulls_in(value: Json, path: FieldPath) -> Iterator[FieldPath]:
    if value is None:
        yield path
    members = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for key, member in members:
        yield from _nulls_in(member, (*path, key))


def _joins_in(value: Json, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(value, Computed):
        yield from _joins_in(value.otherwise, (*path, "$else"))
    if type(value) is dict and "$join" in value and computed_in(value["$join"]):
        yield path
    members = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for key, member in members:
        yield from _joins_in(member, (*path, key))


def _guarded_fields(policy: PatchPolicy, step: Step) -> set[object]:
    """The fields that the step touches only where they are absent."""
    conditions = [each for each in (*policy.match.where, *step.where) if each.operator == "DoesNotExist"]
    guarded: set[object] = {name for each in conditions for name in each.path.segments[-1:]}
    if step.verb.name == "json":
        tests = [each for each in step.verb.template if each["op"] == "test"]
        guarded.update(name for each in tests for name in pointer.split(each["path"])[-1:])
    return guarded


def _traps_of_step(step: Step, root: Slot, guarded: set[object]) -> Iterator[tuple[FieldPath, str]]:
    verb = step.verb.name
    filled = _always_filled(root) if verb == "default" else {}
    for path, fields, value, slot in _settings(step, root):
        if verb == "default":
            if value is None:
                yield path, _NEVER_DELETES
            elif type(value) is not dict and dig(filled, *fields) is not None:
                yield path, _ALWAYS_FILLED
        elif verb == "ensure":
            continue
        elif root.definition == "Pod" and fields in _ACCOUNT_FIELDS:
            yield path, _ACCOUNT
        elif guarded.isdisjoint(fields) and _wipes(verb, value, slot):
            yield path, _WIPES.format("list" if type(value) is list else "map")


def _settings(step: Step, root: Slot) -> Iterator[tuple[FieldPath, tuple[str, ...], Json, Slot]]:
    """What the step sets outside list items, with its paths in the verb and in the object."""
    if step.verb.name != "json":
        for fields, value, slot in _members(step.verb.template, root, ()):
            yield fields, fields, value, slot
        return
    for number, each in enumerate(step.verb.template):
        if each["op"] in ("add", "replace"):
            fields = tuple(pointer.split(each["path"]))
            yield (number, "path"), fields, each["value"], operations.slot_of(each["path"], root)


def _members(
    value: Json, slot: Slot, fields: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Json, Slot]]:
    for key, member in value.items() if type(value) is dict else ():
        yield (*fields, key), member, slot.child(key)
        yield from _members(member, slot.child(key), (*fields, key))


def _always_filled(root: Slot) -> Json:
    filled = decoded({}, root.schema) if root.schema.type == "object" else {}
    return filled | {"spec": filled["spec"] | _ADMITTED} if root.definition == "Pod" else filled


def _wipes(verb: str, value: Json, slot: Slot) -> bool:
    if type(value) is dict:
        return verb == "json" and slot.schema.values is not None
    if type(value) is not list or slot.field in constraints.REPLACED_WHOLE or slot.schema.type != "array":
        return False
    return verb != "strategic" or "merge" not in slot.schema.patch_strategy
