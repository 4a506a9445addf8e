"""Where each key stands in a list, kept up while the steps of one review append to it.

Without this, a thousand policies that each add an item would each read all the items before theirs.
"""

from collections.abc import Callable
from typing import Any, Final, TypeAlias

from kubegraft.core.jsonvalues import Json, length_kept
from kubegraft.policy.slots import Slot, by_texts

#: Gives a key for each item, or a set of keys. It may give an empty list if no item has any.
Keys: TypeAlias = Callable[[list[Json]], list[Any]]

# To read this many items takes less time than to index them.
_SHORT: Final = 12


class Positions:
    def __init__(self) -> None:
        self._lists: dict[str, _List] = {}

    def of(self, key: object, keys_of: Keys, items: list[Json], at: str) -> list[int]:
        """The items that have the key, in the list at this pointer. Steps share the work by `keys_of`."""
        if len(items) > _SHORT:
            if (known := self._lists.get(at)) is None or not known.follow(items):
                known = self._lists[at] = _List(items)
            return known.index(keys_of).of(key)
        found = []
        keys: list[object] = keys_of(items)
        for index, each in enumerate(keys):
            if key in each if isinstance(each, set) else key == each:
                found.append(index)
        return found

    def appended(self, old: list[Json], new: list[Json], at: str) -> None:
        if len(old) > _SHORT and (known := self._lists.get(at)) is not None and known.items is old:
            known.items = new


class Sought:
    """An item for a list with no keys. Its texts serve as one: only an item with the same can contain it."""

    def __init__(self, item: Json, slot: Slot) -> None:
        self.item = item
        self._slot = slot
        self._texts_of = by_texts(tuple(slot.text_paths(item)))
        self._texts = self._texts_of([item])[0]

    def is_in(self, items: list[Json], at: str, positions: Positions) -> bool:
        alike = [items[index] for index in positions.of(self._texts, self._texts_of, items, at)]
        return self._slot.any_contains(alike, self.item)


class _List:
    def __init__(self, items: list[Json]) -> None:
        self.items = items
        self._indexes: dict[Keys, _Index] = {}

    def follow(self, items: list[Json]) -> bool:
        """False unless these are the same items, or more."""
        if items is not self.items and not length_kept(self.items, items):
            return False
        self.items = items
        return True

    def index(self, keys_of: Keys) -> "_Index":
        if (index := self._indexes.get(keys_of)) is None:
            index = self._indexes[keys_of] = _Index()
        if index.length < len(self.items):
            index.extend(keys_of(self.items[index.length :]))
            index.length = len(self.items)
        return index


class _Index:
    def __init__(self) -> None:
        self.length = 0
        self._first: dict[object, int] = {}
        self._others: dict[object, list[int]] = {}

    def extend(self, keys: list[object]) -> None:
        if keys and not self.length and not isinstance(keys[0], set):
            self._first = dict(zip(keys, range(len(keys)), strict=True))  # with no loop in Python
            if len(self._first) == len(keys):
                return
            self._first = {}
        for offset, each in enumerate(keys):
            if isinstance(each, set):
                for key in each:
                    self._add(key, self.length + offset)
            else:
                self._add(each, self.length + offset)

    def _add(self, key: object, index: int) -> None:
        if self._first.setdefault(key, index) != index:
            self._others.setdefault(key, []).append(index)

    def of(self, key: object) -> list[int]:
        if (first := self._first.get(key)) is None:
            return []
        return [first, *self._others[key]] if key in self._others else [first]
