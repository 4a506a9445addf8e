"""Values and list items, compared as the API server stores them."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from kubegraft import quantities
from kubegraft.jsonvalues import Json, same
from kubegraft.patch import Schema
from kubegraft.policy.patching import knowledge
from kubegraft.policy.schemas import ANYTHING
from kubegraft.policy.values import dig
from kubegraft.policy.zero_values import is_omitted


class Slot(NamedTuple):
    """A place in an object, by its type. A list's items have the `field` and `owner` of their list."""

    schema: Schema
    field: str = ""
    owner: str = ""  # the built-in definition that declares the field, if one does

    @property
    def definition(self) -> str:
        if self.schema.name and not self.schema.custom:
            return self.schema.name.rpartition(".")[2]
        return "" if self.owner else knowledge.DEFINITION_BY_FIELD.get(self.field, "")

    def child(self, key: str) -> "Slot":
        schema = self.schema
        is_builtin = key in schema.fields and not schema.custom
        return Slot(schema.child(key) or ANYTHING, key, self.definition if is_builtin else "")

    @property
    def item(self) -> "Slot":
        return self._replace(schema=self.schema.items or ANYTHING)

    def omits(self, value: Json) -> bool:
        """Whether to store this value here is to store nothing."""
        return bool(self.owner) and is_omitted(value, self.owner, self.field, self.schema)

    def equal(self, live: Json, wanted: Json) -> bool:
        if live is None:
            return wanted is None or self.omits(wanted)
        if same(live, wanted):
            return True
        if self.schema.type in ("quantity", "number"):
            amount = quantities.parse(wanted)
            return amount is not None and amount == quantities.parse(live)
        return False

    def contains(self, live: Json, wanted: Json) -> bool:
        """Whether `live` has all that `wanted` has."""
        if type(wanted) is dict and type(live) is dict:
            for key, member in wanted.items():
                value = live.get(key)
                if (type(member) is not str or value != member) and not self.child(key).contains(
                    value, member
                ):
                    return False
            return True
        if type(wanted) is list and type(live) is list and self.field not in knowledge.REPLACED_WHOLE:
            item = self.item
            return all(any(item.contains(each, member) for each in live) for member in wanted)
        return self.equal(live, wanted)

    @property
    def declared_keys(self) -> tuple[str, ...]:
        return self.schema.list_map_keys or self.schema.merge_keys

    def key_function(self, *lists: list[Json]) -> Callable[[Json], Hashable] | None:
        """What tells apart the items of these lists, which stand in this slot. None if nothing does."""
        if keys := self.declared_keys:
            if len(keys) == 1:
                return _by_field(keys[0])
            defaults = [(key, self.item.child(key).schema.default or None) for key in keys]
            return lambda item: tuple([dig(item, key) or default for key, default in defaults])
        if paths := knowledge.LIST_KEYS.get(self.item.definition):
            return lambda item: tuple([dig(item, *path) or None for path in paths])
        return _by_field("name") if all(map(have_distinct_names, lists)) else None


def have_distinct_names(items: list[Json]) -> bool:
    names = {item["name"] for item in items if type(item) is dict and type(item.get("name")) is str}
    return len(names) == len(items)


def _by_field(key: str) -> Callable[[Json], Hashable]:
    return lambda item: item.get(key) if type(item) is dict else None
