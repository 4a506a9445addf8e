"""Plain JSON values, as every layer passes them around."""

import gc
from typing import Any, TypeAlias

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

# Far past the largest real CRDs, and shallow enough for recursive code on Python's stack.
MAX_DEPTH = 128
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"


def dig(value: Json, *keys: str) -> Json:
    """What is under those keys. None if a map on the way is absent, or is no map."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def same(a: Json, b: Json) -> bool:
    """Like `==`, except that `1`, `1.0` and `true` all differ."""
    return a is b or (a == b and _same_types(a, b))


def _same_types(a: Json, b: Json) -> bool:
    """For values that are already known to be equal."""
    if isinstance(a, dict):
        for key, value in a.items():
            if type(value) is not str and value is not b[key] and not _same_types(value, b[key]):
                return False
        return True
    if isinstance(a, list):
        for value, other in zip(a, b, strict=True):
            if type(value) is not str and value is not other and not _same_types(value, other):
                return False
        return True
    return isinstance(a, bool) == isinstance(b, bool) and isinstance(a, float) == isinstance(b, float)


def length_kept(old: Json, new: list[Json]) -> int:
    """The length of `old` if `new` only appends to it, and otherwise 0."""
    return len(old) if type(old) is list and len(old) < len(new) and new[: len(old)] == old else 0


def too_deep(*values: Json) -> bool:
    """Whether anything lies inside more than MAX_DEPTH maps and lists.

    Only for trees of built-in types, as a JSON parser makes them: a cycle or an instance is followed too.
    """
    level = list(values)
    for _ in range(MAX_DEPTH + 1):
        # The members of every container on one level, gathered in C.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True
