"""What the policies make of one live object."""

import dataclasses
from enum import StrEnum

import msgspec

from kubegraft.admission.decision import Decision, Snapshot
from kubegraft.core.findings import Finding, Mode, Outcome
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.request import UserInfo
from kubegraft.manifests.inputs import Identity
from kubegraft.policy.lookup import Lookup
from kubegraft.simulation.requests import request_for
from kubegraft.simulation.stages import simulate_request


class Verdict(StrEnum):
    CHANGE = "change"  # an update would change it
    RESTART = "restart"  # only a new object would get the change
    REFUSED = "refused"
    FAILED = "failed"


class ScanFinding(msgspec.Struct, omit_defaults=True):
    result: Verdict
    policy: str
    mode: Mode
    paths: list[str] = []
    message: str = ""


class Item(msgspec.Struct, rename="camel", omit_defaults=True):
    """One object's line in the report. It holds names and paths, and no value."""

    api_version: str
    kind: str
    namespace: str
    name: str
    findings: list[ScanFinding]
    fix: str = ""  # after --fix: "fixed", or why not

    @property
    def identity(self) -> Identity:
        return Identity(self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name)


@dataclasses.dataclass(frozen=True)
class Evaluator:
    snapshot: Snapshot
    lookup: Lookup
    user: UserInfo

    def update(self, obj: JsonObject) -> Decision:
        """The decision on writing the object back as it is."""
        return self._decide(obj, obj)

    def item(self, obj: JsonObject, update: Decision) -> Item:
        """An update shows what can change in place, and a creation shows the rest."""
        in_place = {each.key: each for each in update.findings if each.changes}
        said = [
            (key, _scan_finding(Verdict.CHANGE, each, each.changed_paths)) for key, each in in_place.items()
        ]
        is_leaving = "deletionTimestamp" in obj["metadata"]
        for finding in [] if is_leaving else self._decide(obj, None).findings:
            done = in_place[finding.key].changed_paths if finding.key in in_place else []
            if finding.outcome is not Outcome.PATCHED:
                said.append((finding.key, _objection(finding)))
            elif paths := [path for path in finding.changed_paths if path not in done]:
                said.append((finding.key, _scan_finding(Verdict.RESTART, finding, paths)))
        keys, findings = dict(said), [entry for _, entry in said]
        findings += [_objection(finding) for finding in update.findings if finding.key not in keys]
        identity = Identity.of(obj)
        return Item(obj["apiVersion"], identity.kind, identity.namespace, identity.name, findings)

    def _decide(self, obj: JsonObject, old: JsonObject | None) -> Decision:
        request = request_for(obj, self.lookup, user=self.user, namespace="", old=old)
        return simulate_request(request, self.snapshot, self.lookup, stored=True).decision


def _objection(finding: Finding) -> ScanFinding:
    return _scan_finding(
        Verdict.REFUSED if finding.outcome is Outcome.REFUSED else Verdict.FAILED, finding, []
    )


def _scan_finding(result: Verdict, finding: Finding, paths: list[str]) -> ScanFinding:
    return ScanFinding(result, finding.name, finding.mode, paths, finding.message)
