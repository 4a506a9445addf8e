"""`kubegraft preview`: what a cluster would do with manifests."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from kubegraft import manifests
from kubegraft.admission import wording
from kubegraft.admission.decision import Snapshot
from kubegraft.cli.flags.authorization import AuthorizationFlags, authorization_flags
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
from kubegraft.cli.output import counted, heading, note, print_diff, print_objects
from kubegraft.core.findings import Mode, Outcome
from kubegraft.kube.identities import impersonated_user
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity, crds_at_hand, read_crds, read_objects
from kubegraft.policy.loading import compile_policies, objects_among
from kubegraft.policy.lookup import Lookup, StaticLookup
from kubegraft.policy.matching.kinds import is_builtin_group
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.registry import KINDS
from kubegraft.simulation import diffs
from kubegraft.simulation.explaining import empty_lookups, reasons
from kubegraft.simulation.requests import DEFAULT_USER, resource_of
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Simulator, Write, is_namespace, require_decodable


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
    cluster is asked: Namespaces, CRDs and what policies look up come from the input. Exits with 1 if
    anything would be refused.

    \b
    Examples:
      helm template shop ./chart | kubegraft preview -f - --policies policies/
      kubegraft preview -f web.yaml --policies policies/ --explain
      kubectl get deploy/web ns/shop -n shop -o yaml |
        kubegraft preview -f web.yaml -n shop --live - --policies policies/
    """
    read_stdin_once(*filenames, *policy_paths, *live_paths, *crd_paths)
    documents = read_objects(filenames, recursive=recursive)
    live = manifests.checked_objects(manifests.read_paths(live_paths))
    beside = manifests.read_paths(policy_paths)
    existing = [each.value for each in (*objects_among(beside), *live, *read_crds(crd_paths))] + crds_at_hand(
        documents, ()
    )

    lookup = StaticLookup(existing, assume_namespaces=True, namespace=namespace or "default")
    require_decodable(live, lookup)
    policies = _policies(beside, policy_paths, lookup, enforce)
    snapshot = Snapshot(policies, authorization.authorizer(), authorization.guards())
    caller = impersonated_user(user or DEFAULT_USER, groups)
    simulator = Simulator(snapshot, lookup, caller, namespace or "default")
    printer = _Printer(simulator, with_diffs=output == "diff", explain=explain)
    admitted = []
    for write in simulator.apply(documents, live):
        printer.add(write)
        if output != "diff" and (not write.simulation or write.simulation.decision.allowed):
            admitted.append(write.simulation.object if write.simulation else write.live or {})
    printer.finish({Identity.of(obj).name for obj in existing if is_namespace(obj)})
    if admitted:
        print_objects(admitted, output, as_list=len(documents) > 1)
    click.get_current_context().exit(1 if printer.has_refusals else 0)


def _policies(documents: list[Document], paths: tuple[str, ...], lookup: Lookup, enforce: bool) -> PolicySet:
    policies = compile_policies(map(_enforced, documents) if enforce else documents, lookup)
    if documents and not policies:  # the wrong folder
        raise no_policy_in(paths)
    if not policies:
        note("note", "there is no policy, so only the guards and the authorization mode apply", err=True)
    return PolicySet(policies)


def _enforced(document: Document) -> Document:
    match document.value:
        case {"spec": {"mode": Mode.WARN | Mode.AUDIT} as spec}:
            spec["mode"] = Mode.ENFORCE.value
    return document


class _Printer:
    """Without `with_diffs`, standard output is for the objects, so all of this goes to standard error."""

    def __init__(self, simulator: Simulator, *, with_diffs: bool, explain: bool) -> None:
        self._simulator = simulator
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

    def finish(self, given_namespaces: set[str]) -> None:
        if assumed := sorted(self._simulator.lookup.namespaces_read - given_namespaces):
            names = ", ".join(assumed[:3]) + (", ..." if assumed[3:] else "")
            note("note", f"no labels are known for namespace {names}; add it with -f or --live", err=True)
        for line in empty_lookups(self._simulator):
            note("note", f"{line}; if the cluster has one, add it with --live", err=True)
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
        for label, message in notes:
            note(label, message, indent=2, err=err)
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
