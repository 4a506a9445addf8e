"""`match` and `exclude`."""

import functools
import itertools
import re
from collections.abc import Sequence

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import models
from kubegraft.convert.locations import OBJECT, Location
from kubegraft.convert.logic import ALWAYS, MAX_ALTERNATIVES, Formula, all_of, has_wildcard, like
from kubegraft.convert.rules import Criteria
from kubegraft.convert.shapes import is_builtin_kind, is_namespaced, kind_text
from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube.custom_kinds import groups_of
from kubegraft.policy.lookup import Lookup
from kubegraft.policy.matching.kinds import ANY

_KIND = re.compile(r"(?:(?:(?P<group>[^/]*)/)?(?P<version>v\d\w*|\*)/)?(?P<kind>[A-Za-z][A-Za-z0-9]*|\*)")
_METADATA = (*OBJECT, "metadata")
_GLOBBED = {"names": (*_METADATA, "name"), "namespaces": ("request", "namespace")}


class Matcher:
    def __init__(self, lookup: Lookup, custom_kinds: Sequence[tuple[Json, Json]]) -> None:
        """`custom_kinds` has the group and the kind of each CRD that is at hand."""
        self._lookup = lookup
        self._custom_kinds = custom_kinds

    def criteria(self, filters: models.Filters | None) -> list[Criteria]:
        """The alternatives of a `match` or `exclude`, any one of which selects a request."""
        if filters is None:
            return []
        own = self._filter(filters)
        if sum(map(bool, (own, filters.any_, filters.all_))) > 1:
            raise Declined("`any`, `all` and a bare `resources` cannot stand together")
        if filters.all_:
            return functools.reduce(intersection, [self._filter(each) for each in filters.all_])
        return _joined_by_kind([*own, *(option for each in filters.any_ for option in self._filter(each))])

    def _filter(self, written: models.Filter) -> list[Criteria]:
        if written.roles or written.cluster_roles:
            raise Declined("`roles` and `clusterRoles` need a look-up of bindings; name users or groups")
        resources = self._resources(written.resources or models.Resources())
        if not written.subjects:
            return [resources] if resources.fields or resources.condition != ALWAYS else []
        subjects: dict[str, list[str]] = {}
        for subject in written.subjects:
            prefix = f"system:serviceaccount:{subject.namespace}:" if subject.kind == "ServiceAccount" else ""
            if "?" in subject.name:
                raise Declined(f"the subject `{subject.name}` has a `?`, and only `*` is a wildcard here")
            field = "groups" if subject.kind == "Group" else "users"
            subjects.setdefault(field, []).append(prefix + subject.name)
        return intersection([resources], [Criteria({field: names}) for field, names in subjects.items()])

    def _resources(self, written: models.Resources) -> Criteria:
        kinds = list(dict.fromkeys(kind for text in written.kinds for kind in self._kinds(text)))
        is_global = (kind == ANY or is_namespaced(kind, self._lookup) is False for kind in kinds)
        if written.namespace_selector is not None and any(is_global):
            raise Declined("Kyverno treats a `namespaceSelector` differently on cluster-scoped kinds")
        selector, by_labels = _selector(written.selector, _METADATA)
        namespace_selector, by_namespace = _selector(written.namespace_selector, ("namespace", "metadata"))
        fields: JsonObject = {
            "kinds": kinds,
            "operations": written.operations,
            "objectSelector": selector,
            "namespaceSelector": namespace_selector,
        }
        conditions = [_has_all(written.annotations, (*_METADATA, "annotations")), by_labels, by_namespace]
        if written.name and written.names:
            raise Declined("`name` and `names` cannot stand together")
        names = [written.name] if written.name else written.names
        for field, globs in (("names", names), ("namespaces", written.namespaces)):
            if any("?" in glob for glob in globs):
                conditions.append(like(_GLOBBED[field], globs))
            elif ANY not in globs:
                fields[field] = globs
        if ANY in (*names, *written.namespaces) and not kinds:
            fields["kinds"] = [ANY]  # an entry that selects all is still an entry
        return Criteria({field: value for field, value in fields.items() if value}, all_of(*conditions))

    def _kinds(self, text: str) -> list[str]:
        if not (parts := _KIND.fullmatch(text)):
            raise Declined(f"`{text}` names a subresource or has a wildcard, and neither is converted")
        group, version, kind = parts["group"], parts["version"] or ANY, parts["kind"]
        if group not in (None, ANY):
            return [kind_text(group, version, kind, self._lookup)]
        if text == ANY:
            return [ANY]
        groups = [group for group, name in self._custom_kinds if name == kind] or groups_of(kind)
        custom = [kind_text(group, version, kind, self._lookup) for group in groups]
        if not custom and not is_builtin_kind(kind):
            raise Declined(f"`{text}` is not a built-in kind; write its group and version, or pass --crd")
        return [*([kind] if is_builtin_kind(kind) else []), *custom]


def intersection(first: Sequence[Criteria], second: Sequence[Criteria]) -> list[Criteria]:
    if len(first) * len(second) > MAX_ALTERNATIVES:
        raise Declined(f"it selects requests in more than {MAX_ALTERNATIVES} ways")
    if not first or not second:
        raise Declined("an entry of `all` is empty")
    return [_both(one, other) for one, other in itertools.product(first, second)]


def _both(one: Criteria, other: Criteria) -> Criteria:
    conditions = [one.condition, other.condition]
    for field in one.fields.keys() & other.fields.keys():
        if one.fields[field] == other.fields[field]:
            continue
        if field not in _GLOBBED:
            raise Declined(f"it has two different `{field}` that must both hold")
        conditions.append(like(_GLOBBED[field], other.fields[field]))
    return Criteria(other.fields | one.fields, all_of(*conditions))


def _joined_by_kind(options: list[Criteria]) -> list[Criteria]:
    """Entries that differ only in their kinds are one."""
    joined: dict[object, Criteria] = {}
    for option in options:
        rest = "kinds" in option.fields, repr(sorted((option.fields | {"kinds": None}).items()))
        earlier = joined.setdefault((rest, option.condition), option)
        if "kinds" in option.fields:
            earlier.fields["kinds"] = list(dict.fromkeys(earlier.fields["kinds"] + option.fields["kinds"]))
    return list(joined.values())


def _selector(written: JsonObject | None, metadata: Location) -> tuple[JsonObject, Formula]:
    """Labels with wildcards become conditions."""
    selector = dict(written or {})
    labels = selector.pop("matchLabels", None) or {}
    if not isinstance(labels, dict):
        raise Declined("`matchLabels` must be a map")
    wild = {key: value for key, value in labels.items() if has_wildcard(key) or has_wildcard(value)}
    exact = {key: value for key, value in labels.items() if key not in wild}
    return ({"matchLabels": exact} if exact else {}) | selector, _has_all(wild, (*metadata, "labels"))


def _has_all(wanted: JsonObject, path: Location) -> Formula:
    if key := next(filter(has_wildcard, wanted), None):
        raise Declined(f"a path cannot have a wildcard in the key `{key}`")
    return all_of(*(like((*path, key), [value]) for key, value in wanted.items()))
