"""`kubegraft scan`: which live objects the policies would change or refuse."""

import click
from click.core import ParameterSource

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.inputs import SKIPPED_NAMESPACES, identity_flags, no_policy_in, policies_flag
from kubegraft.cluster.options import ClusterConfig
from kubegraft.kube.identities import impersonated_user
from kubegraft.kube.request import UserInfo
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.policy_set import PolicySet
from kubegraft.scan.results import Gap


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
    type=click.Choice(["table", "wide", "json", "report"]),
    default="table",
    show_default=True,
    help="wide and json add the paths and the reasons. report is OpenReports, as YAML.",
)
@click.option("--publish", is_flag=True, help="Keep the findings in the cluster, as OpenReports.")
@click.option(
    "--ignore-forbidden", is_flag=True, help="A kind that you may not list is a warning, and not an error."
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
    publish: bool,
    ignore_forbidden: bool,
    fix: bool,
    yes: bool,
    user: str | None,
    groups: tuple[str, ...],
    connection: ClusterConfig | None,
    authorization: AuthorizationFlags,
) -> None:
    """List the live objects that the policies would change or refuse.

    It follows each workload to the Pod that it would make next. Without --policies, it takes those in the
    cluster. It only reads, unless you give --fix or --publish. Exits with 1 if anything needs attention, but
    not with --publish, whose job is then done.

    \b
    Examples:
      kubegraft scan
      kubegraft scan --policies policies/ -n shop -o wide
      kubegraft scan --context staging --fix
      kubegraft scan --publish
    """
    # The kubernetes client takes most of a second to import, which --help should not wait for.
    from kubegraft.cli import scan_report
    from kubegraft.cluster.installed import connected
    from kubegraft.scan import listing, publishing, reports
    from kubegraft.scan.judging import Judge
    from kubegraft.scan.scanner import Scanner

    authorizer = authorization.authorizer()
    if yes and not fix:
        raise click.UsageError("--yes goes with --fix")
    if publish and selector:
        raise click.UsageError("a report is about a whole namespace, so --publish takes -n but not -l")
    if not user and (groups or authorizer.can_refuse):
        raise click.UsageError("--as-group and --authorization-mode need a user; give one with --as")
    # Who wrote an object is not known, and a made-up name must not end up in one.
    caller = impersonated_user(user, groups) if user else UserInfo()
    documents = manifests.read_paths(policy_paths)
    selection = listing.Selection(namespace, excluded_namespaces, selector)
    guards = authorization.guards()
    # Left at its default, the guard only judges the kinds that are read anyway.
    is_given = click.get_current_context().get_parameter_source("allow_privileged") != ParameterSource.DEFAULT
    guarded = listing.guard_subjects(
        privileged=is_given and not guards.allow_privileged, portal_net=bool(guards.portal_nets)
    )
    is_data = output in ("json", "report")
    with connected(connection) as client:
        lookup = listing.ScanLookup(client)
        if namespace:
            listing.require_namespace(namespace, lookup)
        if publish:
            publishing.require_crds(lookup)
        if policy_paths:
            policies, gaps = compile_policies(documents, lookup), list[Gap]()
        else:
            policies, gaps = listing.stored_policies(client, lookup)
        # Once the last policy is deleted, its reports still have to go.
        if not policies and (policy_paths or not (gaps or guarded or publish)):
            raise no_policy_in(policy_paths or [client.server])
        policies, unserved = listing.with_lookups_served(policies, lookup)
        judge = Judge(Snapshot(PolicySet(policies), authorizer, guards), lookup, caller)
        subjects = listing.subjects_of(policies, {*judge.policies}) + guarded
        with Scanner(client, judge, with_plans=fix, ignore_forbidden=ignore_forbidden) as scanner:
            scanner.gaps += gaps + unserved
            scan_report.read(scanner, listing.targets(subjects, selection, client, lookup), selection)
            items = scan_report.fix_if_confirmed(scanner, client.destination, ask=not yes, err=is_data)
            if output == "json":
                scan_report.print_json(items, scanner.scanned, scanner.gaps)
            elif output == "report":
                scan_report.print_reports(items, scanner.gaps, selection)
            else:
                scan_report.print_table(items, wide=output == "wide")
                scan_report.print_summary(items, scanner.scanned, scanner.gaps)
            has_failed = not all(gap.is_expected for gap in scanner.gaps)
            if publish:
                publisher = publishing.Publisher(client, selection, scanner.gaps)
                scan_report.publish(
                    publisher, reports.by_namespace(items, scanner.gaps, namespace), err=is_data
                )
                has_failed |= bool(publisher.errors)
            is_left = not publish and any(it.result.needs_attention for item in items for it in item.findings)
    click.get_current_context().exit(2 if has_failed else int(is_left))
