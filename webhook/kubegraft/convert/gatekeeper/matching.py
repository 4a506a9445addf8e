"""`applyTo` and `match`."""

import itertools
from collections.abc import Iterator

from kubegraft.convert.gatekeeper.models import Match, Spec
from kubegraft.convert.logic import ALWAYS, Check, all_of
from kubegraft.convert.rules import Criteria
from kubegraft.convert.shapes import is_namespaced, kind_text
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.kinds import ANY, Kind, is_builtin_group

_OWN_NAMESPACE = ("object", "metadata", "namespace")
_BY_SCOPE = {"Namespaced": Check(_OWN_NAMESPACE, "Exists"), "Cluster": Check(_OWN_NAMESPACE, "DoesNotExist")}
_NO_NAMESPACE = Check(("request", "kind", "kind"), "NotIn", ("Namespace",))


def matches(spec: Spec, lookup: Lookup) -> list[Criteria]:
    match = spec.match or Match()
    scopes = {kind: is_namespaced(kind, lookup) for kind in _kinds(spec, match, lookup)}
    if match.scope != ANY:
        wanted = match.scope == "Namespaced"
        scopes = {kind: scope for kind, scope in scopes.items() if scope in (wanted, None)}
    in_scope = _BY_SCOPE.get(match.scope, ALWAYS) if None in scopes.values() else ALWAYS
    fields: JsonObject = {
        "names": [match.name] if match.name else None,
        "objectSelector": match.label_selector or None,
    }
    by_namespace = {
        "namespaces": match.namespaces or None,
        "namespaceSelector": match.namespace_selector or None,
    }
    if not any(by_namespace.values()):
        found = [Criteria(fields | {"kinds": list(scopes)}, in_scope)]
    else:
        # To Gatekeeper, an object that is in no namespace passes every test of its namespace.
        tested = [kind for kind, scope in scopes.items() if scope is not False or kind == "Namespace"]
        passing = [kind for kind, scope in scopes.items() if not scope and kind != "Namespace"]
        outside = all_of(_BY_SCOPE["Cluster"], _NO_NAMESPACE) if None in scopes.values() else ALWAYS
        found = [Criteria(fields | by_namespace | {"kinds": tested}, in_scope)]
        if match.scope != "Namespaced":
            found.append(Criteria(fields | {"kinds": passing}, outside))
    return [criteria for criteria in found if criteria.fields["kinds"]]


def excludes(spec: Spec) -> list[Criteria]:
    namespaces = spec.match.excluded_namespaces if spec.match else []
    return [Criteria({"namespaces": namespaces})] if namespaces else []


def _kinds(spec: Spec, match: Match, lookup: Lookup) -> Iterator[str]:
    matched = [
        Kind(group, ANY, kind)
        for entry in match.kinds
        for group, kind in itertools.product(entry.api_groups or [ANY], entry.kinds or [ANY])
    ] or [Kind(ANY, ANY, ANY)]
    applied = [
        Kind(*parts)
        for entry in spec.apply_to
        for parts in itertools.product(entry.groups, entry.versions, entry.kinds)
        if any(kind.covers(*parts) for kind in matched)
    ]
    for kind in applied if spec.apply_to else matched:
        if kind.group == ANY:
            yield kind.kind
        elif _may_exist(kind, lookup):
            yield kind_text(*kind, lookup)


def _may_exist(kind: Kind, lookup: Lookup) -> bool:
    """Lists of groups and of kinds multiply into pairs such as apps/Pod."""
    if not is_builtin_group(kind.group):
        return "." in kind.group
    return any(kind.covers(each.group, each.version, each.kind) for each in lookup.resources(kind.group))
