"""`--allow-privileged` and `--portal-net`. A guard refuses a new violation, never an existing one."""

import ipaddress
import re
from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias

import msgspec

from kubegraft.core.findings import Finding, Mode, Outcome, Source
from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.identities import CONTROLLER_MANAGER, NODES, controller_account
from kubegraft.kube.request import GroupVersionKind, GroupVersionResource, Request
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPEC_OF, controller_of, is_mirror

Network: TypeAlias = ipaddress.IPv4Network | ipaddress.IPv6Network
#: Gives the stored object of that resource, namespace and name, or None if that cannot be had.
Reader: TypeAlias = Callable[[GroupVersionResource, str, str], JsonObject | None]
# What is wrong, in terms that survive a reordering, and the words for it.
_Violations: TypeAlias = dict[Hashable, str]

_SERVICES = ("", "services")
_CONTROLLERS = frozenset(
    {CONTROLLER_MANAGER}
    | {
        controller_account(name)
        for name in ("cronjob", "daemon-set", "deployment", "job", "replicaset", "replication", "statefulset")
    }
)
_MAX_NAMED = 10


class Guards(msgspec.Struct, frozen=True, kw_only=True):
    allow_privileged: bool = False
    portal_nets: tuple[Network, ...] = ()

    @property
    def resources(self) -> list[tuple[str, str]]:
        """The (API group, resource) pairs whose CREATE and UPDATE the guards have to see."""
        privileged = [] if self.allow_privileged else [*POD_SPEC_OF, ("", "pods/ephemeralcontainers")]
        return privileged + ([_SERVICES] if self.portal_nets else [])

    def review(self, request: Request, read: Reader) -> list[Finding]:
        if request.object is None or request.operation not in ("CREATE", "UPDATE"):
            return []
        resource = (request.resource.group, request.resource.resource)
        if resource in POD_SPEC_OF and not self.allow_privileged:
            path = POD_SPEC_OF[resource]
            if violations := _privileged(request.object, path):
                earlier = _already_privileged(request, path, read)
                return _refusal(
                    "allow-privileged", "privileged containers are not allowed", violations, earlier
                )
        elif resource == _SERVICES and self.portal_nets:
            violations, earlier = self._misplaced(request.object), self._misplaced(request.old_object)
            rule = f"the range for cluster IPs is {', '.join(map(str, self.portal_nets))}"
            return _refusal("portal-net", rule, violations, earlier)
        return []

    def _misplaced(self, service: JsonObject | None) -> _Violations:
        violations: _Violations = {}
        for field, text in _addresses(dig(service, "spec") or {}):
            is_external = field.startswith("spec.external")
            address = _parse_address(text)
            if address is None:
                violations.setdefault((is_external, text), f"{field} is not an IP address")
            elif any(address in network for network in self.portal_nets) == is_external:
                side = "inside" if is_external else "outside"
                violations.setdefault((is_external, address), f"{field} is {side} it")
        return violations


def _refusal(guard: str, rule: str, violations: _Violations, earlier: _Violations) -> list[Finding]:
    new = [words for violation, words in violations.items() if violation not in earlier]
    if not new:
        return []
    if len(new) > _MAX_NAMED:
        new[_MAX_NAMED:] = [f"and {len(new) - _MAX_NAMED} more"]
    return [Finding(Source.GUARD, guard, Mode.ENFORCE, Outcome.REFUSED, f"{rule}: {', '.join(new)}")]


def _privileged(workload: JsonObject | None, path: tuple[str, ...]) -> _Violations:
    """A Windows host process counts, as it does for kube-apiserver's flag of the same name."""
    pod, place = dig(workload, *path), ".".join(path)
    host_process = ("securityContext", "windowsOptions", "hostProcess")
    all_are_host_processes = dig(pod, *host_process)
    violations: _Violations = {}
    for field in CONTAINER_LISTS:
        for index, container in enumerate(dig(pod, field) or ()):
            for switch in (("securityContext", "privileged"), host_process):
                if dig(container, *switch):
                    violations[container.get("name"), switch] = f"{place}.{field}[{index}].{'.'.join(switch)}"
            if all_are_host_processes:
                violations[container.get("name"), host_process] = f"{place}.{field}[{index}] as a hostProcess"
    return violations


def _already_privileged(request: Request, path: tuple[str, ...], read: Reader) -> _Violations:
    """What the object had before, or what the control plane is only copying.

    To refuse a controller's copy of its template would take an older workload down at its next rollout.
    To refuse a mirror Pod would only hide a static Pod that runs anyway.
    """
    user, workload = request.user_info, request.object or {}
    if request.resource.resource == "pods" and NODES in user.groups and is_mirror(workload):
        return _privileged(workload, path)
    if request.old_object or user.username not in _CONTROLLERS or not (owner := controller_of(workload)):
        return _privileged(request.old_object, path)
    kind = GroupVersionKind.parse(str(owner.get("apiVersion")), str(owner.get("kind")))
    group, plural = kind.group, f"{kind.kind.lower()}s"
    if (group, plural) not in POD_SPEC_OF:
        return {}
    resource = GroupVersionResource(group=group, version=kind.version, resource=plural)
    return _privileged(read(resource, request.namespace, str(owner.get("name"))), POD_SPEC_OF[group, plural])


def _addresses(spec: JsonObject) -> Iterator[tuple[str, str]]:
    cluster_ips = [("spec.clusterIP", spec.get("clusterIP"))]
    cluster_ips += [(f"spec.clusterIPs[{i}]", text) for i, text in enumerate(spec.get("clusterIPs") or ())]
    yield from ((field, str(text)) for field, text in cluster_ips if text and text != "None")
    yield from ((f"spec.externalIPs[{i}]", str(text)) for i, text in enumerate(spec.get("externalIPs") or ()))


def _parse_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Kubernetes reads both 010.0.0.1 and ::ffff:10.0.0.1 as 10.0.0.1."""
    try:
        address = ipaddress.ip_address(re.sub(r"\b0+\B", "", text))
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if address.version == 6 else address
