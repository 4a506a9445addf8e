"""Constraints on where a Pod runs, on its DNS settings, and on any object's metadata."""

from collections.abc import Iterator

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.constraints.terms import (
    FIXED,
    Conflict,
    Side,
    absent,
    duplicates,
    equal,
    filled,
    lacking,
    longest,
    maps,
    never,
    other_than,
    present,
    rule,
    select,
    some_of,
)

_TERMS = "PodAffinityTerm TopologySpreadConstraint"
_REQUIREMENTS = "LabelSelectorRequirement NodeSelectorRequirement"


@rule(_TERMS, "matchLabelKeys|mismatchLabelKeys|labelSelector")
def _a_label_key_is_matched_once(term: JsonObject) -> Iterator[Conflict]:
    keys = {str(key): path for path, key in select(term, "matchLabelKeys.*")}
    others = [
        *select(term, "mismatchLabelKeys.*"),
        *((path, path[-1]) for path, _ in select(term, "labelSelector.matchLabels.*")),
        *((path, each.get("key")) for path, each in maps(term, "labelSelector.matchExpressions.*")),
    ]
    for path, key in others:
        if str(key) in keys:
            yield Side(keys[str(key)]), Side(path)


@rule("ObjectMeta", "ownerReferences")
def _one_controller(metadata: JsonObject) -> Iterator[Conflict]:
    for pair in duplicates(select(metadata, "ownerReferences.*.controller")):
        yield tuple(map(Side, pair))


@rule("PodSpec", "topologySpreadConstraints.*.topologyKey|whenUnsatisfiable")
def _one_spread_over_a_topology(spec: JsonObject) -> Iterator[Conflict]:
    spreads = maps(spec, "topologySpreadConstraints.*")
    for pair in duplicates(
        (path, (it.get("topologyKey"), it.get("whenUnsatisfiable"))) for path, it in spreads
    ):
        yield tuple(map(Side, pair))


CONSTRAINTS = [
    _one_spread_over_a_topology,
    _a_label_key_is_matched_once,
    _one_controller,
    never(
        "ObjectMeta",
        "one way to delete",
        equal("finalizers.*", "orphan"),
        equal("finalizers.*", "foregroundDeletion"),
    ),
    never("PodSpec", "a gated Pod has no node", filled("nodeName", FIXED), filled("schedulingGates")),
    never(
        "PodSpec",
        "no DNS policy needs a name server",
        equal("dnsPolicy", "None", instead="ClusterFirst"),
        lacking("dnsConfig.nameservers"),
    ),
    longest("PodDNSConfig", "nameservers", 3),
    longest("PodDNSConfig", "searches", 32),
    never(
        "Toleration",
        "only NoExecute takes time",
        present("tolerationSeconds"),
        other_than("effect", "NoExecute", instead=FIXED),
    ),
    never(
        "Toleration",
        "any key needs Exists",
        lacking("key"),
        other_than("operator", "Exists", instead="Exists"),
    ),
    never(
        "TopologySpreadConstraint",
        "minDomains is for DoNotSchedule",
        present("minDomains"),
        equal("whenUnsatisfiable", "ScheduleAnyway", instead=FIXED),
    ),
    never(
        _TERMS,
        "label keys need a selector",
        filled("matchLabelKeys|mismatchLabelKeys"),
        absent("labelSelector"),
    ),
    never(
        _REQUIREMENTS,
        "Exists takes no values",
        equal("operator", "Exists", "DoesNotExist", instead=FIXED),
        filled("values"),
    ),
    never(
        _REQUIREMENTS,
        "In needs values",
        equal("operator", "In", "NotIn", "Gt", "Lt", instead=FIXED),
        lacking("values"),
    ),
    longest("NodeSelectorRequirement", "values", 1, equal("operator", "Gt", "Lt", instead=FIXED)),
    longest("NodeSelectorTerm", "matchFields.*.values", 1),
    some_of("NodeSelector", "nodeSelectorTerms"),
]
