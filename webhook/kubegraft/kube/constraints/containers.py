"""Constraints within a container, and between the containers of a Pod."""

from collections.abc import Iterator

from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube import quantities
from kubegraft.kube.constraints import FORBIDDEN
from kubegraft.kube.constraints.terms import (
    ANY_CONTAINER,
    FIXED,
    Conflict,
    Side,
    Unresolved,
    absent,
    at_most,
    duplicates,
    equal,
    filled,
    lacking,
    maps,
    never,
    other_than,
    present,
    rule,
    select,
    some_of,
    texts,
    unique,
    unique_key,
    values,
    where,
)

_PROBES = "livenessProbe|readinessProbe|startupProbe"
_STOP_SIGNAL = "containers|initContainers.*.lifecycle.stopSignal"
_BY_NAME = "containers initContainers resourceClaims schedulingGates securityContext.sysctls volumes"
_PORTS = "containers|initContainers.*.ports.*"


@rule("PodSpec", "containers|initContainers.*.name", needs="initContainers")
def _one_container_of_a_name(spec: JsonObject) -> Iterator[Conflict]:
    """The one that gives way moves into the other's list, with the fields that the other lacks."""
    if texts(spec, "containers.*.name").isdisjoint(texts(spec, "initContainers.*.name")):
        return
    regular = {str(each.get("name")): (path, each) for path, each in maps(spec, "containers.*")}
    for init_path, init in maps(spec, "initContainers.*"):
        if init.get("name") and (name := str(init["name"])) in regular:
            path, container = regular[name]
            moved = {key: value for key, value in init.items() if key != "restartPolicy"}
            yield (
                Side(init_path, None, (Side(path, moved | container),)),
                Side(path, None if len(regular) > 1 else FIXED, (Side(init_path, container | init),)),
            )


@rule("PodSpec", "hostNetwork", f"{_PORTS}.hostPort|containerPort", needs="hostNetwork")
def _host_network_maps_no_port(spec: JsonObject) -> Iterator[Conflict]:
    for path, port in maps(spec, "containers.*.ports.*") if spec.get("hostNetwork") else ():
        if port.get("hostPort") and port["hostPort"] != port.get("containerPort"):
            yield (
                Side((*path, "hostPort"), port.get("containerPort")),
                Side(("hostNetwork",)),
                Side((*path, "containerPort"), FIXED),
            )


@rule("PodSpec", "hostNetwork", _PORTS)
def _a_host_port_is_taken_once(spec: JsonObject) -> Iterator[Conflict]:
    """On the host's network every port is a host port, so there the whole item goes."""
    is_on_host = bool(spec.get("hostNetwork"))
    if not (is_on_host or values(spec, f"{_PORTS}.hostPort")):
        return
    taken = [
        (
            path,
            (
                path[0] == "initContainers" and path[:2],
                port.get("protocol") or "TCP",
                port.get("hostIP"),
                number,
            ),
        )
        for path, port in maps(spec, _PORTS)
        if (number := port.get("hostPort") or (is_on_host and port.get("containerPort")))
    ]
    for pair in duplicates(taken):
        if is_on_host:
            yield *map(Side, pair), Side(("hostNetwork",), FIXED)
        else:
            yield (
                *(Side((*path, "hostPort")) for path in pair),
                *(Side((*path, field), FIXED) for path in pair for field in ("protocol", "hostIP")),
            )


def _takes_no_host_port(spec: JsonObject, earlier: JsonObject) -> bool:
    if spec.get("hostNetwork") or earlier.get("hostNetwork"):
        return False
    return not any(dig(port, "hostPort") for port in values(spec, _PORTS, earlier))


@rule("Container", _PROBES, "lifecycle.postStart|preStop")
def _a_probe_or_hook_needs_a_handler(container: JsonObject) -> Iterator[Conflict]:
    for path, action in maps(container, _PROBES) + maps(container, "lifecycle.postStart|preStop"):
        if action.keys().isdisjoint(("exec", "grpc", "httpGet", "sleep", "tcpSocket")):
            yield Side(path), Side((*path, "exec"), FIXED)


@rule("Container", "volumeMounts.*.name|mountPath", "volumeDevices", needs="volumeDevices")
def _a_device_is_not_mounted(container: JsonObject) -> Iterator[Conflict]:
    for of_device, of_mount in (("name", "name"), ("devicePath", "mountPath")):
        devices = {str(each.get(of_device)): path for path, each in maps(container, "volumeDevices.*")}
        for path, mount in maps(container, "volumeMounts.*"):
            if device := devices.get(str(mount.get(of_mount))):
                yield Side(device), Side(path)


@rule("PodSpec", f"{ANY_CONTAINER}.resources.claims", "resourceClaims")
def _a_claim_is_one_of_the_pods(spec: JsonObject) -> Iterator[Conflict]:
    declared = [name for _, name in select(spec, "resourceClaims.*.name")]
    for path, claim in select(spec, f"{ANY_CONTAINER}.resources.claims.*"):
        if dig(claim, "name") not in declared:
            yield Side(path), Side(("resourceClaims", len(declared)), FIXED)


@rule("ResourceFieldSelector", "divisor|resource", needs="divisor resource")
def _a_divisor_suits_its_resource(selector: JsonObject) -> Iterator[Conflict]:
    divisor = quantities.parse(selector["divisor"])
    if divisor and (divisor > 1 if str(selector["resource"]).endswith(".cpu") else divisor < 1):
        yield Side(("divisor",)), Side(("resource",), FIXED)


CONSTRAINTS = [
    _a_divisor_suits_its_resource,
    some_of(
        "EnvVar", "configMapKeyRef fieldRef fileKeyRef resourceFieldRef secretKeyRef", within="valueFrom"
    ),
    some_of("EnvFromSource", "configMapRef secretRef"),
    some_of("PodResourceClaim", "resourceClaimName resourceClaimTemplateName"),
    some_of("SeccompProfile AppArmorProfile", "type"),
    never("containers", "restart rules need a policy", filled("restartPolicyRules"), absent("restartPolicy")),
    never(
        "initContainers",
        "a sidecar has no restart rules",
        filled("restartPolicyRules"),
        equal("restartPolicy", "Always", instead=FIXED),
    ),
    never("PodSpec", "a stop signal needs an OS", present(_STOP_SIGNAL), absent("os.name")),
    never(
        "PodSpec",
        "Windows: stop signals",
        equal("os.name", "windows", instead=FIXED),
        other_than(_STOP_SIGNAL, "SIGKILL", "SIGTERM", None),
    ),
    _one_container_of_a_name,
    _host_network_maps_no_port,
    _a_host_port_is_taken_once._replace(is_harmless=_takes_no_host_port),
    _a_probe_or_hook_needs_a_handler,
    _a_device_is_not_mounted,
    _a_claim_is_one_of_the_pods,
    unique_key("Container", "volumeMounts", "mountPath"),
    unique_key("Container", "volumeDevices", "devicePath"),
    *(unique_key("PodSpec", items, "name", FIXED) for items in _BY_NAME.split()),
    unique("Container", "ports", "name"),
    unique("Container", "resizePolicy", "resourceName", drop_item=True),
    unique("Container", "volumeDevices", "name", drop_item=True),
    never(
        "initContainers",
        "only a sidecar keeps running",
        other_than("restartPolicy", "Always", instead=FIXED),
        filled("|".join(FORBIDDEN["initContainers"])),
    )._replace(unresolved=Unresolved.LEAVE_OUT),
    never(
        "ephemeralContainers",
        "not in an ephemeral container",
        filled("|".join(FORBIDDEN["ephemeralContainers"])),
    )._replace(unresolved=Unresolved.LEAVE_OUT),
    never(
        "Container",
        "Bidirectional needs privilege",
        equal("volumeMounts.*.mountPropagation", "Bidirectional"),
        lacking("securityContext.privileged"),
    ),
    never(
        "VolumeMount",
        "recursiveReadOnly needs readOnly",
        equal("recursiveReadOnly", "Enabled", "IfPossible"),
        lacking("readOnly", True),
    ),
    never(
        "VolumeMount",
        "recursiveReadOnly does not propagate",
        equal("recursiveReadOnly", "Enabled", "IfPossible"),
        other_than("mountPropagation", "None", None),
    ),
    never(
        "PodSpec",
        "a Pod that never restarts does not to resize",
        equal("restartPolicy", "Never", instead=FIXED),
        equal(f"{ANY_CONTAINER}.resizePolicy.*.restartPolicy", "RestartContainer", instead="NotRequired"),
    ),
    at_most(
        "PodSpec",
        f"{ANY_CONTAINER}.lifecycle.postStart|preStop.sleep.seconds",
        "terminationGracePeriodSeconds",
    ),
    never(
        "PodSpec",
        "a sleep fits the default grace period",
        absent("terminationGracePeriodSeconds"),
        where(
            f"{ANY_CONTAINER}.lifecycle.postStart|preStop.sleep.seconds",
            lambda seconds: type(seconds) is int and seconds > 30,
            30,
        ),
    ),
    never(
        "SeccompProfile AppArmorProfile",
        "a Localhost profile needs its file",
        equal("type", "Localhost", instead=FIXED),
        lacking("localhostProfile"),
    ),
    never(
        "GRPCAction HTTPGetAction TCPSocketAction",
        "a handler needs a port",
        present(""),
        absent("port"),
    ),
]
