"""What `preview` says about each object, and about them all."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from kubegraft.admission import wording
from kubegraft.cli.inputs import SKIPPED_NAMESPACES
from kubegraft.cli.output import counted, heading, note, print_diff
from kubegraft.core.findings import Mode
from kubegraft.manifests.inputs import Identity
from kubegraft.policy.matching.kinds import is_builtin_group
from kubegraft.policy.registry import KINDS
from kubegraft.simulation import diffs
from kubegraft.simulation.authorship import authored_diff
from kubegraft.simulation.explaining import reasons
from kubegraft.simulation.requests import resource_of
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Simulator, Write


class PreviewPrinter:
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
            lines = authored_diff(*simulation.before_and_after(), decision.findings, simulation.patched)
        notes = [] if decision.allowed else [("refused", line) for line in decision.message.split("\n")]
        for finding in decision.findings:
            if not (finding.refuses or finding.is_applied):
                notes.append(
                    ("audit" if finding.mode is Mode.AUDIT else "warning", wording.sentence(finding))
                )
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
