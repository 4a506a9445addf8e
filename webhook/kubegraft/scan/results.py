"""What the policies make of one live object."""

from enum import StrEnum

import msgspec

from kubegraft.admission.decision import Decision
from kubegraft.core.findings import Finding, Mode, Outcome
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.manifests.inputs import Identity
from kubegraft.simulation.writes import Simulator


class Verdict(StrEnum):
    CHANGE = "change"  # an update would change it
    RESTART = "restart"  # only a new object would get the change
    REFUSED = "refused"
    FAILED = "failed"
    HELD = "held"  # not even a new object would get the change
    EXEMPT = "exempt"  # would be changed or refused, but for an Exemption


class ScanFinding(msgspec.Struct, omit_defaults=True):
    result: Verdict
    policy: str
    mode: Mode
    paths: list[str] = []
    message: str = ""
    exemption: str = ""


class Item(msgspec.Struct, rename="camel", omit_defaults=True):
    """One object's line in the report. It holds names and paths, and no value."""

    api_version: str
    kind: str
    namespace: str
    name: str
    findings: list[ScanFinding]
    fix: str = ""  # after --fix: "fixed", or why not

    @property
    def needs_attention(self) -> bool:
        return any(each.result not in (Verdict.EXEMPT, Verdict.HELD) for each in self.findings)

    @property
    def identity(self) -> Identity:
        return Identity(self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name)


def item_for(obj: JsonObject, update: Decision, simulator: Simulator) -> Item:
    """`update`, of the object with itself, shows what can change in place. A creation shows the rest."""
    changes = [each for each in update.findings if each.outcome is Outcome.PATCHED]
    in_place = {each.key: each.changed_paths for each in changes}
    found = [(each, Verdict.CHANGE, each.changed_paths) for each in changes]
    is_terminating = "deletionTimestamp" in obj["metadata"]
    for each in [] if is_terminating else simulator.write(obj, stored=True).decision.findings:
        if each.outcome is not Outcome.PATCHED:
            found.append((each, _objection(each), each.changed_paths))
        elif paths := [path for path in each.changed_paths if path not in in_place.get(each.key, ())]:
            found.append((each, Verdict.RESTART, paths))
    said = {each.key for each, _, _ in found}
    found += [
        (each, _objection(each), each.changed_paths) for each in update.findings if each.key not in said
    ]
    listed = [
        ScanFinding(result, each.name, each.mode, paths, each.message, each.exemption)
        for each, result, paths in found
    ]
    return Item(obj["apiVersion"], *Identity.of(obj)[1:], listed)


def _objection(finding: Finding) -> Verdict:
    if finding.outcome is Outcome.EXEMPT:
        return Verdict.EXEMPT
    if finding.outcome is Outcome.HELD:
        return Verdict.HELD
    return Verdict.REFUSED if finding.outcome is Outcome.REFUSED else Verdict.FAILED
