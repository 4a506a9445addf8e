"""All that can be said of one live object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from kubegraft.admission import patched_by
from kubegraft.admission.decision import Snapshot, decide
from kubegraft.cluster.client import Client, resource_path
from kubegraft.cluster.lookup import ClusterLookup
from kubegraft.core.errors import InputError
from kubegraft.core.findings import Finding, Mode, Source
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.explain.changes import attributed_diff, unexplained
from kubegraft.explain.written import Written, owners_of, written_form
from kubegraft.kube.controllers import WORKLOADS
from kubegraft.kube.defaulting.decoding import as_received
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import UserInfo
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.loading import compile_policy
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.values import labels_of
from kubegraft.simulation.diffs import Line
from kubegraft.simulation.requests import request_for

_NO_POLICY = "not by a policy"
# Without the annotation, a policy that is gone has left no trace.
_NO_POLICY_OF_TODAY = "not by today's policies"


@dataclass
class Explanation:
    identity: Identity
    written: Written
    patched_by: list[str]
    lines: list[Line]
    #: What the policies say of it today.
    findings: list[Finding]
    #: By policy: when it was edited, or nothing if it is gone.
    changed_since: dict[str, str]
    notes: list[str]


class Explainer:
    def __init__(self, client: Client, lookup: ClusterLookup, policies: Sequence[Policy]) -> None:
        self._client, self._lookup = client, lookup
        self._policies = [each for each in policies if each.source is not Source.ACCESS_POLICY]
        self._today = Snapshot(PolicySet(self._policies))
        self._patching = {each.name: each for each in policies if each.source is Source.PATCH_POLICY}

    def explain(self, live: JsonObject) -> Iterator[Explanation]:
        """The object, and then its workload if a policy changed that, or a workload's newest Pod."""
        owners = owners_of(live, self._lookup)
        yield self._explain(live, owners)
        if owners and patched_by.names_in(owners[-1]):
            yield self._explain(owners[-1], [])
        if pod := self._newest_pod(live):
            yield self._explain(pod, owners_of(pod, self._lookup))

    def _explain(self, live: JsonObject, owners: list[JsonObject]) -> Explanation:
        written = written_form(live, owners, self._client)
        request = request_for(written.object, self._lookup, user=written.user, namespace="")
        schema = self._lookup.schema(request.kind)
        try:
            request.object = received = as_received(written.object, schema, "CREATE")
        except Undecodable:  # whose text could quote a Secret
            raise InputError(f"{Identity.of(live)}: {written.source} is not a valid object") from None
        names = patched_by.names_in(live)
        replay = decide(request, self._as_it_was(names, live), self._lookup, [Stage.MUTATE])
        replayed = as_received(replay.object or {}, schema, "CREATE") if replay.patch else received
        lines = attributed_diff(received, replayed, live, replay.findings)

        acting = names or [each.name for each in replay.findings if each.is_applied]
        changed = {name: when for name in acting if (when := self._change_since(name, live)) is not None}
        left = unexplained(lines)
        for line in left:
            line.author = ""
        credited = {name for line in lines for name in line.author.split(", ")}
        suspects = [name for name in acting if name in changed or (name in names and name not in credited)]
        otherwise = _NO_POLICY if names else _NO_POLICY_OF_TODAY
        for line in left:
            line.author = f"perhaps {', '.join(suspects)}" if suspects else otherwise

        notes = []
        if patched_by.is_from_a_client(live):
            notes.append(f"{patched_by.PATCHED_BY} was not written by kubegraft, and is ignored")
        if not written.has_values:
            notes.append("the cluster has no copy of what was written, so a replaced value cannot be shown")
        findings = [
            each
            for each in decide(request, self._today, self._lookup, [Stage.MUTATE]).findings
            if not each.is_applied or (each.name not in names and each.name not in credited)
        ]
        findings += self._findings_on(live, {each.key for each in findings if not each.is_applied})
        return Explanation(Identity.of(live), written, names, lines, findings, changed, notes)

    def _as_it_was(self, names: list[str], live: JsonObject) -> Snapshot:
        """The policies that the annotation names. Without it, those that are no newer than the object."""
        if not names:
            return Snapshot(PolicySet(each for each in self._policies if _made_at(each) <= _written_at(live)))
        return Snapshot(
            PolicySet(self._enforced(self._patching[name]) for name in names if name in self._patching)
        )

    def _enforced(self, policy: Policy) -> Policy:
        if policy.mode is Mode.ENFORCE:
            return policy
        value = policy.document.value
        return compile_policy(
            Document(value | {"spec": value["spec"] | {"mode": "Enforce"}}, ""), self._lookup
        )

    def _findings_on(self, live: JsonObject, said: set[tuple[Source, bool, str]]) -> Iterator[Finding]:
        """What an update would hold back, and what a new object like it would violate."""
        update = request_for(live, self._lookup, user=UserInfo(), namespace="", old=live)
        for finding in decide(update, self._today, self._lookup, [Stage.MUTATE]).findings:
            if finding.outcome == "held" and finding.key not in said:
                yield finding
        creation = msgspec.structs.replace(update, operation="CREATE", old_object=None)
        checks = decide(creation, self._today, self._lookup, [Stage.VALIDATE])
        yield from (each for each in checks.findings if each.source is Source.VALIDATION_POLICY)

    def _change_since(self, name: str, live: JsonObject) -> str | None:
        if name not in self._patching:
            return ""
        policy = self._patching[name]
        metadata = policy.document.value["metadata"]
        edits = _times_of(metadata, ("f:spec",)) if metadata.get("generation", 1) > 1 else []
        latest = max([_made_at(policy), *edits])
        return latest if latest > _written_at(live) else None

    def _newest_pod(self, workload: JsonObject) -> JsonObject | None:
        identity = Identity.of(workload)
        if (identity.group, identity.kind) not in WORKLOADS:
            return None
        labels = labels_of(dig(workload["spec"].get("jobTemplate", workload), "spec", "template"))
        selector = dig(workload, "spec", "selector", "matchLabels") or labels
        query = {"labelSelector": ",".join(f"{key}={value}" for key, value in selector.items())}
        pods = [
            {"apiVersion": "v1", "kind": "Pod"} | pod
            for pod in self._client.items(resource_path("v1", "pods", identity.namespace), query)
            if pod["metadata"]["name"].startswith(identity.name[:50])
        ]
        for pod in sorted(pods, key=_written_at, reverse=True):
            if identity in map(Identity.of, owners_of(pod, self._lookup)):
                return pod
        return None


def _made_at(policy: Policy) -> str:
    """Empty for one from a file."""
    return str(policy.document.value["metadata"]["creationTimestamp"]) if policy.is_stored else ""


def _written_at(obj: JsonObject) -> str:
    """A Pod is patched when it is made, and any other object whenever its content is written."""
    metadata = obj["metadata"]
    writes = [] if obj["kind"] == "Pod" else _times_of(metadata, ())
    return str(max([metadata["creationTimestamp"], *writes]))


def _times_of(metadata: JsonObject, field: tuple[str, ...]) -> list[str]:
    return [
        each.get("time", "")
        for each in metadata.get("managedFields", ())
        if not each.get("subresource") and dig(each, "fieldsV1", *field) is not None
    ]
