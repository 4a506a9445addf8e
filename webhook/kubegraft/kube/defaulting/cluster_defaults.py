"""What built-in admission gives a new Pod from LimitRanges, its ServiceAccount and its two classes."""

from collections.abc import Sequence
from typing import NamedTuple

from kubegraft.core.jsonvalues import JsonObject, dig
from kubegraft.kube.defaulting import builtin_admission

_LIMIT_RANGER = "kubernetes.io/limit-ranger"


class ClusterDefaults(NamedTuple):
    """The objects that bear on one Pod, decoded."""

    limit_ranges: Sequence[JsonObject]
    account: JsonObject
    priority_class: JsonObject
    runtime_class: JsonObject

    def admit(self, pod: JsonObject) -> None:
        """Changes a decoded copy in place, in the order of the API server's plugins."""
        spec = pod["spec"]
        for limit_range in self.limit_ranges:
            _add_resources(pod, limit_range)
        if secrets := spec.get("imagePullSecrets") or self.account.get("imagePullSecrets"):
            spec["imagePullSecrets"] = secrets
        if self.priority_class:
            spec["priorityClassName"] = self.priority_class["metadata"]["name"]
            spec |= priority_of(self.priority_class)
        builtin_admission.admit(pod, automount=self.account.get("automountServiceAccountToken", True))
        _add_runtime(spec, self.runtime_class)


def priority_class_of(spec: JsonObject, classes: Sequence[JsonObject]) -> JsonObject:
    """The one that it names, or else the lowest default. Empty if there is none."""
    if name := spec.get("priorityClassName"):
        return next((each for each in classes if each["metadata"]["name"] == name), {})
    defaults = [each for each in classes if each.get("globalDefault")]
    return min(defaults, key=lambda each: each.get("value", 0), default={})


def priority_of(priority_class: JsonObject) -> JsonObject:
    """The fields that it gives a Pod's spec."""
    given = {
        "priority": priority_class.get("value"),
        "preemptionPolicy": priority_class.get("preemptionPolicy"),
    }
    return {name: given[name] or usual for name, usual in builtin_admission.NO_PRIORITY.items()}


def _add_resources(pod: JsonObject, limit_range: JsonObject) -> None:
    defaults: dict[str, JsonObject] = {"request": {}, "limit": {}}
    for item in dig(limit_range, "spec", "limits") or ():
        if item.get("type") == "Container":
            limits = item.get("max", {}) | item.get("default", {})
            defaults["limit"] |= limits
            defaults["request"] |= item.get("min", {}) | limits | item.get("defaultRequest", {})
    notes = []
    for field, noun in (("containers", "container"), ("initContainers", "init container")):
        for container in pod["spec"].get(field, ()):
            for word, amounts in defaults.items():
                own = container["resources"].get(f"{word}s", {})
                if missing := sorted(amounts.keys() - own.keys()):
                    container["resources"][f"{word}s"] = amounts | own
                    notes.append(f"{', '.join(missing)} {word} for {noun} {container.get('name')}")
    if notes:
        annotations = pod["metadata"].setdefault("annotations", {})
        annotations[_LIMIT_RANGER] = f"LimitRanger plugin set: {'; '.join(notes)}"


def _add_runtime(spec: JsonObject, runtime_class: JsonObject) -> None:
    if overhead := dig(runtime_class, "overhead", "podFixed"):
        spec["overhead"] = overhead
    if selector := dig(runtime_class, "scheduling", "nodeSelector"):
        spec["nodeSelector"] = selector | spec.get("nodeSelector", {})
    for toleration in dig(runtime_class, "scheduling", "tolerations") or ():
        if toleration not in spec["tolerations"]:
            spec["tolerations"].append(toleration)
