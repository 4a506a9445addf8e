"""`--from-cluster`: the authorization mode and the guards that the cluster's kubegraft was started with."""

from typing import TYPE_CHECKING, Any, NamedTuple

import click
import msgspec
from click.core import ParameterSource

from kubegraft.authz.abac import parse_abac
from kubegraft.authz.authorizer import Authorizer
from kubegraft.authz.guards import Guards
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.declaring import flag
from kubegraft.cli.output import note
from kubegraft.core.errors import InputError

if TYPE_CHECKING:
    from kubegraft.cluster.client import Client

from_cluster_flag = click.option(
    "--from-cluster",
    is_flag=True,
    help="Take the policies, Exemptions, Namespaces, CRDs, look-ups, mode and guards from the cluster.",
)
own_namespace_flag = flag(
    "--own-namespace", default="", metavar="NAME", help="Where kubegraft is installed, if it is not found."
)


class ClusterSettings(NamedTuple):
    authorizer: Authorizer
    guards: Guards
    #: No policy and no guard applies in these.
    skipped_namespaces: frozenset[str] = frozenset()


def cluster_settings(client: "Client", own_namespace: str, given: AuthorizationFlags) -> ClusterSettings:
    """A flag that was given to this command takes the place of the cluster's."""
    from kubegraft.cluster.client import ApiError
    from kubegraft.cluster.installed import Installed

    try:
        installed = Installed.find(client, own_namespace)
    except ApiError as error:
        raise InputError(f"cannot read the mode and guards from kubegraft's Deployment: {error}") from None
    if not installed:
        note("note", "the chart is not installed, so the mode and guards come from the flags", err=True)
        return ClusterSettings(given.authorizer(), given.guards())
    served = _parsed(installed.arguments)
    if served["policies"]:
        note("warning", "the server also has policies in files; give those with --policies", err=True)
    context = click.get_current_context()
    names = given.__struct_fields__
    own = {name for name in names if context.get_parameter_source(name) is not ParameterSource.DEFAULT}
    own |= {"policy_file"} if "mode" in own else set()
    flags = msgspec.structs.replace(served["authorization"], **{name: getattr(given, name) for name in own})
    account = f"system:serviceaccount:{installed.namespace}:{served['service_account']}"
    is_in_cluster = flags.policy_file and "policy_file" not in own
    local = msgspec.structs.replace(flags, mode=None, policy_file=None) if is_in_cluster else flags
    authorizer = local.authorizer(own_namespace=installed.namespace, own_user=account)
    if is_in_cluster:
        abac = parse_abac(installed.abac_file(), "authorization.policy")
        authorizer = msgspec.structs.replace(authorizer, mode=flags.mode, abac=abac)
    skipped = frozenset({installed.namespace, *served["exclude_namespace"]})
    return ClusterSettings(authorizer, flags.guards(), skipped)


def _parsed(arguments: list[str]) -> dict[str, Any]:
    @click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
    @click.option("--policies", multiple=True)
    @click.option("--exclude-namespace", multiple=True)
    @click.option("--service-account", default="")
    @authorization_flags
    def serve(**values: Any) -> dict[str, Any]:
        return values

    for option in serve.params:
        option.envvar = None  # this shell's variables are not the Pod's
    normalize = click.get_current_context().token_normalize_func
    with serve.make_context("serve", arguments, token_normalize_func=normalize) as context:
        values: dict[str, Any] = serve.invoke(context)
    return values
