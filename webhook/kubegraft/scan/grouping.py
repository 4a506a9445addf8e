"""Pods, ReplicaSets and Jobs under the workload that they were made for, and the counts of findings."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.workloads import controller_of, is_mirror
from kubegraft.manifests.inputs import Identity
from kubegraft.scan.results import Item, Reference, ScanFinding, Verdict

#: The group and kind of what workloads' controllers make.
MADE = (("", "Pod"), ("apps", "ReplicaSet"), ("batch", "Job"))


class Owners:
    """Who controls what, by uid. It is complete only once every kind has been read."""

    def __init__(self) -> None:
        self._controllers: dict[str, Reference] = {}
        self._with_pods: set[Reference] = set()

    def add(self, obj: JsonObject) -> Reference | None:
        """Returns the object's controller, if the object is one that workloads make."""
        if Identity.of(obj)[:2] not in MADE or is_mirror(obj) or not (it := controller_of(obj)):
            return None
        controller = Reference(it["apiVersion"], it["kind"], it["name"], it["uid"])
        if obj["kind"] == "Pod":
            self._with_pods.add(controller)
        else:
            self._controllers[obj["metadata"]["uid"]] = controller
        return controller

    def top(self, controller: Reference) -> Reference:
        return self._controllers.get(controller.uid, controller)

    def uids_with_pods(self) -> set[str]:
        return {it.uid for each in self._with_pods for it in (each, self.top(each))}


def position(item: Item) -> tuple[str, ...]:
    """Sorts by namespace, and puts what was made for a workload right after it."""
    head = item.listed_under
    own = (item.kind, item.name) if item.workload else ()
    return item.namespace, head.api_version.rpartition("/")[0], head.kind, head.name, head.uid, *own


class Row(NamedTuple):
    """An object, or all that were made for one workload and have the same findings."""

    namespace: str
    head: Reference
    group: str
    kind: str  # of the objects that the findings are from
    names: list[str]  # empty if the row is about `head` itself
    findings: tuple[ScanFinding, ...]
    fix: str


def rows(items: Iterable[Item]) -> Iterator[Row]:
    """`items` are in the order of `position`."""
    for (namespace, head), group in itertools.groupby(items, lambda it: (it.namespace, it.listed_under)):
        alike: dict[tuple[str, str, tuple[ScanFinding, ...], str], list[str]] = {}
        for item in group:
            names = alike.setdefault((item.identity.group, item.kind, tuple(item.findings), item.fix), [])
            names += [item.name] if item.workload else []
        for (api_group, kind, findings, fix), names in alike.items():
            yield Row(namespace, head, api_group, kind, names, findings, fix)


class Count(NamedTuple):
    policy: str
    kind: str
    rule: str
    result: Verdict


def counts(items: Iterable[Item]) -> list[tuple[Count, int]]:
    """How many objects have each result, by policy and rule."""
    found: Counter[tuple[str, str, str, Verdict]] = Counter()
    for item in items:
        found.update(
            {(it.policy, it.source, rule, it.result) for it in item.findings for rule in it.rules or ("",)}
        )
    return [(Count(*key), number) for key, number in sorted(found.items())]
