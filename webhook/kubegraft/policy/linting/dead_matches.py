"""Parts of `match` and `exclude` that no request can meet, or that every request does."""

import re

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube.schemas import CONNECTIONS
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.matching.subresources import SUBRESOURCES

_OPERATION_OF = dict.fromkeys(CONNECTIONS, "CONNECT") | {
    name: each.operation for name, each in SUBRESOURCES.items()
}
_NAMESPACE_GLOB = re.compile(r"[a-z0-9*-]+")


def check_matching(spec: JsonObject, diagnostics: Diagnostics) -> None:
    match = spec["match"]
    _check_criteria(match, diagnostics.at("match"))
    if "CONNECT" in (match.get("operations") or ()) and not match.get("subresources"):
        diagnostics.at("match", "operations").add(
            "a CONNECT is always to a subresource; add `subresources`, such as [exec, attach]"
        )
    for index, entry in enumerate(spec.get("exclude", ())):
        _check_criteria(entry, diagnostics.at("exclude", index))
        if not any(entry.values()):
            diagnostics.at("exclude", index).add(
                "is empty, so it exempts every request; fill it in or remove it"
            )


def _check_criteria(criteria: JsonObject, diagnostics: Diagnostics) -> None:
    for index, glob in enumerate(criteria.get("namespaces") or ()):
        if not _NAMESPACE_GLOB.fullmatch(glob):
            diagnostics.at("namespaces", index).add(
                "no namespace can have this name; use lower-case letters, digits, `-`, and `*` for any text"
            )
    operations = criteria.get("operations")
    for index, name in enumerate(criteria.get("subresources") or ()):
        if operations and name in _OPERATION_OF and _OPERATION_OF[name] not in operations:
            diagnostics.at("subresources", index).add(
                f"reaches admission as {_OPERATION_OF[name]}; add that to `operations`, or leave them out"
            )
