"""`kubegraft preview`: what a cluster would do with manifests."""

import click

from kubegraft import manifests
from kubegraft.admission.decision import Snapshot
from kubegraft.cli import inputs
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.inputs import FILE_OR_FOLDER, crd_flag, filename_flags, identity_flags, policies_flag
from kubegraft.cli.output import note, print_objects
from kubegraft.cli.preview_report import PreviewPrinter
from kubegraft.core.findings import Mode
from kubegraft.kube.identities import impersonated_user
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity, crds_at_hand, read_crds, read_objects
from kubegraft.policy.loading import compile_policies
from kubegraft.policy.lookup import Lookup, StaticLookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.simulation.requests import DEFAULT_USER
from kubegraft.simulation.writes import Simulator, is_namespace, require_decodable


@click.command()
@filename_flags
@policies_flag
@click.option(
    "-n",
    "--namespace",
    default="default",
    show_default=True,
    metavar="NAME",
    help="For objects that name none.",
)
@identity_flags
@click.option(
    "--live",
    "live_paths",
    type=FILE_OR_FOLDER,
    multiple=True,
    help="What the cluster holds, such as Namespaces. A manifest of one of these is an update. Repeatable.",
)
@crd_flag
@click.option(
    "-o",
    "--output",
    type=click.Choice(["diff", "yaml", "json"]),
    default="diff",
    show_default=True,
    help="What changes, or the objects that are admitted.",
)
@click.option("--explain", is_flag=True, help="Say why each of the other policies did nothing.")
@click.option("--enforce", is_flag=True, help="Treat policies in Warn and Audit mode as enforced.")
@authorization_flags
def preview(
    filenames: tuple[str, ...],
    recursive: bool,
    policy_paths: tuple[str, ...],
    namespace: str,
    user: str | None,
    groups: tuple[str, ...],
    live_paths: tuple[str, ...],
    crd_paths: tuple[str, ...],
    output: str,
    explain: bool,
    enforce: bool,
    authorization: AuthorizationFlags,
) -> None:
    """Show what the policies would do to manifests.

    The diff names the policy behind each change, and goes on to the Pod that a workload would make. No
    cluster is asked: Namespaces and CRDs come from the input. Exits with 1 if anything would be refused.

    \b
    Examples:
      helm template shop ./chart | kubegraft preview -f - --policies policies/
      kubegraft preview -f web.yaml --policies policies/ --explain
      kubectl get deploy/web ns/shop -n shop -o yaml |
        kubegraft preview -f web.yaml -n shop --live - --policies policies/
    """
    inputs.read_stdin_once(*filenames, *policy_paths, *live_paths, *crd_paths)
    documents = read_objects(filenames, recursive=recursive)
    live = manifests.checked_objects(manifests.read_paths(live_paths))
    existing = [each.value for each in (*live, *read_crds(crd_paths))] + crds_at_hand(documents, ())

    lookup = StaticLookup(existing, assume_namespaces=True)
    require_decodable(live, lookup)
    policies = _policies(policy_paths, lookup, enforce)
    snapshot = Snapshot(policies, authorization.authorizer(), authorization.guards())
    caller = impersonated_user(user or DEFAULT_USER, groups)
    simulator = Simulator(snapshot, lookup, caller, namespace or "default")
    printer = PreviewPrinter(simulator, with_diffs=output == "diff", explain=explain)
    admitted = []
    for write in simulator.apply(documents, live):
        printer.add(write)
        if output != "diff" and (not write.simulation or write.simulation.decision.allowed):
            admitted.append(write.simulation.object if write.simulation else write.live or {})
    printer.finish({Identity.of(obj).name for obj in existing if is_namespace(obj)})
    if admitted:
        print_objects(admitted, output, as_list=len(documents) > 1)
    click.get_current_context().exit(1 if printer.has_refusals else 0)


def _policies(paths: tuple[str, ...], lookup: Lookup, enforce: bool) -> PolicySet:
    documents = manifests.read_paths(paths)
    policies = compile_policies(map(_enforced, documents) if enforce else documents, lookup)
    if documents and not policies:  # the wrong folder
        raise inputs.no_policy_in(paths)
    if not policies:
        note("note", "there is no policy, so only the guards and the authorization mode apply", err=True)
    return PolicySet(policies)


def _enforced(document: Document) -> Document:
    match document.value:
        case {"spec": {"mode": Mode.WARN | Mode.AUDIT} as spec}:
            spec["mode"] = Mode.ENFORCE.value
    return document
