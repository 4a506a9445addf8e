"""Orders `env`: the kubelet expands `$(NAME)` only if NAME stands earlier in the list."""

import graphlib
import re
from collections.abc import Container

from kubegraft.core.jsonvalues import Json, dig
from kubegraft.policy.mutation.positions import Positions
from kubegraft.policy.slots import by_field

_REFERENCE = re.compile(r"\$\$|\$\(([^()]+)\)")  # `$$` is an escaped dollar sign
_BY_NAME = by_field("name")


def _references(env: list[Json]) -> list[set[str]]:
    """For each variable, the names that its value uses. Empty if there are none at all."""
    for variable in env:
        if isinstance(variable, dict) and isinstance(text := variable.get("value"), str) and "$" in text:
            return [set(_names_used(each)) for each in env]
    return []


def _names_used(variable: Json) -> list[str]:
    text = variable.get("value") if isinstance(variable, dict) else None
    return _REFERENCE.findall(text) if isinstance(text, str) and "$" in text else []


def refer_ahead(env: list[Json], written: set[Json], positions: Positions, at: str) -> bool:
    """Whether a `written` variable is used too early, or uses another too early. It reads no others."""
    for name in written:
        own, users = positions.of(name, _BY_NAME, env, at), positions.of(name, _references, env, at)
        if own and users and users[0] < own[0]:
            return True
        for index in own:
            for used in _names_used(env[index]):
                if (defined := positions.of(used, _BY_NAME, env, at)) and defined[0] > index:
                    return True
    return False


def in_order(env: list[Json], written: Container[Json]) -> list[Json]:
    """Moves a variable ahead of its user, if either is `written`. The very same list if none moves."""
    if not _references(env):
        return env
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
        for used in _names_used(env[index]):
            if used in latest:
                needs[index].append(latest[used])
            elif used in first and used != name and (name in written or used in written):
                needs[index].append(first[used])
        latest[name] = index
    return needs
