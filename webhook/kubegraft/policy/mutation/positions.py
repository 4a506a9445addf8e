"""Where each key stands in a list, kept up while the steps of one review append to it.

Without this, a thousand policies that each add an item would each read all the items before theirs.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from kubegraft.core.jsonvalues import Json, length_kept


class Positions:
    def __init__(self, keys_of: Callable[[list[Json]], list[Any]], has_several: bool) -> None:
        """With `has_several`, `keys_of` gives a list of keys for each item."""
        self._keys_of = keys_of
        self._has_several = has_several
        self._items: list[Json] = []
        self.first: dict[Hashable, int] = {}
        self._others: dict[Hashable, list[int]] = {}

    def update(self, items: list[Json]) -> None:
        if items is self._items:
            return
        index = length_kept(self._items, items)
        if not index:
            self.first, self._others = {}, {}
        self._items = []  # so that it starts over, if an item is malformed
        for found in self._keys_of(items[index:]):
            if self._has_several:
                for key in found:
                    self._add(key, index)
            else:
                self._add(found, index)
            index += 1
        self._items = items

    def _add(self, key: Hashable, index: int) -> None:
        if self.first.setdefault(key, index) != index:
            self._others.setdefault(key, []).append(index)

    def of(self, keys: Iterable[Hashable]) -> list[int]:
        """Those of the items that have one of these keys, in order."""
        found = []
        for key in keys:
            if key in self.first:
                found.append(self.first[key])
                if key in self._others:
                    found += self._others[key]
        found.sort()
        return found
