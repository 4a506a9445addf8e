"""`kubegraft preview`: what a cluster would do with manifests."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click
from click.core import ParameterSource

from kubegraft import manifests
from kubegraft.admission import wording
from kubegraft.admission.decision import Snapshot
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
from kubegraft.cli.flags.cluster import connection_flags
from kubegraft.cli.flags.from_cluster import (
    ClusterSettings,
    cluster_settings,
    from_cluster_flag,
    own_namespace_flag,
)
from kubegraft.cli.flags.inputs import (
    FILE_OR_FOLDER,
    SKIPPED_NAMESPACES,
    crd_flag,
    filename_flags,
    identity_flags,
    no_policy_in,
    policies_flag,
    read_stdin_once,
)
from kubegraft.cli.output import counted, heading, note, print_diff, print_notes, print_objects
from kubegraft.cluster.options import ClusterConfig
from kubegraft.core.findings import Mode, Outcome, Source
from kubegraft.kube.identities import impersonated_user
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity, crds_at_hand, read_crds, read_objects
from kubegraft.policy.loading import compile_policies, is_meant_as_policy, objects_among
from kubegraft.policy.lookup import Lookup, StaticLookup
from kubegraft.policy.matching.kinds import is_builtin_group
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.registry import KINDS
from kubegraft.simulation import diffs
from kubegraft.simulation.explaining import empty_lookups, reasons
from kubegraft.simulation.missing_input import MissingInput
from kubegraft.simulation.requests import DEFAULT_USER, resource_of
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Simulator, Write, is_namespace, require_decodable


@click.command()
@filename_flags
@policies_flag
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    help="For objects that name none.  [default: default, or the context's]",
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
@from_cluster_flag
@own_namespace_flag
@connection_flags
@authorization_flags
def preview(
    filenames: tuple[str, ...],
    recursive: bool,
    policy_paths: tuple[str, ...],
    namespace: str | None,
    user: str | None,
    groups: tuple[str, ...],
    live_paths: tuple[str, ...],
    crd_paths: tuple[str, ...],
    output: str,
    explain: bool,
    enforce: bool,
    from_cluster: bool,
    own_namespace: str,
    connection: ClusterConfig | None,
    authorization: AuthorizationFlags,
) -> None:
    """Show what the policies would do to manifests.

    The diff names the policy behind each change, and goes on to the Pod that a workload would make.
    Namespaces, CRDs and what policies look up come from the input, or with --from-cluster from the cluster.
    Exits with 1 if anything would be refused, and with 2 if a policy needs something that was not given.

    \b
    Examples:
      helm template shop ./chart | kubegraft preview -f - --policies policies/
      kubegraft preview -f web.yaml --policies policies/ --explain
      kubegraft preview -f web.yaml -n shop --from-cluster
      kubectl get deploy/web ns/shop -n shop -o yaml |
        kubegraft preview -f web.yaml -n shop --live - --policies policies/
    """
    read_stdin_once(*filenames, *policy_paths, *live_paths, *crd_paths)
    documents = read_objects(filenames, recursive=recursive)
    live = manifests.checked_objects(manifests.read_paths(live_paths))
    beside = manifests.read_paths(policy_paths)
    crds = [each.value for each in read_crds(crd_paths)] + crds_at_hand(documents, ())
    given = [*objects_among(beside), *live]
    namespace = namespace or ("" if from_cluster else "default")
    lookup: Lookup
    if from_cluster:
        # The kubernetes client is slow to import, and most previews need none.
        from kubegraft.cluster import installed

        client = click.get_current_context().with_resource(installed.connected(connection))
        lookup, namespace = installed.LookupWithCrds(client, crds), namespace or client.namespace
        settings = cluster_settings(client, own_namespace, authorization)
        if policy_paths and not any(map(is_meant_as_policy, beside)):
            raise no_policy_in(policy_paths)
        beside = installed.policy_documents(client, beside)
    elif connection and _is_on_the_command_line("in_cluster", "kubeconfig", "context", "server"):
        raise click.UsageError("a cluster is asked only with --from-cluster")
    else:
        lookup = StaticLookup(
            [each.value for each in given] + crds, assume_namespaces=True, namespace=namespace
        )
        settings = ClusterSettings(authorization.authorizer(), authorization.guards())
    require_decodable(live, lookup)
    policies = _policies(beside, policy_paths, lookup, enforce, may_be_none=from_cluster)
    snapshot = Snapshot(policies, settings.authorizer, settings.guards)
    caller = impersonated_user(user or DEFAULT_USER, groups)
    simulator = Simulator(snapshot, lookup, caller, namespace, settings.skipped_namespaces)
    known = {Identity.of(each.value).name for each in (*given, *documents) if is_namespace(each.value)}
    if from_cluster:
        simulator.assume(given)
    printer = _Printer(simulator, with_diffs=output == "diff", explain=explain, from_cluster=from_cluster)
    missing = MissingInput(
        simulator, lambda name: name in known or (from_cluster and bool(lookup.namespace(name)))
    )
    admitted = []
    for write in simulator.apply(documents, live):
        printer.add(write)
        missing.add(write)
        if output != "diff" and (not write.simulation or write.simulation.decision.allowed):
            admitted.append(write.simulation.object if write.simulation else write.live or {})
    missing.raise_problems()
    printer.finish()
    if admitted:
        print_objects(admitted, output, as_list=len(documents) > 1)
    click.get_current_context().exit(1 if printer.has_refusals else 0)


def _is_on_the_command_line(*flags: str) -> bool:
    return ParameterSource.COMMANDLINE in map(click.get_current_context().get_parameter_source, flags)


def _policies(
    documents: list[Document], paths: tuple[str, ...], lookup: Lookup, enforce: bool, *, may_be_none: bool
) -> PolicySet:
    policies = compile_policies(map(_enforced, documents) if enforce else documents, lookup)
    if paths and not may_be_none and all(each.source is Source.EXEMPTION for each in policies):
        raise no_policy_in(paths)
    if not policies:
        note("note", "there is no policy, so only the guards and the authorization mode apply", err=True)
    if any("$join" in str(each.document.value) for each in policies):
        from kubegraft.policy.linting.traps import joins_left_as_data  # which imports every kind

        for problem in joins_left_as_data(policies, lookup):
            note("warning", str(problem), err=True)
    return PolicySet(policies)


def _enforced(document: Document) -> Document:
    match document.value:
        case {"spec": {"mode": Mode.WARN | Mode.AUDIT} as spec}:
            spec["mode"] = Mode.ENFORCE.value
    return document


class _Printer:
    """Without `with_diffs`, standard output is for the objects, so all of this goes to standard error."""

    def __init__(self, simulator: Simulator, *, with_diffs: bool, explain: bool, from_cluster: bool) -> None:
        self._simulator = simulator
        self._from_cluster = from_cluster
        self._with_diffs = with_diffs
        self._explain = explain
        self._verdicts: Counter[str] = Counter()
        self._warnings = 0
        self._caveats: dict[str, None] = {}

    @property
    def has_refusals(self) -> bool:
        return bool(self._verdicts["refused"])

    def add(self, write: Write) -> None:
        if self._explain and not write.simulation:
            self._section(write.identity, "", [], [("", "kubectl apply would send nothing")])
        if write.simulation:
            self._show(write.simulation, "update" if write.live else "", write.simulations)
        for simulation in write.created:
            self._show(simulation, f"made by {write.identity.kind} {write.identity.name}", write.simulations)
        is_changed = any(each.decision.patch for each in write.simulations)
        self._verdicts["refused" if write.refusal else "changed" if is_changed else "unchanged"] += 1

    def finish(self) -> None:
        for line in empty_lookups(self._simulator):
            note(
                "note",
                line if self._from_cluster else f"{line}; if the cluster has one, add it with --live",
                err=True,
            )
        for caveat in self._caveats:
            note("note", caveat, err=True)
        if self._with_diffs:
            counts = [
                f"{self._verdicts[each]:,} {each}"
                for each in ("changed", "refused", "unchanged")
                if self._verdicts[each]
            ]
            warnings = f"; {counted(self._warnings, 'warning')}" if self._warnings else ""
            click.echo(f"{counted(self._verdicts.total(), 'object')}: {', '.join(counts)}{warnings}")

    def _show(self, simulation: Simulation, aside: str, family: Sequence[Simulation]) -> None:
        received, decision = simulation.request.object or {}, simulation.decision
        lines = []
        if self._with_diffs and simulation.patched is not received:
            lines = diffs.authored_diff(*simulation.before_and_after(), decision.findings, simulation.patched)
        notes = [] if decision.allowed else [("refused", line) for line in decision.message.split("\n")]
        for finding in decision.findings:
            if finding.outcome is Outcome.EXEMPT:
                notes += [("exempt", each) for each in wording.sentences(finding)]
            elif finding.outcome is Outcome.HELD:
                notes.append(("held back", wording.sentence(finding)))
            elif not (finding.refuses or finding.is_applied):
                label = "audit" if finding.mode is Mode.AUDIT else "warning"
                notes += [(label, each) for each in wording.sentences(finding)]
                self._warnings += finding.mode is not Mode.AUDIT
        if self._explain:
            notes += reasons(self._simulator, simulation, family)
        self._caveats |= dict.fromkeys(self._caveats_of(simulation))
        self._section(Identity.of(received), aside, lines, notes)

    def _section(
        self, identity: Identity, aside: str, lines: list[diffs.Line], notes: list[tuple[str, str]]
    ) -> None:
        if not (lines or notes):
            return
        err = not self._with_diffs
        heading(identity, aside, err=err)
        print_diff(lines)
        print_notes(notes, indent=2, err=err)
        click.echo(err=err)

    def _caveats_of(self, simulation: Simulation) -> Iterator[str]:
        """Where the answer rests on something that only the cluster knows."""
        request, kind = simulation.request, simulation.request.kind
        is_unknown = not resource_of(kind, self._simulator.lookup)
        if is_unknown and (is_builtin_group(kind.group) or "." not in kind.group):
            yield f"{kind.api_version} has no kind {kind.kind}, as far as kubegraft knows; check both"
        if any(finding.source in KINDS for finding in simulation.decision.findings):
            if request.namespace in SKIPPED_NAMESPACES:
                yield f"by default, the chart applies no policy in {request.namespace}"
            if is_unknown:
                yield f"{kind.kind} is taken to be namespaced, with no defaults; give --crd"
