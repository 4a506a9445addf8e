"""Values and list items, compared as the API server stores them."""

import functools
from collections.abc import Callable, Hashable
from itertools import repeat
from typing import NamedTuple, TypeAlias

from kubegraft.core.jsonvalues import Json, dig, same
from kubegraft.kube import constraints, quantities
from kubegraft.kube.defaulting.zero_values import is_omitted
from kubegraft.kube.list_items import NARROWING
from kubegraft.kube.schemas import ANYTHING
from kubegraft.patch import Schema
from kubegraft.policy.values import have_distinct_names, have_no_name_twice

KeysOf: TypeAlias = Callable[[list[Json]], list[Hashable]]

_AMOUNTS = ("quantity", "number")  # types whose values have several spellings


class Slot(NamedTuple):
    """A field's schema, with its name and its parent's type. Items have those of their list."""

    schema: Schema
    field: str = ""
    owner: str = ""  # the built-in definition that declares the field, if one does

    @property
    def definition(self) -> str:
        if self.schema.name and not self.schema.custom:
            return self.schema.short_name
        return "" if self.owner else constraints.DEFINITION_BY_FIELD.get(self.field, "")

    @functools.lru_cache(maxsize=4096)  # noqa: B019 (slots are values, and the cache is bounded)
    def child(self, key: str) -> "Slot":
        schema = self.schema
        is_builtin = key in schema.fields and not schema.custom
        return Slot(schema.child(key) or ANYTHING, key, self.definition if is_builtin else "")

    @property
    def item(self) -> "Slot":
        return Slot(self.schema.items or ANYTHING, self.field, self.owner)

    def omits(self, value: Json) -> bool:
        """Whether to store this value here is to store nothing."""
        return bool(self.owner) and is_omitted(value, self.owner, self.field, self.schema)

    def equal(self, live: Json, wanted: Json) -> bool:
        if live is None:
            return wanted is None or self.omits(wanted)
        if same(live, wanted):
            return True
        if self.schema.type in _AMOUNTS:
            amount = quantities.parse(wanted)
            return amount is not None and amount == quantities.parse(live)
        return False

    def any_contains(self, items: list[Json], wanted: Json) -> bool:
        """Whether one of the items, which stand in this slot, has all of `wanted` and is no narrower."""
        return any(map(self._contains, reversed(items), repeat(wanted)))

    def _contains(self, live: Json, wanted: Json) -> bool:
        if live is wanted:
            return True
        if type(wanted) is dict and type(live) is dict:
            for key, member in wanted.items():
                value = live.get(key)
                if (type(member) is not str or value != member) and not self.child(key)._contains(
                    value, member
                ):
                    return False
            if (definition := self.definition) == "LabelSelector":
                return all(len(member or ()) == len(wanted.get(key) or ()) for key, member in live.items())
            return not any(live.get(key) for key in NARROWING.get(definition, ()) if key not in wanted)
        # A list of scalars is one value: to select zones [a, b] is not to select [a].
        if type(wanted) is list and type(live) is list and all(type(each) is dict for each in wanted):
            return all(self.item.any_contains(live, member) for member in wanted)
        return self.equal(live, wanted)

    @property
    def declared_keys(self) -> tuple[str, ...]:
        return self.schema.list_map_keys or self.schema.merge_keys

    @property
    def has_keys(self) -> bool:
        """Whether Kubernetes gives this list keys. Any other is keyed only while its names are distinct."""
        return bool(self.declared_keys) or self.item.definition in constraints.LIST_KEYS

    def keys_function(self, *lists: list[Json]) -> KeysOf | None:
        """What tells apart the items of these lists, which stand in this slot. None if nothing does."""
        if len(keys := self.declared_keys) == 1:
            return by_field(keys[0])
        if keys:
            return _by_paths(tuple(((key,), self.item.child(key).schema.default or None) for key in keys))
        if paths := constraints.LIST_KEYS.get(self.item.definition):
            return _by_paths(tuple((tuple(path), None) for path in paths))
        are_named = all(map(have_distinct_names, lists[-1:])) and all(map(have_no_name_twice, lists[:-1]))
        return by_field("name") if are_named else None

    def text_paths(self, wanted: Json) -> list[tuple[str, ...]]:
        """Where a value must have the very text that `wanted` has, in order to contain it."""
        if type(wanted) is dict:
            return [(key, *path) for key, each in wanted.items() for path in self.child(key).text_paths(each)]
        return [()] if type(wanted) is str and wanted and self.schema.type not in _AMOUNTS else []


# These are cached so that equal keys are found by one function: see `Positions`.
@functools.lru_cache(maxsize=256)
def by_field(key: str) -> KeysOf:
    return lambda items: [_key(item.get(key)) if isinstance(item, dict) else None for item in items]


@functools.lru_cache(maxsize=256)
def _by_paths(defaults: tuple[tuple[tuple[str, ...], Hashable], ...]) -> KeysOf:
    return lambda items: [
        tuple([_key(dig(item, *path)) or usual for path, usual in defaults]) for item in items
    ]


@functools.lru_cache(maxsize=256)
def by_texts(paths: tuple[tuple[str, ...], ...]) -> KeysOf:
    return lambda items: [tuple([_text(dig(item, *path)) for path in paths]) for item in items]


def _key(value: Json) -> Json:
    """A custom kind may have a map or a list where a Pod has a name."""
    return value if isinstance(value, str) or not isinstance(value, dict | list) else (repr(value),)


def _text(value: Json) -> str | None:
    return value if type(value) is str else None
