"""`kubegraft can-i`: the authorization mode's answer to one question, and the line that decides."""

import click

from kubegraft.authz.abac import Attributes, Resource
from kubegraft.authz.actions import Action
from kubegraft.authz.authorizer import Authorizer
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.output import note
from kubegraft.core.findings import Mode
from kubegraft.core.suggestions import closest
from kubegraft.kube.identities import impersonated_user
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
    authorization: AuthorizationFlags,
) -> None:
    """Ask the authorization mode whether a user may do something. Exits with 0 for yes and 1 for no.

    RESOURCE is written as for kubectl: pods, deploy, widgets.example.com, namespaces/shop, or a path such
    as /version. No cluster is asked, so RBAC and AccessPolicies play no part.

    \b
    Examples:
      export KUBEGRAFT_AUTHORIZATION_MODE=ABAC
      export KUBEGRAFT_AUTHORIZATION_POLICY_FILE=abac.jsonl
      kubegraft can-i create deployments -n shop --as ann --as-group dev
      kubegraft can-i get /api/v1/decisions --as ann
    """
    authorizer = authorization.authorizer()
    is_path = resource.startswith("/")
    if verb not in (verbs := _PATH_VERBS if is_path else _RESOURCE_VERBS):
        note("warning", f'"{verb}" is not a known verb here; those are {", ".join(verbs)}', err=True)
    target: Attributes = (
        resource if is_path else _resource(verb, resource, "" if all_namespaces else namespace)
    )
    action = Action(impersonated_user(user, groups), verb, target, subresource)
    allowed = authorizer.answer(action).allowed or (_is_write(action) and authorizer.exempts(action))
    if not quiet:
        click.echo("\n".join(["yes" if allowed else "no", *_reasons(authorizer, action)]))
    click.get_current_context().exit(0 if allowed else 1)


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


def _resource(verb: str, text: str, namespace: str | None) -> Resource:
    """With the namespace that the real request would have in its URL."""
    type_name, _, object_name = text.partition("/")
    name, _, group = type_name.lower().partition(".")
    known = _find(name, group)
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


def _find(name: str, group: str) -> ApiResource | None:
    """Without a group, the core group wins, as it does for `kubectl get events`."""
    found = [
        resource
        for resource in builtin_resources()
        if name in (resource.plural, resource.singular, *resource.short_names)
        and group in ("", resource.group, f"{resource.version}.{resource.group}")
    ]
    return min(found, key=lambda resource: resource.group, default=None)
