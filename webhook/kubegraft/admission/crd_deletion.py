"""Deleting a CRD deletes its objects, and no webhook is asked about those. So they are judged with it."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from kubegraft.core import deadline
from kubegraft.core.findings import Finding, Outcome
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Request
from kubegraft.policy.access.policy import AccessPolicy
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.expressions.context import EvalContext, Target
from kubegraft.policy.expressions.regex import Globs
from kubegraft.policy.lookup import Lookup, LookupFailed
from kubegraft.policy.matching.kinds import ANY, Kind, builtin_subresources
from kubegraft.policy.models import GROUP
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.registry import KINDS
from kubegraft.policy.stores import key_of

CRD = Kind("apiextensions.k8s.io", ANY, "CustomResourceDefinition")


def guards_custom_objects(policy: Policy) -> bool:
    """Whether it may refuse the deletion of one."""
    match = policy.match
    return (
        KINDS[policy.source].stage is Stage.VALIDATE
        and "DELETE" in match.operations
        and not match.subresources
        and any((kind.group == ANY or "." in kind.group) and not _is_built_in(kind) for kind in match.kinds)
    )


def review(request: Request, policies: PolicySet, lookup: Lookup) -> Iterator[Finding]:
    """For any DELETE. A policy has at most one finding of each outcome, about the first such object."""
    spec = dig(request.old_object, "spec")
    if request.kind.group != CRD.group or not dig(spec, "versions") or spec["group"] == GROUP:
        return
    by_version: defaultdict[str, list[Policy]] = defaultdict(list)
    context = EvalContext(request, lookup)
    for policy in filter(guards_custom_objects, policies.policies):
        if (version := _version_for(policy, spec)) and _may_refuse(policy, context, version):
            by_version[version].append(policy)
    for version, guards in by_version.items():
        keys, found = {policy.key for policy in guards}, dict[object, Finding]()
        try:
            for deletion in _deletions(request, version, lookup):
                for evaluate in policies.evaluators[Stage.VALIDATE].values():
                    for finding in evaluate(deletion, lookup).findings:
                        if finding.key in keys:
                            found.setdefault((finding.key, finding.outcome), _about(deletion, finding))
        except LookupFailed as failure:
            message = f"this would delete every {spec['names']['kind']}, and kubegraft {failure}"
            for policy in guards:
                yield msgspec.structs.replace(policy.finding(Outcome.FAILED, message), code=403)
        else:
            yield from found.values()


def _is_built_in(kind: Kind) -> bool:
    return builtin_subresources(kind) is not None


def _version_for(policy: Policy, spec: JsonObject) -> str:
    """The one that it names, or else the best that is served. Empty if it is not about this kind."""
    versions = sorted(spec["versions"], key=lambda each: (not each.get("served"), not each.get("storage")))
    for version in (each["name"] for each in versions):
        if any(kind.covers(spec["group"], version, spec["names"]["kind"]) for kind in policy.match.kinds):
            return str(version)
    return ""


def _may_refuse(policy: Policy, context: EvalContext, version: str) -> bool:
    """By what is known before any object is read, which kubegraft may lack the right to do."""
    match, user, spec = policy.match, context.request.user_info, context.object["spec"]
    if isinstance(policy, AccessPolicy) and policy.allows(user):
        return False
    if spec.get("scope") == "Cluster" and (match.namespaces or match.namespace_selector):
        return False
    if (match.users and user.username not in Globs(match.users)) or (
        match.groups and not any(group in Globs(match.groups) for group in user.groups)
    ):
        return False
    target = Target(spec["group"], version, spec["names"]["kind"], "", "DELETE")
    for entry in match.exclude:
        is_by_user = not entry.where and len(entry.tests) == bool(entry.users) + bool(entry.groups)
        names_crds = any(kind.kind == CRD.kind for kind in entry.kinds) and entry.selects(context.target)
        if (names_crds or (is_by_user and entry.selects(target))) and entry.first_failed(context) is None:
            return False
    return True


def _deletions(request: Request, version: str, lookup: Lookup) -> Iterator[Request]:
    crd = request.old_object or {}
    conditions = dig(crd, "status", "conditions")
    if conditions and ("Established", "True") not in ((each["type"], each["status"]) for each in conditions):
        return  # it has never been served
    group, names = crd["spec"]["group"], crd["spec"]["names"]
    resource = GroupVersionResource(group=group, version=version, resource=names["plural"])
    for obj in lookup.every(resource):
        deadline.check()
        namespace, name = key_of(obj)
        yield Request(
            uid=request.uid,
            kind=GroupVersionKind(group=group, version=version, kind=names["kind"]),
            resource=resource,
            name=name,
            namespace=namespace,
            operation="DELETE",
            user_info=request.user_info,
            old_object=obj,
            dry_run=request.dry_run,
        )


def _about(deletion: Request, finding: Finding) -> Finding:
    if finding.subject:  # it names the object already
        return finding
    name = f"{deletion.namespace}/{deletion.name}".lstrip("/")
    message = f'it would delete {deletion.kind.kind} "{name}": {finding.message}'
    return msgspec.structs.replace(finding, message=message)
