"""Which resource serves which kind, as an API server's discovery tells it."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubegraft.core.jsonvalues import JsonObject
from kubegraft.patch import bundle
from kubegraft.patch.errors import PatchError

_CUSTOM_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")


class ApiResource(NamedTuple):
    """One version of a resource. Of a resource's versions, exactly one is `preferred`."""

    group: str
    version: str
    kind: str
    plural: str
    singular: str
    short_names: tuple[str, ...]
    namespaced: bool
    verbs: tuple[str, ...]
    subresources: tuple[str, ...]
    preferred: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @classmethod
    def from_discovery(cls, resource_lists: Iterable[JsonObject]) -> list["ApiResource"]:
        """Reads APIResourceLists. Give a group's versions in the order of its APIGroup, the best first."""
        resources = []
        seen = set()
        for resource_list in resource_lists:
            group, _, version = resource_list["groupVersion"].rpartition("/")
            entries = resource_list.get("resources") or []
            names = [entry["name"].partition("/") for entry in entries]
            for entry in entries:
                plural = entry["name"]
                if "/" in plural:
                    continue
                resources.append(
                    cls(
                        group=group,
                        version=version,
                        kind=entry["kind"],
                        plural=plural,
                        singular=entry.get("singularName") or entry["kind"].lower(),
                        short_names=tuple(entry.get("shortNames") or ()),
                        namespaced=entry["namespaced"],
                        verbs=tuple(entry.get("verbs") or ()),
                        subresources=tuple(child for parent, _, child in names if child and parent == plural),
                        preferred=(group, plural) not in seen,
                    )
                )
                seen.add((group, plural))
        return resources

    @classmethod
    def from_crd(cls, crd: JsonObject) -> list["ApiResource"]:
        """What discovery would say of a CustomResourceDefinition: one entry for each served version."""
        try:
            spec = crd["spec"]
            names = spec["names"]
            served = [version for version in spec["versions"] if version.get("served", True)]
            served.sort(key=lambda version: _version_rank(version["name"]))
            return [
                cls(
                    group=spec["group"],
                    version=version["name"],
                    kind=names["kind"],
                    plural=names["plural"],
                    singular=names.get("singular") or names["kind"].lower(),
                    short_names=tuple(names.get("shortNames") or ()),
                    namespaced=spec["scope"] == "Namespaced",
                    verbs=_CUSTOM_VERBS,
                    subresources=tuple(sorted(version.get("subresources") or ())),
                    preferred=version is served[0],
                )
                for version in served
            ]
        except (AttributeError, KeyError, TypeError):
            needed = "group, scope, names.kind, names.plural and named versions"
            raise PatchError(f"a CustomResourceDefinition needs {needed}", "spec") from None


@functools.cache
def builtin_resources() -> Sequence[ApiResource]:
    """Alpha and beta ones included, which a given cluster may have turned off."""
    return tuple(ApiResource.from_discovery(bundle.values("discovery")))


def _version_rank(version: str) -> tuple[int, int, int, str]:
    """Kubernetes' order: stable, beta, alpha, each the newest first; then other names by alphabet."""
    if not (parts := re.fullmatch(r"v(\d{1,9})(?:(beta|alpha)(\d{1,9}))?", version)):
        return 3, 0, 0, version
    major, stage, minor = parts.groups()
    return (None, "beta", "alpha").index(stage), -int(major), -int(minor or 0), version
