"""`kubegraft can-i`: whether a user may do one thing, and what decides that."""

from typing import NamedTuple

import click

from kubegraft.authz.abac import Attributes, Resource
from kubegraft.authz.actions import Action
from kubegraft.authz.authorizer import Authorizer
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.from_cluster import cluster_settings, from_cluster_flag, own_namespace_flag
from kubegraft.cli.flags.inputs import policies_flag
from kubegraft.cli.output import note
from kubegraft.cluster.kubeconfig import has_current_context
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.findings import Mode, Source
from kubegraft.core.suggestions import closest
from kubegraft.kube.identities import impersonated_user
from kubegraft.kube.request import UserInfo
from kubegraft.kube.type_names import find_resource
from kubegraft.patch.resources import ApiResource, builtin_resources

_WRITE_VERBS = ("create", "update", "patch", "delete", "deletecollection")
_RESOURCE_VERBS = (
    *("get", "list", "watch", *_WRITE_VERBS),
    *("approve", "attest", "bind", "escalate", "impersonate", "proxy", "sign", "use", "*"),
)
_PATH_VERBS = ("get", "head", "options", "post", "put", "patch", "delete", "*")


@click.command("can-i")
@click.argument("verb")
@click.argument("resource")
@click.option("--as", "user", required=True, metavar="USER", help="The user who asks.")
@click.option("--as-group", "groups", multiple=True, metavar="GROUP", help="A group of theirs. Repeatable.")
@click.option("-n", "--namespace", help="The namespace asked about.  [default: default]")
@click.option("-A", "--all-namespaces", is_flag=True, help="Ask at the cluster scope.")
@click.option("--subresource", default="", help="Such as exec or scale. ABAC grants them with the resource.")
@click.option("-q", "--quiet", is_flag=True, help="Print nothing; answer by the exit status.")
@from_cluster_flag
@policies_flag
@own_namespace_flag
@connection_flags
@authorization_flags
def can_i(
    verb: str,
    resource: str,
    user: str,
    groups: tuple[str, ...],
    namespace: str | None,
    all_namespaces: bool,
    subresource: str,
    quiet: bool,
    from_cluster: bool,
    policy_paths: tuple[str, ...],
    own_namespace: str,
    connection: ClusterConfig | None,
    authorization: AuthorizationFlags,
) -> None:
    """Ask whether a user may do something. Exits with 0 for yes and 1 for no.

    RESOURCE is written as for kubectl: pods, deploy, widgets.example.com, namespaces/shop, or a path such
    as /version. With --from-cluster, or with no mode and a cluster at hand, the answer is the cluster's:
    its mode, RBAC and the AccessPolicies all count. Otherwise only the mode does.

    \b
    Examples:
      kubegraft can-i delete pod/web -n shop --as ann
      export KUBEGRAFT_AUTHORIZATION_MODE=ABAC
      export KUBEGRAFT_AUTHORIZATION_POLICY_FILE=abac.jsonl
      kubegraft can-i create deployments -n shop --as ann --as-group dev
      kubegraft can-i get /api/v1/decisions --as ann
    """
    is_path = resource.startswith("/")
    if verb not in (verbs := _PATH_VERBS if is_path else _RESOURCE_VERBS):
        note("warning", f'"{verb}" is not a known verb here; those are {", ".join(verbs)}', err=True)
    caller, namespace = impersonated_user(user, groups), "" if all_namespaces else namespace
    if from_cluster or (not authorization.mode and (connection or has_current_context())):
        question = _Question(caller, verb, resource, namespace, subresource)
        try:
            allowed, reasons = _ask_cluster(question, connection, own_namespace, authorization, policy_paths)
        except InputError as error:
            remedy = Problem("the cluster gave no answer; to ask none, give only --authorization-mode")
            raise InputError([*error.problems, remedy]) from None
    elif policy_paths:
        raise click.UsageError("--policies goes with --from-cluster")
    else:
        target: Attributes = resource if is_path else _resource(verb, resource, namespace, _builtin(resource))
        allowed, reasons = _ask_mode(authorization.authorizer(), Action(caller, verb, target, subresource))
    if not quiet:
        click.echo("\n".join(["yes" if allowed else "no", *reasons]))
    click.get_current_context().exit(0 if allowed else 1)


class _Question(NamedTuple):
    user: UserInfo
    verb: str
    resource: str
    namespace: str | None
    subresource: str


def _ask_cluster(
    question: _Question,
    connection: ClusterConfig | None,
    own_namespace: str,
    flags: AuthorizationFlags,
    policy_paths: tuple[str, ...],
) -> tuple[bool, list[str]]:
    """In the API server's order: its authorizers, and then, for a write, admission."""
    from kubegraft import manifests
    from kubegraft.cluster import installed
    from kubegraft.cluster.lookup import ClusterLookup
    from kubegraft.cluster.permissions import is_authorized
    from kubegraft.policy.loading import compile_policies
    from kubegraft.simulation.access import objections

    user, verb, text, namespace, subresource = question
    with installed.connected(connection) as client:
        settings, lookup = cluster_settings(client, own_namespace, flags), ClusterLookup(client)
        authorizer = settings.authorizer
        if text.startswith("/"):
            return _ask_mode(authorizer, Action(user, verb, text))
        type_name, _, name = text.partition("/")
        known = find_resource(type_name, installed.served_resources(client, lookup))
        if namespace is None and (not known or known.namespaced):
            namespace = client.namespace
        target = _resource(verb, text, namespace, known)
        action = Action(user, verb, target, subresource)
        allowed, reasons = True, list[str]()
        if _is_write(action) and authorizer.can_refuse:
            allowed, reasons = _ask_mode(authorizer, action)
            allowed = allowed or authorizer.enforcement != Mode.ENFORCE
        if not is_authorized(client, action, name):
            reason = f'The API server says that User "{user.username}" cannot {action}.'
            return False, [reason] + reasons * (not allowed)
        if known and _is_write(action) and target.namespace not in settings.skipped_namespaces:
            documents = installed.policy_documents(client, manifests.read_paths(policy_paths))
            kinds = (Source.ACCESS_POLICY, Source.EXEMPTION)
            policies = compile_policies([it for it in documents if it.value.get("kind") in kinds], lookup)
            live = installed.live_object(lookup, known, target.namespace, name)
            found = list(objections(policies, lookup, action, known, name, live))
            if refusals := [each.sentence for each in found if each.is_certain]:
                return False, refusals + reasons * (not allowed)
            reasons += [each.sentence for each in found]
        return allowed, reasons


def _ask_mode(authorizer: Authorizer, action: Action) -> tuple[bool, list[str]]:
    allowed = authorizer.answer(action).allowed or (_is_write(action) and authorizer.exempts(action))
    return allowed, _reasons(authorizer, action)


def _reasons(authorizer: Authorizer, action: Action) -> list[str]:
    allowed, line = authorizer.answer(action)
    if line and authorizer.abac:
        return [f"{authorizer.abac.source}:{line.number}: {line.text}"]
    if allowed:
        why = "The mode is" if authorizer.mode else "No --authorization-mode is set, so"
        return [f"{why} AlwaysAllow."]
    if _is_write(action) and authorizer.exempts(action):
        return ["It is exempt from the mode at admission."]
    reasons = [authorizer.why_not(action)]
    if _is_write(action) and authorizer.enforcement != Mode.ENFORCE:
        reasons.append(f"Admission would let it pass all the same, under {authorizer.enforcement}.")
    return reasons


def _is_write(action: Action) -> bool:
    """Only these reach admission, and its exemptions."""
    return action.verb in _WRITE_VERBS and isinstance(action.target, Resource)


def _resource(verb: str, text: str, namespace: str | None, known: ApiResource | None) -> Resource:
    """With the namespace that the real request would have in its URL."""
    type_name, _, object_name = text.partition("/")
    name, _, group = type_name.lower().partition(".")
    if known is None:
        if not group and name != "*":
            plurals = {resource.plural for resource in builtin_resources()}
            match = closest(name, plurals, cutoff=0.6)
            close = f' Did you mean "{match}"?' if match else ""
            message = f'"{name}" is not built in; write a custom resource as PLURAL.GROUP.{close}'
            note("warning", message, err=True)
        return Resource("default" if namespace is None else namespace, group, name)
    if known.namespaced:
        namespace = "default" if namespace is None else namespace
    elif known.kind == "Namespace" and verb not in ("create", "list", "watch"):
        namespace = object_name or namespace
    else:
        namespace = ""
    return Resource(namespace or "", known.group, known.plural)


def _builtin(text: str) -> ApiResource | None:
    """Without a group, the core group wins, as it does for `kubectl get events`."""
    return find_resource(text.partition("/")[0], sorted(builtin_resources(), key=lambda each: each.group))
