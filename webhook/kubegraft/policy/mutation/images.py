"""The `images` verb."""

import functools
import re
from collections.abc import Sequence

from kubegraft.core.jsonvalues import Json
from kubegraft.kube.images import DOCKER_HUB, full_name, is_registry, split
from kubegraft.policy.diagnostics import Diagnostics, InvalidValue
from kubegraft.policy.mutation.draft import Draft
from kubegraft.policy.mutation.models import ImageRuleModel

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
                on_hub = [] if is_registry(to.partition("/")[0]) else [f"{DOCKER_HUB}/{to}"]
                self._destinations.update(_readings(to), on_hub)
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
        draft.note_write(at)
        return rewritten

    def rewrite(self, image: str) -> str:
        name = split(image)[0]
        segments = full_name(name[: _LONGEST_NAME * 2])
        prefixes = ["/".join(segments[:length]) for length in range(len(segments), 0, -1)]
        if len(name) > _LONGEST_NAME * 2 or not self._destinations.isdisjoint(prefixes):
            return image
        for prefix in prefixes:
            if prefix in self.targets:
                return self.targets[prefix] + prefixes[0][len(prefix) :] + image[len(name) :]
        if _ANY_REGISTRY in self.targets:
            return "/".join([self.targets[_ANY_REGISTRY], *segments[1:]]) + image[len(name) :]
        return image


def _readings(prefix: str) -> list[str]:
    """The full names that a prefix may mean: `docker.io/x` is an account, or an official image."""
    if not _PREFIX.fullmatch(prefix):
        raise InvalidValue(
            "must be a registry and any leading path segments, such as `docker.io/bitnami`, "
            "with no scheme, `*`, tag or digest"
        )
    host, *path = prefix.split("/")
    as_image = "/".join(full_name(prefix))
    if not is_registry(host):
        return [as_image]
    return ["/".join([full_name(f"{host}/")[0], *path]), *([as_image] if path else [])]
