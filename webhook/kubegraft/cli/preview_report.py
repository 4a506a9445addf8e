"""What `preview` says about each object, and about them all."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from kubegraft.admission import wording
from kubegraft.cli import diffs, offline
from kubegraft.cli.authorship import authored_diff
from kubegraft.cli.inputs import Identity
from kubegraft.cli.output import counted, heading, note
from kubegraft.core.findings import Mode, Source
from kubegraft.kube.request import GroupVersionKind
from kubegraft.policy.base import Policy
from kubegraft.policy.expressions.context import EvalContext
from kubegraft.policy.matching.kinds import is_builtin_group
from kubegraft.simulation.requests import resource_of
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Cluster, Write


class Report:
    """Without `with_diffs`, standard output is for the objects, so all of this goes to standard error."""

    def __init__(self, cluster: Cluster, *, with_diffs: bool, explain: bool) -> None:
        self._cluster = cluster
        self._with_diffs = with_diffs
        self._explain = explain
        self._verdicts: Counter[str] = Counter()
        self._warnings = 0
        self._caveats: dict[str, None] = {}

    @property
    def has_refusals(self) -> bool:
        return bool(self._verdicts["refused"])

    def add(self, write: Write) -> None:
        if write.simulation is None:
            self._verdicts["unchanged"] += 1
            if self._explain:
                self._section(write.identity, "", [], [("", "kubectl apply would send nothing")])
            return
        simulations = [write.simulation, *write.created]
        for simulation in simulations:
            remark = "update" if write.live else ""
            if simulation is not write.simulation:
                remark = f"made by {write.identity.kind} {write.identity.name}"
            self._show(simulation, remark, simulations)
        if not all(simulation.decision.allowed for simulation in simulations):
            self._verdicts["refused"] += 1
        else:
            self._verdicts[
                "changed" if any(each.decision.patch for each in simulations) else "unchanged"
            ] += 1

    def finish(self) -> None:
        if assumed := sorted(self._cluster.lookup.assumed):
            names = ", ".join(assumed[:3]) + (", ..." if assumed[3:] else "")
            note("note", f"no labels are known for namespace {names}; add it with -f or --live", err=True)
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

    def _show(self, simulation: Simulation, remark: str, family: Sequence[Simulation]) -> None:
        received, decision = simulation.request.object or {}, simulation.decision
        lines = []
        if self._with_diffs and simulation.patched is not received:
            lines = authored_diff(*simulation.before_and_after(), decision.findings, simulation.patched)
        notes = [] if decision.allowed else [("refused", line) for line in decision.message.split("\n")]
        for finding in decision.findings:
            if not (finding.refuses or finding.is_applied):
                notes.append(
                    ("audit" if finding.mode is Mode.AUDIT else "warning", wording.sentence(finding))
                )
                self._warnings += finding.mode is not Mode.AUDIT
        if self._explain:
            notes += self._reasons(simulation, family)
        self._caveats |= dict.fromkeys(self._caveats_of(simulation))
        self._section(Identity.of(received), remark, lines, notes)

    def _section(
        self, identity: Identity, remark: str, lines: list[diffs.Line], notes: list[tuple[str, str]]
    ) -> None:
        if not (lines or notes):
            return
        err = not self._with_diffs
        heading(identity, remark, err=err)
        diffs.print_diff(lines)
        for label, message in notes:
            note(label, message, indent=2, err=err)
        click.echo(err=err)

    def _reasons(self, simulation: Simulation, family: Sequence[Simulation]) -> Iterator[tuple[str, str]]:
        """A policy is explained under the objects of its kinds or, if there is none, under the manifest."""
        spoke = {(finding.source, finding.name) for finding in simulation.decision.findings}
        for policy in self._cluster.snapshot.policies.policies:
            of_its_kinds = [each for each in family if _is_for_kind(policy, each.request.kind)]
            if (policy.source, policy.name) in spoke or simulation not in (of_its_kinds or family[:1]):
                continue
            context = EvalContext(simulation.request, self._cluster.lookup)
            if policy.source is Source.ACCESS_POLICY:
                context.object = simulation.admitted or simulation.patched
            if reason := policy.match.why_not(context):
                yield policy.name, f"does not apply: {reason}"
            elif policy.source is Source.ACCESS_POLICY:
                yield policy.name, "applies, and allows this"
            else:
                yield policy.name, "applies, and finds nothing to change"

    def _caveats_of(self, simulation: Simulation) -> Iterator[str]:
        """Where the answer rests on something that only the cluster knows."""
        request, kind = simulation.request, simulation.request.kind
        is_unknown = not resource_of(kind, self._cluster.lookup)
        if is_unknown and (is_builtin_group(kind.group) or "." not in kind.group):
            yield f"{kind.api_version} has no kind {kind.kind}, as far as kubegraft knows; check both"
        authors = {finding.source for finding in simulation.decision.findings}
        if authors & {Source.PATCH_POLICY, Source.ACCESS_POLICY}:
            if request.namespace in offline.SKIPPED_NAMESPACES:
                yield f"by default, the chart applies no policy in {request.namespace}"
            if is_unknown:
                yield f"{kind.kind} is taken to be namespaced, with no defaults; give --crd"


def _is_for_kind(policy: Policy, kind: GroupVersionKind) -> bool:
    return any(each.covers(kind.group, kind.version, kind.kind) for each in policy.match.kinds)
