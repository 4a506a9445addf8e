"""Variations of objects: fields absent, empty, taken from another object, or either side of a bound."""

import copy
import re
from collections import defaultdict

from kubegraft.convert.steps import leaves
from kubegraft.core.fieldpaths import follow
from kubegraft.kube import quantities
from kubegraft.kube.defaulting.decoding import as_received
from kubegraft.kube.defaulting.errors import Undecodable
from kubegraft.kube.request import GroupVersionKind
from kubegraft.kube.schemas import ANY_SCHEMA
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot
from tests.policy.writing import LOOKUP

#: The API server refuses an object without these, though no schema says so.
_NEEDED = {"apiVersion", "kind", "metadata", "spec", "name", "image", "template", "containers", "jobTemplate"}
_FIXED = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
_CONTAINERS = ("containers", "initContainers", "ephemeralContainers")
_IMAGE = re.compile(
    r"([a-z0-9]+([.-][a-z0-9]+)*(:\d+)?/)*[a-z0-9]+([.-][a-z0-9]+)*(:\w[\w.-]*)?(@sha256:\w{64})?"
)


def received(obj):
    """As a webhook gets it, so that both engines see the same. None if the API server cannot decode it."""
    kind = GroupVersionKind.of(obj)
    is_namespaced = all(each.namespaced for each in LOOKUP.resources(kind.group) if each.kind == kind.kind)
    metadata = ({"namespace": "default"} if is_namespaced else {}) | obj["metadata"]
    try:
        return as_received(obj | {"metadata": metadata}, LOOKUP.schema(kind), "CREATE")
    except Undecodable:
        return None


def variations(objects, policy, count, generator):
    words, text = _words(policy), str(policy["spec"])
    seen = defaultdict(list)  # the values that each field has in any of the objects
    for obj in objects:
        for path in _paths(obj):
            seen[_field(obj, path)].append(follow(obj, path)[0])
    found = []
    for _ in range(20 * count):
        obj = copy.deepcopy(generator.choice(objects))
        for _ in range(generator.choice([1, 1, 2, 3])):
            paths = [path for path in _paths(obj) if path not in _FIXED]
            named = [path for path in paths if str(path[-1 - isinstance(path[-1], int)]) in text]
            _change(
                obj,
                generator.choice(named if named and generator.random() < 0.85 else paths),
                words,
                seen,
                generator,
            )
        if (obj := received(obj)) and _is_valid(obj):
            found.append(obj)
        if len(found) == count:
            return found
    raise AssertionError(f"too few variations for {policy['metadata']['name']} are valid objects")


def _change(obj, path, words, seen, generator):
    [owner], [value], key = follow(obj, path[:-1]), follow(obj, path), path[-1]
    root = _root(obj)
    is_needed = key in _NEEDED or key in slot_at(root, path[:-1]).schema.required
    is_needed = is_needed or (isinstance(key, int) and len(owner) == 1 and _is_needed(root, path[:-1]))
    others = [each for each in seen[_field(obj, path)] if type(each) is type(value)] or [value]
    options = [generator.choice(others)]
    if isinstance(value, dict):
        options.append(generator.choice(others) | value)
        if key in ("labels", "annotations"):
            options.append(value | {generator.choice(words) or "a": generator.choice(words)})
        if not is_needed and not isinstance(key, int) and not slot_at(root, path).schema.required:
            options.append({})
        if "containers" in value:
            moved = [
                each | {"name": f"other-{each['name']}"}
                for each in generator.choice(seen[_field(obj, (*path, "containers"))])
            ]
            options.append(value | {generator.choice(_CONTAINERS[:2]): moved})
    elif isinstance(value, list):
        options += [value + generator.choice(others), value[::-1], *([] if is_needed else [[]])]
    elif isinstance(value, bool):
        options.append(not value)
    elif isinstance(value, int):
        options += [generator.choice([int(word) for word in words if re.fullmatch(r"\d{1,9}", word)])] * 3
    elif isinstance(value, str):
        fitting = [w for w in words if (quantities.parse(w) is None) == (quantities.parse(value) is None)]
        options += [generator.choice(fitting) for _ in range(3)] + ([] if is_needed else [""])
    if not is_needed and generator.random() < 0.3:
        del owner[key]
    else:
        owner[key] = copy.deepcopy(generator.choice(options))


def _is_needed(root, path):
    return path[-1] in _NEEDED or path[-1] in slot_at(root, path[:-1]).schema.required


def _words(policy):
    """The texts that the policy mentions, with wildcards filled in, and the neighbours of its numbers."""
    words = {"x", "0", "1", "2"}
    for path, leaf in leaves(policy["spec"]["rules"]):
        if "message" in path or ("match" in path and "resources" in path and "kinds" in path):
            continue
        keys = [key for key in path if isinstance(key, str) and "/" in key]
        for word in re.findall(r"[\w*?/@%+][\w*?/@%+.:=-]*", " ".join([str(leaf), *keys])):
            if not word.startswith(("request.", "element.")):
                plain = word.replace("?", "y")
                words |= {
                    plain.replace("*", ""),
                    plain.replace("*", "x"),
                    f"{plain.replace('*', 'x')}x",
                    plain.replace("*", "x").lower(),
                }
            for number, unit in re.findall(r"(\d+)([A-Za-z%]{0,2})", word):
                words |= {f"{max(0, int(number) + step)}{unit}" for step in (-1, 0, 1)}
    return sorted(words - {""})


def _paths(obj):
    return list(dict.fromkeys(path[:end] for path, _ in leaves(obj) for end in range(1, len(path) + 1)))


def _field(obj, path):
    """Fields that agree in this can swap their values."""
    name = next(key for key in reversed(path) if isinstance(key, str))
    schema = slot_at(_root(obj), path).schema
    return "containers" if name in _CONTAINERS else name, isinstance(path[-1], int), schema.name, schema.type


def _root(obj):
    return Slot(LOOKUP.schema(GroupVersionKind.of(obj)) or ANY_SCHEMA)


def _is_valid(obj):
    """No list has the same key twice. And Kyverno judges no rule at all if it cannot read an image."""
    lists = {path: items for path in _paths(obj) if isinstance(items := follow(obj, path)[0], list)}
    containers = [each for path, items in lists.items() if path[-1] in _CONTAINERS for each in items]
    for items in (containers, *lists.values()):
        for key in ("name", "containerPort", "mountPath"):
            keys = [str(item[key]) for item in items if isinstance(item, dict) and key in item]
            if len(set(keys)) < len(keys):
                return False
    return all(_IMAGE.fullmatch(each.get("image", "")) for each in containers)
