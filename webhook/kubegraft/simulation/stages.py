"""One write, in the API server's order: defaults, mutation, defaults again, and the checks."""

import msgspec

from kubegraft.admission.decision import Decision, Snapshot, decide
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.defaulting.decoding import as_received
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import Request
from kubegraft.policy.base import Stage
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.pod_completion import POD, PodCompletion
from kubegraft.simulation.as_written import as_written, without_overruled_text


class Simulation(msgspec.Struct, eq=False):
    request: Request  # as the mutating webhook receives it, with the API server's defaults
    decision: Decision  # of all the stages together
    patched: JsonObject | None  # what the mutating webhook made of it, even if a check then refused that
    written: JsonObject | None  # as the client wrote it
    _sent: Request
    _snapshot: Snapshot
    _lookup: Lookup
    admitted: JsonObject | None = None  # patched, and with defaults on what the policies added

    @property
    def object(self) -> Json:
        """The client's own object with the policies' changes, and without the API server's defaults."""
        if not self.decision.allowed:
            return self.written
        asked_for = decide(self._sent, self._snapshot, self._lookup, [Stage.MUTATE]).object
        return self._as_written(self._sent.object, asked_for)

    def before_and_after(self) -> tuple[Json, Json]:
        """For a diff: in the client's own terms, unless all that changes is a default of the API server."""
        changed = self._as_written(None, None)
        return (self.request.object, self.patched) if changed is self.written else (self.written, changed)

    def _as_written(self, sent: Json, asked_for: Json) -> Json:
        received, kind = self.request.object, self.request.kind
        result = as_written(self.written, received, self.patched, sent, asked_for)
        if received and self.patched and (kind.group, kind.kind) == ("", "Secret"):
            return without_overruled_text(result, received, self.patched)
        return result


def simulate_request(
    sent: Request, snapshot: Snapshot, lookup: Lookup, *, stored: bool = False
) -> Simulation:
    """A `stored` object has its defaults already, and is left as it is so that the patch applies to it."""
    completion = PodCompletion(lookup, sent.namespace)

    def prepared(obj: JsonObject | None) -> JsonObject | None:
        if stored or not obj:
            return obj
        if (sent.kind, sent.operation) == (POD, "CREATE"):
            return completion.as_received(obj)
        return as_received(obj, lookup.schema(sent.kind), sent.operation)

    request = msgspec.structs.replace(
        sent, object=prepared(sent.object), old_object=prepared(sent.old_object)
    )
    decision = decide(request, snapshot, lookup, [Stage.MUTATE])
    simulation = Simulation(request, decision, decision.object, sent.object, sent, snapshot, lookup)
    if decision.patch:
        try:
            request = msgspec.structs.replace(request, object=prepared(decision.object))
        except Undecodable as error:
            decision.code, decision.message = 500, f"The patched object cannot be decoded: {error}"
    if decision.allowed:
        checks = decide(request, snapshot, lookup, [Stage.VALIDATE, Stage.AUTHORIZE])
        decision.code, decision.message = checks.code, checks.message
        decision.findings += checks.findings
        decision.warnings += checks.warnings
    if decision.allowed:
        simulation.admitted = request.object
    else:
        decision.object, decision.patch = simulation.request.object, []
    return simulation
