"""The difference between two objects, as YAML with `+` and `-`.

Where a text diff shows the nearest lines, this shows the keys and named items that lead to each change.
"""

import difflib
import functools
import itertools
import json
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import msgspec

from kubegraft import manifests
from kubegraft.core.findings import Finding
from kubegraft.core.jsonvalues import Json, JsonObject, same
from kubegraft.manifests.list_items import naming_key, origins
from kubegraft.patch import pointer
from kubegraft.patch.last_applied import LAST_APPLIED

Path: TypeAlias = tuple[str | int, ...]
_Steps: TypeAlias = tuple[str, ...]  # of a JSON pointer

_ABSENT = object()
_SHORT = 256  # characters
_MOST_LINE_PAIRS = 1000**2  # difflib is quadratic


class Line(msgspec.Struct):
    sign: str  # "+", "-", "~" for an item that moved, or " " for context
    text: str
    path: Path  # in the newer object; what was removed has its older place in its parent
    author: str = ""


def diff_lines(before: JsonObject, after: JsonObject) -> list[Line]:
    return list(_changed_map(before, after, (), ""))


def authored_diff(
    before: JsonObject, after: JsonObject, findings: Iterable[Finding], patched: Json
) -> list[Line]:
    """Each changed line names its policies. Findings point into `patched`, which may have more items."""
    at: dict[_Steps, dict[str, None]] = {}
    below: dict[_Steps, dict[str, None]] = {}
    for finding in (each for each in findings if each.is_applied):
        for change in finding.changes:
            steps = tuple(pointer.split(change.path))
            at.setdefault(steps, {})[finding.name] = None
            for length in range(len(steps)):
                below.setdefault(steps[:length], {})[finding.name] = None

    lines = diff_lines(*without_secrets(before, after))
    paired: dict[int, list[int | None]] = {}
    for line in lines:
        if line.sign != " ":
            steps = _translated(line.path, after, patched, paired)
            authors = at.get(steps) or below.get(steps) or _of_parent(steps, at) or _of_parent(steps, below)
            line.author = ", ".join(authors)
    # A parent of lines from several policies names none of them, as each of those lines names its own.
    for line, following in itertools.pairwise(lines):
        if ", " in line.author and following.path[:-1][: len(line.path)] == line.path:
            line.author = ""
    return lines


def _of_parent(steps: _Steps, authors: dict[_Steps, dict[str, None]]) -> dict[str, None]:
    """Of the nearest that has any."""
    while steps:
        if (steps := steps[:-1]) in authors:
            return authors[steps]
    return {}


def _translated(path: Path, short: Json, full: Json, paired: dict[int, list[int | None]]) -> _Steps:
    """A path in `short`, as the same place in `full`. `paired` remembers the lists that have been paired."""
    steps = list(path)
    for depth, step in enumerate(path):
        other: str | int | None = step
        if type(step) is int and type(short) is list and type(full) is list and step < len(short):
            if id(short) not in paired:
                paired[id(short)] = origins(full, short)
            other = paired[id(short)][step]
        try:
            short, full = short[step], full[other]
        except (LookupError, TypeError):  # it was removed
            break
        steps[depth] = step if other is None else other
    return tuple(map(str, steps))


def without_secrets(before: JsonObject, after: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Masks a Secret's values, as `kubectl diff` does: diffs end up in CI logs."""
    if before.get("kind") != "Secret":
        return before, after

    def masked(value: Json, other: Json, remark: str) -> Json:
        if not isinstance(value, dict):
            return "***" if same(value, other) or other is _ABSENT else f"*** ({remark})"
        others = other if isinstance(other, dict) else {}
        return {key: masked(item, others.get(key, _ABSENT), remark) for key, item in value.items()}

    def hide(value: Json, other: Json, remark: str, secrets: Json) -> Json:
        if not isinstance(value, dict):
            return value
        others = other if isinstance(other, dict) else {}
        return value | {
            key: hide(value[key], others.get(key), remark, inner)
            if inner
            else masked(value[key], others.get(key, _ABSENT), remark)
            for key, inner in secrets.items()
            if key in value
        }

    last_applied = {"annotations": {LAST_APPLIED: None}}
    secrets = {"data": None, "stringData": None, "metadata": last_applied}
    return hide(before, after, "before", secrets), hide(after, before, "after", secrets)


def _changed(key: str | int, before: Json, after: Json, parent: Path, indent: str) -> Iterator[Line]:
    """The lines for one member of a map or, with a number as `key`, for one item of a list."""
    if same(before, after):
        return
    path = (*parent, key)
    if after and isinstance(before, dict) and isinstance(after, dict):
        if isinstance(key, int):
            yield from _changed_item(before, after, key, path, indent)
        else:
            yield Line(" ", f"{indent}{_key(key)}:", path)
            yield from _changed_map(before, after, path, indent + "  ")
    elif after and isinstance(before, list) and isinstance(after, list) and isinstance(key, str):
        yield Line(" ", f"{indent}{_key(key)}:", path)
        yield from _changed_list(before, after, path, indent)
    else:
        yield from _changed_whole(_whole("-", before, path, indent), _whole("+", after, path, indent))


def _changed_whole(removed: list[Line], added: list[Line]) -> Iterator[Line]:
    """Of text with many lines, such as a file in a ConfigMap, only the lines that differ."""
    if not (removed and added and removed[0].text == added[0].text):
        yield from removed + added
        return
    yield msgspec.structs.replace(added[0], sign=" ")
    old, new = deque(removed), deque(added)
    for end in (0, -1):
        while old and new and old[end].text == new[end].text:
            del old[end], new[end]
    removed, added = list(old), list(new)
    if len(removed) * len(added) > _MOST_LINE_PAIRS:
        yield from removed + added
        return
    matcher = difflib.SequenceMatcher(None, [line.text for line in removed], [line.text for line in added])
    for verdict, old_start, old_end, start, end in matcher.get_opcodes():
        if verdict != "equal":
            yield from removed[old_start:old_end] + added[start:end]


def _changed_map(before: JsonObject, after: JsonObject, path: Path, indent: str) -> Iterator[Line]:
    for key in after | before:
        if (old := before.get(key, _ABSENT)) is not (new := after.get(key, _ABSENT)):
            yield from _changed(key, old, new, path, indent)


def _changed_item(
    before: JsonObject, after: JsonObject, index: int, path: Path, indent: str
) -> Iterator[Line]:
    name = naming_key(after)
    if name and not same(before.get(name), after[name]):
        yield Line("-", _item_title(before, index, indent), (*path, name))
        yield Line("+", _item_title(after, index, indent), (*path, name))
        before = before | {name: after[name]}
    else:
        yield Line(" ", _item_title(after, index, indent), path)
    yield from _changed_map(before, after, path, indent + "  ")


def _changed_list(before: list[Json], after: list[Json], path: Path, indent: str) -> Iterator[Line]:
    sources = origins(before, after)
    kept = set(sources)
    removed = deque(index for index in range(len(before)) if index not in kept)
    in_order = iter(sorted(index for index in sources if index is not None))
    follows_addition = False
    for index, (item, source) in enumerate(zip(after, sources, strict=True)):
        if source is None:
            yield from _whole("+", item, (*path, index), indent)
        else:
            while removed and removed[0] < source:
                yield from _whole("-", before[removed[0]], (*path, removed.popleft()), indent)
            lines = list(_changed(index, before[source], item, path, indent))
            if source != next(in_order):
                yield Line("~", f"{_item_title(item, index, indent)}  (moved)", (*path, index))
            elif follows_addition and not lines:  # to show that the new item is not the last
                yield Line(" ", _item_title(item, index, indent), (*path, index))
            yield from lines
        follows_addition = source is None
    for index in removed:
        yield from _whole("-", before[index], (*path, index), indent)


def _item_title(item: Json, index: int, indent: str) -> str:
    if name := naming_key(item):
        return indent + "- " + _leaf(name, item[name])[0]
    return f"{indent}- # [{index}]" if isinstance(item, dict | list) else indent + _leaf(None, item)[0]


def _whole(sign: str, value: Json, path: Path, indent: str) -> list[Line]:
    """All of a value. Each line has its own path, because policies add to what others have added."""
    if value is _ABSENT:
        return []
    key = path[-1]
    if not (value and isinstance(value, dict | list)):
        texts = _leaf(None if isinstance(key, int) else key, value)
        return [Line(sign, indent + text, path) for text in texts]
    children = list(enumerate(value)) if isinstance(value, list) else _name_first(value)
    deeper = indent if isinstance(value, list) and isinstance(key, str) else indent + "  "
    lines = [line for part, child in children for line in _whole(sign, child, (*path, part), deeper)]
    if isinstance(key, str):
        return [Line(sign, f"{indent}{_key(key)}:", path), *lines]
    lines[0].text = f"{indent}- {lines[0].text[len(deeper) :]}"
    return lines


def _name_first(members: JsonObject) -> list[tuple[str | int, Json]]:
    return sorted(members.items(), key=lambda member: member[0] != "name")


@functools.lru_cache(maxsize=1024)
def _key(key: str) -> str:
    return _yaml(None, key)[0].removeprefix("- ") if "\n" not in key else json.dumps(key)


def _leaf(key: str | None, value: Json) -> list[str]:
    """Policies write the same lines into one object after another, and an emitter is slow to set up."""
    is_short = not isinstance(value, dict | list) and len(str(value)) < _SHORT
    return _remembered_yaml(key, value) if is_short else _yaml(key, value)


def _yaml(key: str | None, value: Json) -> list[str]:
    """A member of a map or, with no key, an item of a list."""
    text = manifests.to_yaml([value] if key is None else {key: value}, fold=False)
    return text.removesuffix("\n").split("\n")


_remembered_yaml = functools.lru_cache(maxsize=4096, typed=True)(_yaml)
