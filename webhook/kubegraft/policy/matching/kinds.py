"""The entries of `match.kinds`."""

import functools
import re
from typing import NamedTuple

from kubegraft.core.suggestions import closest
from kubegraft.kube.request import GroupVersionKind
from kubegraft.patch import Schema
from kubegraft.patch.resources import ApiResource, builtin_resources
from kubegraft.policy.diagnostics import InvalidValue
from kubegraft.policy.lookup import Lookup, LookupFailed

ANY = "*"
_SPELLING = re.compile(
    r"(?:(?P<group>(?!v\d+(?:(?:alpha|beta)\d+)?/[^/]*$)[a-z0-9.-]*)/)?"
    r"(?:(?P<version>[a-z0-9-]+|\*)/)?(?P<kind>[A-Za-z][A-Za-z0-9-]*|\*)"
)


class Kind(NamedTuple):
    """Any part may be `*`. The core group is the empty string."""

    group: str
    version: str
    kind: str

    def covers(self, group: str, version: str, kind: str) -> bool:
        return self.kind in (kind, ANY) and self.group in (group, ANY) and self.version in (version, ANY)

    def schemas(self, lookup: Lookup) -> list[Schema]:
        """One for each version. Empty if the kind is `*`, or cannot be looked up now."""
        if self.kind == ANY:
            return []
        try:
            resources = _builtin_by_kind().get(self.kind, []) if is_builtin_group(self.group) else []
            resources = [each for each in resources if self.covers(each.group, each.version, each.kind)]
            kinds = [
                GroupVersionKind(group=each.group, version=each.version, kind=each.kind)
                for each in resources or lookup.resources(self.group)
                if self.covers(each.group, each.version, each.kind)
            ]
            return [schema for kind in kinds if (schema := lookup.schema(kind))]
        except LookupFailed:
            return []

    def __str__(self) -> str:
        return "/".join([*(part for part in self[:2] if part not in ("", ANY)), self.kind])


def parse_kind(text: str) -> list[Kind]:
    """A bare name is the built-in kind of that name, which may be in two groups, as Event is."""
    if not (parts := _SPELLING.fullmatch(text)):
        raise InvalidValue("is not a kind; write `Pod`, `apps/Deployment`, `apps/v1/Deployment` or `*`")
    group, version, kind = parts["group"], parts["version"] or ANY, parts["kind"]
    if group is None and version != ANY:
        group = ""
    if group is None:
        if kind == ANY:
            return [Kind(ANY, ANY, ANY)]
        if kind not in _builtin_by_kind():
            remedy = _remedy(kind) or f"a custom kind needs its group, as in `example.com/{kind}`"
            raise InvalidValue(f"`{kind}` is not a built-in kind; {remedy}")
        return list(dict.fromkeys(Kind(each.group, ANY, kind) for each in _builtin_by_kind()[kind]))
    parsed = Kind("" if group == "core" else group, version, kind)
    _check_group(parsed, text)
    return [parsed]


def _check_group(parsed: Kind, text: str) -> None:
    namesakes = _builtin_by_kind().get(parsed.kind, [])
    if parsed.kind[0].islower():
        remedy = _remedy(parsed.kind) if is_builtin_group(parsed.group) else None
        raise InvalidValue(f"`{text}` is not a kind; {remedy or 'write the kind as it stands in a manifest'}")
    # The name of a custom group always has a dot.
    if "." in parsed.group and not is_builtin_group(parsed.group):
        return
    if parsed.kind == ANY:
        known = is_builtin_group(parsed.group)
    else:
        known = any(parsed.covers(each.group, each.version, each.kind) for each in namesakes)
        versions = [_age(each.version) for each in namesakes if each.group == parsed.group]
        # Only the cluster knows of a version that is newer than the bundled data.
        known = known or bool(versions and _age(parsed.version) > max(versions))
    remedy = None if known else _remedy(parsed.kind)
    # With no remedy in sight, it may be a kind that is newer than the bundled data.
    if remedy or not is_builtin_group(parsed.group):
        raise InvalidValue(f"there is no kind `{text}`; {remedy or 'check its group'}")


def _age(version: str) -> tuple[int, str, int]:
    """Sorts versions as they are released: v1alpha1, v1beta1, v1, v2alpha1."""
    parts = re.fullmatch(r"v(\d{1,4})(?:(alpha|beta)(\d{1,4}))?", version)
    return (int(parts[1]), parts[2] or "stable", int(parts[3] or 0)) if parts else (0, "", 0)


def _remedy(word: str) -> str | None:
    names = {
        name: each.kind
        for each in builtin_resources()
        for name in (each.kind, each.plural, *each.short_names)
    }
    match = closest(word, names, cutoff=0.85)
    return f"did you mean `{names[match]}`?" if match else None


@functools.cache
def _builtin_by_kind() -> dict[str, list[ApiResource]]:
    by_kind: dict[str, list[ApiResource]] = {}
    for resource in builtin_resources():
        by_kind.setdefault(resource.kind, []).append(resource)
    return by_kind


@functools.lru_cache(maxsize=256)
def is_builtin_group(group: str) -> bool:
    return any(each.group == group for each in builtin_resources())


def builtin_subresources(kind: Kind) -> set[str] | None:
    """None if the kind is not a built-in one."""
    found = [each for each in _builtin_by_kind().get(kind.kind, []) if each.group == kind.group]
    return {name for each in found for name in each.subresources} if found else None
