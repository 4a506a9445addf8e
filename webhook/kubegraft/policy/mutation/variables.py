"""Orders `env`: the kubelet expands `$(NAME)` only if NAME stands earlier in the list."""

import graphlib
import re
from collections.abc import Container
from itertools import repeat

from kubegraft.core.jsonvalues import Json, dig

_REFERENCE = re.compile(r"\$\$|\$\(([^()]+)\)")  # `$$` is an escaped dollar sign


def in_order(env: list[Json], written: Container[Json]) -> list[Json]:
    """Moves a variable ahead of its user, if either is `written`. The very same list if none moves."""
    try:
        if "$" not in "".join(map(dict.get, env, repeat("value"), repeat(""))):
            return env
    except TypeError:
        return env  # a custom resource holds something else here
    needs = _needs(env, written)
    if all(need < index for index, each in needs.items() for need in each):
        return env
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError:
        return env  # no order would do
    placed: dict[int, Json] = {}
    waiting = list(reversed(range(len(env))))
    while waiting:
        if missing := [need for need in needs[waiting[-1]] if need not in placed]:
            waiting += reversed(missing)
        else:
            index = waiting.pop()
            placed.setdefault(index, env[index])
    return list(placed.values())


def _needs(env: list[Json], written: Container[Json]) -> dict[int, list[int]]:
    """For each position, the positions that must come before it."""
    names = [str(dig(each, "name")) for each in env]
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    latest: dict[str, int] = {}
    needs: dict[int, list[int]] = {}
    for index, name in enumerate(names):
        needs[index] = [latest[name]] if name in latest else []  # of two with one name, the later wins
        text = dig(env[index], "value")
        for used in _REFERENCE.findall(text) if type(text) is str else ():
            if used in latest:
                needs[index].append(latest[used])
            elif used in first and used != name and (name in written or used in written):
                needs[index].append(first[used])
        latest[name] = index
    return needs
