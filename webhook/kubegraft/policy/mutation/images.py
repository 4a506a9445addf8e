"""The `images` verb."""

import functools
import re
from collections.abc import Sequence

from kubegraft.core.jsonvalues import Json
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.models import ImageRuleModel
from kubegraft.policy.mutation.draft import ITSELF, Draft

_HUB = "docker.io"
_HUB_ALIASES = frozenset({"index.docker.io", "registry-1.docker.io"})
_ANY_REGISTRY = "*"
_PREFIX = re.compile(r"(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?(?:/[a-z0-9._-]+)*")
_LONGEST_NAME = 255  # a container runtime refuses a longer one


class ImageRules:
    def __init__(self, rules: Sequence[ImageRuleModel], diagnostics: Diagnostics) -> None:
        #: From a normalised prefix to what takes its place.
        self.targets: dict[str, str] = {}
        self._destinations: set[str] = set()
        for index, rule in enumerate(rules):
            to = rule.to.rstrip("/")
            with diagnostics.at(index, "to").catching():
                self._destinations.update(_readings(to), [] if _is_registry(to) else [f"{_HUB}/{to}"])
            with diagnostics.at(index, "from").catching():
                prefixes = (
                    [_ANY_REGISTRY] if rule.from_ == _ANY_REGISTRY else _readings(rule.from_.rstrip("/"))
                )
                if self.targets.get(prefixes[0], to) != to:
                    raise InvalidValue("another rule has the same `from`; keep one of them")
                self.targets = dict.fromkeys(prefixes, to) | self.targets | {prefixes[0]: to}
        self._rewrite_short = functools.lru_cache(maxsize=512)(self.rewrite)

    def edit(self, image: Json, at: str, draft: Draft) -> Json:
        if type(image) is not str or not image:
            return image
        rewritten = (self._rewrite_short if len(image) <= _LONGEST_NAME else self.rewrite)(image)
        if rewritten == image:
            return image
        draft.written.append((at, ITSELF))
        return rewritten

    def rewrite(self, image: str) -> str:
        name = image.partition("@")[0]
        if name.rfind(":") > name.rfind("/"):
            name = name.rpartition(":")[0]
        segments = _normalised(name[: _LONGEST_NAME * 2])
        prefixes = ["/".join(segments[:length]) for length in range(len(segments), 0, -1)]
        if len(name) > _LONGEST_NAME * 2 or not self._destinations.isdisjoint(prefixes):
            return image
        for prefix in prefixes:
            if prefix in self.targets:
                return self.targets[prefix] + prefixes[0][len(prefix) :] + image[len(name) :]
        if _ANY_REGISTRY in self.targets:
            return "/".join([self.targets[_ANY_REGISTRY], *segments[1:]]) + image[len(name) :]
        return image


def _is_registry(text: str) -> bool:
    first = text.partition("/")[0]
    return "." in first or ":" in first or first == "localhost" or first != first.lower()


def _registry(host: str) -> str:
    return _HUB if host.lower() in _HUB_ALIASES else host.lower()


def _normalised(name: str) -> list[str]:
    """The segments of a repository's full name."""
    segments = name.split("/")
    registry, *path = segments if len(segments) > 1 and _is_registry(name) else [_HUB, *segments]
    registry = _registry(registry)
    return [registry, "library", *path] if registry == _HUB and len(path) == 1 else [registry, *path]


def _readings(prefix: str) -> list[str]:
    """`docker.io/x` may be an account or an official image."""
    if not _PREFIX.fullmatch(prefix):
        raise InvalidValue(
            "must be a registry and any leading path segments, such as `docker.io/bitnami`, "
            "with no scheme, `*`, tag or digest"
        )
    first, *path = prefix.split("/")
    if not _is_registry(prefix):
        return ["/".join(_normalised(prefix))]
    return ["/".join([_registry(first), *path]), *(["/".join(_normalised(prefix))] if path else [])]
