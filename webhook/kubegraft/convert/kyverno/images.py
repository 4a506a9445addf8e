"""The parts of an image reference, as Kyverno's `images` variable has them."""

import itertools
from collections.abc import Callable, Collection, Mapping

from kubegraft.convert import logic
from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import Copy, Location
from kubegraft.convert.logic import ALWAYS, NEVER, Check, Formula, all_of, any_of, as_pattern, negation
from kubegraft.convert.steps import Choice
from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube.images import DOCKER_HUB

_HOST = "[^/]*[.:A-Z][^/]*|localhost"
_PARTS = ("registry", "path", "name", "tag", "digest")


def part_is(image: Location, part: str, glob: str) -> Formula:
    def matches(pattern: str) -> Check:
        return Check(image, "Matches", (pattern,))

    def covers(text: str) -> bool:
        return matches(as_pattern(glob)).accepts(text)

    if part == "tag":
        untagged = [matches("([^@]*/)?[^:@/]+")] if covers("latest") else []
        tagged = matches(f"[^@]*:{as_pattern(glob, '[^@/]')}(@.*)?")
        return any_of(tagged, *untagged, matches("([^@]*/)?[^:@/]+@.*") if covers("") else NEVER)
    if part == "name":
        return matches(f"([^@]*/)?{as_pattern(glob, '[^:@/]')}(:[^@/]*)?(@.*)?")
    if part == "registry" and ("." in glob or ":" in glob or glob == "localhost"):
        hostless = negation(matches(f"({_HOST})/.*")) if covers(DOCKER_HUB) else NEVER
        return any_of(matches(f"{as_pattern(glob, '[^/]')}/.*"), hostless)
    if part == "registry" and not logic.has_wildcard(glob):
        return NEVER
    raise Declined(f"a condition cannot say that an image's `{part}` is `{glob}`")


def rebuilt(image: Location, used: Collection[str], spell: Callable[[Mapping[str, str]], str]) -> Choice:
    """A new image that `spell` builds from the parts. An optional part gives a case with and one without."""
    if EVERY in image or not set(used) <= set(_PARTS):
        raise Declined(f"of one image, only {', '.join(_PARTS)} are converted")

    def group(part: str, pattern: str) -> str:
        return f"(?P<{part}>{pattern})" if part in used else f"(?:{pattern})" if "|" in pattern else pattern

    host, tag = group("registry", _HOST) + "/", ":" + group("tag", "[^@/]+")
    digest = "@" + group("digest", ".+")
    path = group("path", f"(?:[^:@]*/)?{group('name', '[^:@/]+')}" if "name" in used else "[^:@]+")
    digest = digest if "digest" in used else f"(?:{digest})?"
    starts = [(host, {}), ("", {"registry": DOCKER_HUB})] if "registry" in used else [(f"(?:{host})?", {})]
    ends: list[tuple[str, dict[str, str]]] = [(f"(?:{tag})?{digest}", {})]
    if "tag" in used:
        ends = [(tag + digest, {}), *([] if "digest" in used else [("", {"tag": "latest"})])]
    cases = []
    for (start, first), (end, last) in itertools.product(starts, ends):
        pattern = f"^{start}{path}{end}$"
        hostless = ALWAYS if start else Check(image, "NotMatches", (f"({_HOST})/.*",))
        text = spell({part: f"${{{part}}}" for part in used} | first | last)
        applies = all_of(Check(image, "Matches", (pattern,)), hostless)
        cases.append((applies, Copy(image, None, pattern, text)))
    return Choice(cases)
