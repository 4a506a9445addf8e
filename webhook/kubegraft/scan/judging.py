"""What the policies make of one live object, and of the Pod that it would make next."""

from collections.abc import Iterator

from msgspec.structs import replace

from kubegraft.admission.decision import Snapshot
from kubegraft.core.fieldpaths import spell_field
from kubegraft.core.findings import Finding, Mode, Outcome, Source, StoredFinding
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import UserInfo
from kubegraft.kube.workloads import controller_of
from kubegraft.manifests.inputs import Identity
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.validation.policy import ValidationPolicy
from kubegraft.scan.results import Item, ScanFinding, Verdict, rule_of
from kubegraft.simulation.stages import Simulation
from kubegraft.simulation.writes import Simulator

_VERDICTS = {Outcome.EXEMPT: Verdict.EXEMPT, Outcome.HELD: Verdict.HELD, Outcome.REFUSED: Verdict.REFUSED}


class Judge:
    """`user` has no name unless one was given: a cluster does not record who wrote an object."""

    def __init__(self, snapshot: Snapshot, lookup: Lookup, user: UserInfo) -> None:
        self._lookup, self._user = lookup, user
        policies = snapshot.policies.policies
        #: Those that can find fault with a stored object.
        self.policies = [each for each in policies if user.username or not each.is_about_a_change]
        self._for_stored = replace(snapshot, policies=PolicySet(self.policies))
        # Most of a scan's time would go on explaining violations that an update keeps, only to excuse them.
        unless_created = [
            each
            for each in self.policies
            if not (isinstance(each, ValidationPolicy) and "CREATE" in each.match.operations)
        ]
        self._for_looking = replace(snapshot, policies=PolicySet(unless_created))
        # Who makes a built-in workload's Pods is known, so every policy has its say on them.
        self._for_made = snapshot
        self._rule_names = {each.key: each.rule_names for each in policies}
        self._only_for_real_pods = {
            each.name for each in snapshot.policies.of_kind(ValidationPolicy) if not each.judges_workloads
        }

    def update(self, obj: JsonObject, *, to_write: bool = True) -> Simulation:
        """Of the object with itself, which shows what can change in place.

        Unless it is `to_write`, it leaves to `item` the rules that judge a creation too.
        """
        snapshot = self._for_stored if to_write else self._for_looking
        return self._simulator(snapshot).write(obj, obj, stored=True)

    def item(self, obj: JsonObject, update: Simulation, *, follow: bool) -> Item:
        """With `follow`, the object is a workload, and is followed to its next Pod."""
        findings = list(self._own_findings(obj, update.decision.findings))
        is_live = follow and _may_make_pods(obj)
        if follow and not is_live and controller_of(obj):
            # Mending a Deployment does not mend its history, which the guard would go on finding.
            findings = [each for each in findings if each.source is not Source.GUARD]
        for finding in self._next_findings(obj, update) if is_live else ():
            if not any(each.covers(finding) for each in findings):
                findings.append(finding)
        return Item(obj["apiVersion"], *Identity.of(obj)[1:], obj["metadata"].get("uid", ""), findings)

    def is_guess(self, finding: ScanFinding) -> bool:
        """Whether the workload's live Pods, if it has any, tell better than its template does."""
        is_completed_later = (
            finding.source is Source.VALIDATION_POLICY and finding.policy in self._only_for_real_pods
        )
        return finding.result is Verdict.UPCOMING or (is_completed_later and finding.next == "Pod")

    def _simulator(self, snapshot: Snapshot) -> Simulator:
        """A new one for each object, since it remembers what it has admitted."""
        return Simulator(snapshot, self._lookup, self._user, "")

    def _own_findings(self, obj: JsonObject, on_update: list[Finding]) -> Iterator[ScanFinding]:
        """What an update cannot show, a creation does."""
        in_place = {each.key: each.changed_paths for each in on_update if each.outcome is Outcome.PATCHED}
        said = set(in_place)
        for each in on_update:
            if each.outcome is Outcome.PATCHED:
                yield self._listed(each, Verdict.CHANGE)
        if "deletionTimestamp" not in obj["metadata"]:
            for each in self._simulator(self._for_stored).write(obj, stored=True).decision.findings:
                if each.outcome is not Outcome.PATCHED:
                    said.add(each.key)
                    yield self._listed(each)
                elif paths := [path for path in each.changed_paths if path not in in_place.get(each.key, ())]:
                    said.add(each.key)
                    yield self._listed(each, Verdict.RESTART, paths)
        yield from (self._listed(each) for each in on_update if each.key not in said)

    def _next_findings(self, workload: JsonObject, update: Simulation) -> Iterator[ScanFinding]:
        is_builtin = Identity.of(workload)[:2] in WORKLOADS
        simulator = self._simulator(self._for_made if is_builtin else self._for_stored)
        try:
            for made in _made_from(workload, update, simulator):
                for each in made.decision.findings:
                    verdict = Verdict.UPCOMING if each.outcome is Outcome.PATCHED else None
                    # That a policy in force will patch a new Pod is no news.
                    if not (each.is_applied and isinstance(each, StoredFinding)):
                        yield replace(self._listed(each, verdict), next=made.request.kind.kind)
        except Undecodable as error:
            message = f"its template cannot be read at {spell_field(error.path)}"
            yield ScanFinding(
                Verdict.FAILED, Source.GUARD, "kubegraft", Mode.ENFORCE, (), message, next="Pod"
            )

    def _listed(
        self, finding: Finding, verdict: Verdict | None = None, paths: list[str] | None = None
    ) -> ScanFinding:
        names = self._rule_names.get(finding.key)
        rules = [rule_of(line, names) for line in finding.message.split("\n")] if names else []
        return ScanFinding(
            verdict or _VERDICTS.get(finding.outcome, Verdict.FAILED),
            finding.source,
            finding.name,
            finding.mode,
            tuple(paths or finding.changed_paths),
            finding.message,
            finding.exemption,
            tuple(dict.fromkeys(filter(None, rules))),
        )


def _made_from(obj: JsonObject | None, write: Simulation, simulator: Simulator) -> Iterator[Simulation]:
    """A controller works from what is stored, whatever the policies would now make of that.

    Nor does a refused ReplicaSet or Job end the search: its Pod would be the next thing to fail.
    """
    for made in simulator.created_after(replace(write, admitted=obj)):
        yield made
        if not made.admitted:
            yield from _made_from(made.patched, made, simulator)


def _may_make_pods(workload: JsonObject) -> bool:
    """One that is suspended or scaled to zero may. A finished Job and an old revision will not."""
    if "deletionTimestamp" in workload["metadata"]:
        return False
    match Identity.of(workload)[:2]:
        case ("apps", "ReplicaSet"):
            return bool(dig(workload, "spec", "replicas")) or not controller_of(workload)
        case ("batch", "Job"):
            conditions = dig(workload, "status", "conditions") or ()
            return not any(
                it["type"] in ("Complete", "Failed") and it["status"] == "True" for it in conditions
            )
    return True
