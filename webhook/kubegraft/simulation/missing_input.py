"""What a preview lacked, and without which it could pass something that the cluster refuses."""

import functools
import re
from collections.abc import Callable

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.findings import some_of
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.constraints import NAME_LABEL
from kubegraft.kube.request import Request
from kubegraft.kube.workloads import pod_spec_path
from kubegraft.policy.base import Policy, Stage
from kubegraft.policy.lookup import LookupFailed, Overlay
from kubegraft.policy.matching.kinds import is_builtin_group
from kubegraft.policy.policy_set import PolicySet
from kubegraft.policy.values import fingerprint
from kubegraft.simulation.requests import resource_of
from kubegraft.simulation.writes import Simulator, Write

_NOT_GIVEN = "its Namespace was not given"
_NAMESPACE_PATH = re.compile(rb'["\[]namespace([.\[][^"\]]*)')


class _NoNamespace(Overlay):
    def namespace(self, name: str) -> JsonObject | None:
        raise LookupFailed(_NOT_GIVEN)


class MissingInput:
    def __init__(self, simulator: Simulator, is_known_namespace: Callable[[str], bool]) -> None:
        self._lookup, self._is_known = simulator.lookup, is_known_namespace
        self._policies = simulator.snapshot.policies.policies
        self._problems: dict[str, Problem] = {}

    def add(self, write: Write) -> None:
        for request in (each.request for each in write.simulations):
            name, kind = request.namespace, request.kind
            is_assumed = name in self._lookup.namespaces_read and not self._is_known(name)
            if is_assumed and name not in self._problems and (policies := self._needing_namespace(request)):
                self._problems[name] = Problem(
                    f"{write.identity}: Namespace {name} was not given, and is needed by "
                    f"{some_of(policies)}; add its manifest with -f or --live, or use --from-cluster"
                )
            if policies := self._needing_crd(request):
                self._problems[kind.kind] = Problem(
                    f"{write.identity}: its Pods cannot be judged by {some_of(policies)} without the CRD of "
                    f"{kind.kind}; give that with --crd, or take it from the cluster with --from-cluster"
                )

    def raise_problems(self) -> None:
        if self._problems:
            raise InputError(list(self._problems.values()))

    @functools.cached_property
    def _strict(self) -> Snapshot:
        return Snapshot(PolicySet(each for each in self._policies if not _reads_only_its_name(each)))

    def _needing_namespace(self, request: Request) -> list[str]:
        """The request is decided again, and now a policy fails if it reads the Namespace."""
        decision = decide(request, self._strict, _NoNamespace(self._lookup), [Stage.MUTATE, Stage.VALIDATE])
        return sorted({each.name for each in decision.findings if _NOT_GIVEN in each.message})

    def _needing_crd(self, request: Request) -> list[str]:
        """Only its CRD lets a custom workload be followed to its Pod."""
        kind = request.kind
        if (
            is_builtin_group(kind.group)
            or resource_of(kind, self._lookup)
            or not pod_spec_path(request.object)
        ):
            return []
        return [each.name for each in self._policies if any(it.kind == "Pod" for it in each.match.kinds)]


def _reads_only_its_name(policy: Policy) -> bool:
    """Of the Namespace. That much is known of every one."""
    selectors = [each.namespace_selector for each in (policy.match, *policy.match.exclude)]
    labels = {each.key for selector in selectors if selector for each in selector.requirements}
    paths = set(_NAMESPACE_PATH.findall(fingerprint(policy.document.value.get("spec"))))
    return bool(labels or paths) and labels <= {NAME_LABEL} and paths <= {b".metadata.name"}
