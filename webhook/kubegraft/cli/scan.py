"""`kubegraft scan`: which live objects the policies would change or refuse."""

import contextlib

import click

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.inputs import SKIPPED_NAMESPACES, identity_flags, no_policy_in, policies_flag
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.errors import InputError
from kubegraft.kube.identities import impersonated_user
from kubegraft.kube.request import UserInfo
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import LookupFailed
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.writes import Simulator


@click.command()
@policies_flag
@click.option("-n", "--namespace", default="", metavar="NAME", help="Scan only this namespace.")
@click.option("-A", "--all-namespaces", is_flag=True, expose_value=False, help="The default.")
@click.option(
    "--exclude-namespace",
    "excluded_namespaces",
    multiple=True,
    default=(*SKIPPED_NAMESPACES, "kubegraft"),
    show_default=True,
    metavar="NAME",
    help="A namespace that the webhooks skip. Repeatable.",
)
@click.option("-l", "--selector", default="", metavar="LABELS", help="Scan only objects with these labels.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "wide", "json"]),
    default="table",
    show_default=True,
    help="wide and json add the paths and the reasons.",
)
@click.option("--fix", is_flag=True, help="Show what can be changed in place, ask, and then change it.")
@click.option("-y", "--yes", is_flag=True, help="With --fix, do not ask.")
@identity_flags
@connection_flags
@authorization_flags
def scan(
    policy_paths: tuple[str, ...],
    namespace: str,
    excluded_namespaces: tuple[str, ...],
    selector: str,
    output: str,
    fix: bool,
    yes: bool,
    user: str | None,
    groups: tuple[str, ...],
    connection: ClusterConfig | None,
    authorization: AuthorizationFlags,
) -> None:
    """List the live objects that the policies would change or refuse.

    Without --policies, it takes those in the cluster. It only reads, unless you give --fix. Exits with 1 if
    anything but an exempt object is found, or is left after --fix.

    \b
    Examples:
      kubegraft scan
      kubegraft scan --policies policies/ -n shop -o wide
      kubegraft scan --context staging --fix
    """
    # The kubernetes client takes most of a second to import, which --help should not wait for.
    from kubegraft.cli import scan_report
    from kubegraft.cluster.client import KUBECTL_RETRIES, Client, ClusterError
    from kubegraft.cluster.lookup import ClusterLookup
    from kubegraft.scan import listing
    from kubegraft.scan.scanner import Scanner

    authorizer = authorization.authorizer()
    if yes and not fix:
        raise click.UsageError("--yes goes with --fix")
    if not user and (groups or authorizer.can_refuse):
        raise click.UsageError("--as-group and --authorization-mode need a user; give one with --as")
    # Who wrote an object is not known, and a made-up name must not end up in one.
    caller = impersonated_user(user, groups) if user else UserInfo()
    documents = manifests.read_paths(policy_paths)
    try:
        with contextlib.closing(Client(connection or ClusterConfig(), retries=KUBECTL_RETRIES)) as client:
            client.get("/api")  # fails with the cause, where a lookup would leave it out
            lookup = ClusterLookup(client)
            if namespace:
                listing.require_namespace(namespace, lookup)
            policies = compile_policies(
                documents if policy_paths else listing.stored_policies(client), lookup
            )
            if not policies:
                raise no_policy_in(policy_paths or [client.server])
            policies = [policy for policy in policies if user or not policy.is_about_a_change]
            policies, unserved = listing.with_lookups_served(policies, lookup)
            snapshot = Snapshot(PolicySet(policies), authorizer, authorization.guards())
            simulator = Simulator(snapshot, lookup, caller, "")
            with Scanner(client, simulator, with_plans=fix) as scanner:
                scanner.errors += unserved
                resources = listing.matched_resources(policies, client, lookup)
                scan_report.read(
                    scanner, resources, listing.Selection(namespace, excluded_namespaces, selector)
                )
                items = scan_report.fix_if_confirmed(
                    scanner, client.destination, ask=not yes, err=output == "json"
                )
                if output == "json":
                    scan_report.print_json(items, scanner.scanned)
                else:
                    scan_report.print_table(
                        items, scanner.scanned, len(scanner.errors), wide=output == "wide"
                    )
                status = 2 if scanner.errors else int(any(item.needs_attention for item in items))
    except (ClusterError, LookupFailed) as error:
        raise InputError(str(error)) from None
    click.get_current_context().exit(status)
