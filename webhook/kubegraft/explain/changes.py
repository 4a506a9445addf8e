"""The real difference between the written and the live object, with a policy beside each line.

The policies are run again on what was written. A line gets a policy's name only if that run gives the very
same line, so a policy that has been edited since is never credited with what it would do today.
"""

from collections import defaultdict
from collections.abc import Iterable

from kubegraft.admission.patched_by import PATCHED_BY
from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.defaulting.builtin_admission import TOKEN_VOLUME_PREFIX
from kubegraft.patch.last_applied import LAST_APPLIED
from kubegraft.simulation.diffs import Line, authored_diff

_SEVERAL = "*"  # the author of a line that leads to those of several policies
_BOOKKEEPING = {
    PATCHED_BY,
    LAST_APPLIED,
    "batch.kubernetes.io/job-tracking",
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
}


def attributed_diff(
    received: JsonObject, replayed: JsonObject, live: JsonObject, findings: Iterable[Finding]
) -> list[Line]:
    before = _comparable(received, received)
    expected: defaultdict[object, list[str]] = defaultdict(list)
    for line in authored_diff(before, _comparable(replayed, received), findings, _tidied(replayed)):
        expected[_key(line)].append(line.author or _SEVERAL)
    lines = authored_diff(before, _comparable(live, received), (), None)
    for line in lines:
        if line.sign != " " and (authors := expected[_key(line)]):
            line.author = authors.pop(0)
    return lines


def unexplained(lines: list[Line]) -> list[Line]:
    """Those that no policy accounts for. A line that only leads to others needs none."""
    found = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        leads_on = line.text.endswith(":") and following and following.path[: len(line.path)] == line.path
        if line.author == _SEVERAL:
            line.author = ""
        elif line.sign != " " and not line.author and not leads_on:
            found.append(line)
    # The old value of a field is the same whoever replaced it.
    replaced = {line.path for line in found if line.sign == "+"}
    return found + [line for line in lines if line.sign == "-" and line.author and line.path in replaced]


def _key(line: Line) -> object:
    """Without indexes, which shift when another webhook adds an item."""
    return line.sign, line.text, tuple(step for step in line.path if type(step) is str)


def _comparable(obj: JsonObject, received: JsonObject) -> JsonObject:
    """Without what Kubernetes keeps for itself."""
    annotations = dig(obj, "metadata", "annotations") or {}
    metadata = {key: dig(obj, "metadata", key) for key in ("labels", "finalizers", "ownerReferences")}
    metadata["annotations"] = {key: it for key, it in annotations.items() if key not in _BOOKKEEPING}
    metadata["finalizers"] = [each for each in metadata["finalizers"] or () if each not in _BOOKKEEPING]
    if obj["kind"] == "Secret":  # some tools keep a copy of the whole object in an annotation
        was = dig(received, "metadata", "annotations") or {}
        metadata["annotations"] = {
            key: "***" if was.get(key, it) == it else "*** (after)"
            for key, it in metadata["annotations"].items()
        }
    obj = {key: it for key, it in obj.items() if key != "status"}
    obj["metadata"] = {key: it for key, it in metadata.items() if it}
    if obj["kind"] == "Pod" and not dig(received, "spec", "nodeName"):
        obj["spec"] = {key: it for key, it in obj["spec"].items() if key != "nodeName"}
    tidied: JsonObject = _tidied(obj)
    return tidied


def _tidied(value: Json, key: str = "") -> Json:
    """With keys in one order, and without the random end of the token volume's name."""
    if type(value) is dict:
        return {each: _tidied(value[each], each) for each in sorted(value, key=lambda it: (it != "name", it))}
    if type(value) is list:
        return [_tidied(item) for item in value]
    is_token = key == "name" and type(value) is str and value.startswith(TOKEN_VOLUME_PREFIX)
    return f"{TOKEN_VOLUME_PREFIX}*" if is_token else value
