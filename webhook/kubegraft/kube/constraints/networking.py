"""Constraints on Services and Ingresses."""

import re
from collections.abc import Iterator

from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints.terms import (
    FIXED,
    Conflict,
    Side,
    annotation,
    duplicates,
    equal,
    filled,
    lacking,
    longest,
    maps,
    never,
    one_class,
    other_than,
    present,
    rule,
    select,
    where,
)

_SOURCE_RANGES = annotation("service.beta.kubernetes.io/load-balancer-source-ranges")
_TOPOLOGY = ("service.kubernetes.io/topology-aware-hints", "service.kubernetes.io/topology-mode")
_ODD_PATH = re.compile(r"^(?!/)|//|/\.\.?(/|$)|%2[fF]")
_INGRESS_CLASS = "kubernetes.io/ingress.class"

# A Service's type says who can reach it, so it never gives way.
_NOT_BALANCED = other_than("type", "LoadBalancer", instead=FIXED)
_EXTERNAL_NAME = equal("type", "ExternalName", instead=FIXED)


def _name_for(port: Json) -> str:
    return f"{dig(port, 'protocol') or 'TCP'}-{dig(port, 'port')}".lower()


def _family(address: Json) -> str:
    return "IPv6" if ":" in str(address) else "IPv4"


@rule("ServiceSpec", "ports")
def _several_ports_need_names_of_their_own(spec: JsonObject) -> Iterator[Conflict]:
    ports = dict(maps(spec, "ports.*"))
    for path, port in ports.items() if len(ports) > 1 else ():
        if not port.get("name"):
            last = [each for each in list(ports)[-9:] if each != path]
            yield (
                Side((*path, "name"), _name_for(port)),
                *(Side((*at, "port"), FIXED) for at in [*last, path]),
            )
    for pair in duplicates((path, port.get("name")) for path, port in ports.items()):
        yield tuple(Side((*path, "name"), _name_for(ports[path])) for path in pair)


@rule("ServiceSpec", "ports")
def _a_port_is_served_once(spec: JsonObject) -> Iterator[Conflict]:
    ports = maps(spec, "ports.*")
    for pair in duplicates((path, _name_for(port)) for path, port in ports):
        yield tuple(map(Side, pair))
    by_number = dict(ports)
    for pair in duplicates((path, port.get("nodePort")) for path, port in ports):
        # One node port can serve one port, over several protocols.
        if by_number[pair[0]].get("port") != by_number[pair[1]].get("port"):
            yield tuple(Side((*path, "nodePort")) for path in pair)


@rule("ServiceSpec", "healthCheckNodePort", "ports.*.nodePort")
def _the_health_check_has_its_own_node_port(spec: JsonObject) -> Iterator[Conflict]:
    for path, number in select(spec, "ports.*.nodePort"):
        if number and number == spec.get("healthCheckNodePort"):
            yield Side(("healthCheckNodePort",)), Side(path)


@rule("ServiceSpec", "clusterIP|clusterIPs|ipFamilies")
def _cluster_addresses_agree(spec: JsonObject) -> Iterator[Conflict]:
    addresses = select(spec, "clusterIPs.*")
    is_headless = any(address == "None" for _, address in addresses)
    if repeated := [*duplicates((path, is_headless or _family(address)) for path, address in addresses)]:
        yield from (tuple(map(Side, pair)) for pair in repeated)
    elif addresses and spec.get("clusterIP") != addresses[0][1]:
        yield Side(("clusterIPs",)), Side(("clusterIP",), addresses[0][1])
    elif not is_headless and spec.get("clusterIP") != "None":
        given = addresses or select(spec, "clusterIP")
        for (path, address), (_, family) in zip(given, select(spec, "ipFamilies.*"), strict=False):
            if address and _family(address) != family:
                yield Side(("ipFamilies",)), Side(path, FIXED)


@rule("Service", *map(annotation, _TOPOLOGY))
def _one_topology_mode(service: JsonObject) -> Iterator[Conflict]:
    old, new = (dig(service, "metadata", "annotations", key) for key in _TOPOLOGY)
    if old is not None and new is not None and old != new:
        yield tuple(Side(annotation(key)) for key in _TOPOLOGY)


CONSTRAINTS = [
    never(
        "IngressBackend",
        "a backend is not empty",
        present(""),
        lacking("service"),
        lacking("resource"),
    ),
    _several_ports_need_names_of_their_own,
    _a_port_is_served_once,
    _the_health_check_has_its_own_node_port,
    _cluster_addresses_agree,
    _one_topology_mode,
    one_class("Ingress", "one ingress class", _INGRESS_CLASS, "ingressClassName"),
    never(
        "ServiceSpec",
        "only a load balancer has these",
        _NOT_BALANCED,
        present("allocateLoadBalancerNodePorts|loadBalancerClass"),
    ),
    never(
        "ServiceSpec",
        "only a load balancer has those",
        _NOT_BALANCED,
        filled("healthCheckNodePort|loadBalancerSourceRanges"),
    ),
    never(
        "Service",
        "only a load balancer has source ranges",
        present(_SOURCE_RANGES),
        other_than("spec.type", "LoadBalancer", instead=FIXED),
    ),
    never(
        "ServiceSpec",
        "only local traffic has a health check",
        filled("healthCheckNodePort"),
        other_than("externalTrafficPolicy", "Local", instead="Local"),
    ),
    never(
        "ServiceSpec",
        "ClusterIP has no node port",
        equal("type", "ClusterIP", None, instead=FIXED),
        filled("ports.*.nodePort"),
    ),
    never(
        "ServiceSpec",
        "no external traffic, no policy for it",
        filled("externalTrafficPolicy"),
        equal("type", "ClusterIP", None, instead=FIXED),
        lacking("externalIPs"),
    ),
    never(
        "ServiceSpec",
        "ExternalName has no address",
        _EXTERNAL_NAME,
        filled("clusterIP|clusterIPs|externalTrafficPolicy|ipFamilies|ipFamilyPolicy"),
    ),
    never("ServiceSpec", "ExternalName needs a name", _EXTERNAL_NAME, lacking("externalName")),
    never(
        "ServiceSpec",
        "a headless Service is not exposed",
        equal("clusterIP", "None"),
        equal("type", "LoadBalancer", "NodePort", instead=FIXED),
    ),
    never(
        "ServiceSpec",
        "an address needs a port",
        lacking("ports"),
        other_than("clusterIP", "None", instead=FIXED),
        other_than("type", "ExternalName", instead=FIXED),
    ),
    longest(
        "ServiceSpec",
        "clusterIPs|ipFamilies",
        1,
        equal("ipFamilyPolicy", "SingleStack", instead="PreferDualStack"),
    ),
    never("IngressSpec", "an Ingress needs a backend", lacking("rules"), lacking("defaultBackend")),
    never(
        "HTTPIngressPath",
        "only the controller's own path type takes any path",
        where("path", lambda path: _ODD_PATH.search(str(path)), FIXED),
        equal("pathType", "Exact", "Prefix", instead="ImplementationSpecific"),
    ),
]
