"""Constraints on requests and limits, of a container and of the Pod as a whole."""

import math
from collections.abc import Iterator
from fractions import Fraction

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube import quantities
from kubegraft.kube.constraints.terms import FIXED, Conflict, Side, absent, maps, present, rule, values

_CONTAINERS = "containers|initContainers.*"
_AMOUNTS = ("resources", f"{_CONTAINERS}.resources.limits|requests", "initContainers.*.restartPolicy")
_COMMON = ("cpu", "memory")
_HUGE_PAGES = "hugepages-"


def _amounts(resources: Json, side: str) -> JsonObject:
    amounts = resources.get(side) if type(resources) is dict else None
    return amounts if type(amounts) is dict else {}


def _exceeds(one: Json, other: Json) -> bool:
    first, second = quantities.parse(one), quantities.parse(other)
    return first is not None and second is not None and first > second


def _spell(amount: Fraction) -> Json:
    return quantities.canonical(
        f"{amount // 1024}Ki" if amount % 1024 == 0 else f"{math.floor(amount * 1000)}m"
    )


def _is_exact(name: str) -> bool:
    """Whether a node cannot promise more of it than it has, so that the request must be the limit."""
    return name.startswith(_HUGE_PAGES) or ("/" in name and "kubernetes.io/" not in name)


@rule("ResourceRequirements", "limits|requests", needs="requests")
def _a_request_fits_its_limit(resources: JsonObject) -> Iterator[Conflict]:
    limits = _amounts(resources, "limits")
    for name, request in _amounts(resources, "requests").items():
        limit = limits.get(name)
        if limit == request or (limit is None and name in _COMMON):
            continue
        if (limit is not None and _exceeds(request, limit)) or (
            _is_exact(name) and (limit is None or _exceeds(limit, request))
        ):
            yield Side(("requests", name), limit), Side(("limits", name), request)


@rule("Container", needs="resources")
def _huge_pages_need_cpu_or_memory(holder: JsonObject) -> Iterator[Conflict]:
    for name in _amounts(holder["resources"], "limits"):
        if name.startswith(_HUGE_PAGES) and not _has_cpu_or_memory(holder):
            others = [(side, each) for side in ("requests", "limits") for each in _COMMON]
            yield tuple(Side(("resources", *path), FIXED) for path in [("limits", name), *others])


@rule("Pod PodTemplateSpec")
def _the_pods_huge_pages_need_cpu_or_memory(pod: JsonObject) -> Iterator[Conflict]:
    """A Pod takes its containers' requests, but a template does not."""
    for path, spec in maps(pod, "spec"):
        if "resources" in spec and not (
            "kind" in pod and any(map(_has_cpu_or_memory, values(spec, _CONTAINERS)))
        ):
            for sides in _huge_pages_need_cpu_or_memory.find(spec):
                yield tuple(side._replace(path=(*path, *side.path)) for side in sides)


def _has_cpu_or_memory(holder: Json) -> bool:
    return bool(values(holder, "resources.limits|requests.cpu|memory"))


@rule("PodSpec", *_AMOUNTS, needs="resources")
def _a_limit_fits_the_pods(spec: JsonObject) -> Iterator[Conflict]:
    """The API server does not check an init container's, but the Pod's limit binds it all the same."""
    for name, most in _amounts(spec.get("resources"), "limits").items():
        for path, limits in maps(spec, f"{_CONTAINERS}.resources.limits"):
            if _exceeds(limits.get(name), most):
                yield Side((*path, name), most), Side(("resources", "limits", name), limits[name])


@rule("PodSpec", *_AMOUNTS, needs="resources")
def _requests_add_up_to_the_pods(spec: JsonObject) -> Iterator[Conflict]:
    """Where a request is absent, Kubernetes takes the limit."""
    resources = spec["resources"]
    requests = _amounts(resources, "requests")
    for name, most in (_amounts(resources, "limits") | requests).items():
        shares, allowed = _at_peak(spec, name), quantities.parse(most)
        total = sum(shares.values(), Fraction())
        if allowed is None or total <= allowed:
            continue
        sides = [Side(("resources", "requests" if name in requests else "limits", name), _spell(total))]
        if name in _COMMON and len(shares) > 1:
            unit = Fraction(1, 1000) if name == "cpu" else 1024
            first, *rest = (
                Side(
                    (*path, "resources", "requests", name),
                    _spell(share * allowed / total // unit * Fraction(unit)),
                )
                for path, share in shares.items()
            )
            sides.append(first._replace(along=tuple(rest)))  # all in proportion, or else the largest alone
        for path in sorted(shares, key=shares.__getitem__, reverse=True):
            less = _spell(max(shares[path] - (total - allowed), Fraction()))
            sides.append(Side((*path, "resources", "requests", name), less))
            if name not in _amounts(dig(spec[str(path[0])][path[1]], "resources"), "requests"):
                sides.append(Side((*path, "resources", "limits", name), less))
            if path[0] == "initContainers":
                sides.append(Side((*path, "restartPolicy"), FIXED))
        yield tuple(sides)


def default_for_pod(spec: JsonObject) -> None:
    """Completes a Pod's own amounts in place, from those of its containers and from its limits."""
    resources = spec["resources"]
    names = {name for each in values(spec, f"{_CONTAINERS}.resources") for name in _amounts(each, "requests")}
    totals = {name: _spell(sum(_at_peak(spec, name).values(), Fraction())) for name in sorted(names)}
    requests, limits = _amounts(resources, "requests"), _amounts(resources, "limits")
    if requests or limits:
        limits = {
            it: totals[it] for it in totals if it.startswith(_HUGE_PAGES) and it not in requests
        } | limits
    if limits:
        resources["limits"] = limits
        resources["requests"] = limits | {it: totals[it] for it in _COMMON if it in totals} | requests


def _at_peak(spec: JsonObject, name: str) -> dict[FieldPath, Fraction]:
    """The requests of the containers that run together when the Pod needs the most."""
    running: list[tuple[FieldPath, Fraction]] = []
    total = most = Fraction()
    peak: tuple[int, dict[FieldPath, Fraction]] = (0, {})
    for path, container in maps(spec, "initContainers|containers.*"):
        resources = container.get("resources")
        request = _amounts(resources, "requests").get(name, _amounts(resources, "limits").get(name))
        if not (amount := quantities.parse(request)):
            continue
        if total + amount > most:
            most, peak = total + amount, (len(running), {path: amount})
        if path[0] == "containers" or container.get("restartPolicy") == "Always":
            running.append((path, amount))
            total += amount
    return dict(running[: peak[0]]) | peak[1]


CONSTRAINTS = [
    _a_request_fits_its_limit,
    _huge_pages_need_cpu_or_memory._replace(
        watched=(absent("resources.limits|requests.cpu|memory"), present("resources.limits"))
    ),
    _the_pods_huge_pages_need_cpu_or_memory._replace(
        watched=(absent("spec.resources.limits|requests.cpu|memory"), present("spec.resources.limits"))
    ),
    _a_limit_fits_the_pods,
    _requests_add_up_to_the_pods,
]
