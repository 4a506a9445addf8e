"""The argument of a step's verb, with its directives: computed values and `$delete`.

`$join`, `$split`, `$times` and `$as` were plain keys in 0.1.0, and a stored policy keeps its meaning. So the
last three are directives only beside a `$from`. A `$join` that 0.1.0 would have loaded stays data wherever a
map may stand.
"""

import copy
import re

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.core.suggestions import closest
from kubegraft.policy.diagnostics import Diagnostics
from kubegraft.policy.expressions.computed import NOTHING, Computed, Copy, Join, nodes_in, parse_computed
from kubegraft.policy.expressions.conversions import Replace
from kubegraft.policy.slots import Slot
from kubegraft.policy.values import as_text

_RESERVED = ("$from", "$else", "$replace")
_STRATEGIC = re.compile(r"\$(patch|retainKeys|setElementOrder/.*|deleteFromPrimitiveList/.*)")
_NOT_FOR_ITEMS = "to drop an item from a list, use `each`, `where` and `remove: true`"


class Parser:
    """Makes a template: plain JSON in which None deletes, and a Computed stands for a value."""

    def __init__(self, verb: str, *, has_item: bool) -> None:
        self._verb = verb
        self._has_item = has_item

    def parse(self, value: Json, diagnostics: Diagnostics) -> Json:
        if type(value) is list:
            return [self._item(item, diagnostics.at(index)) for index, item in enumerate(value)]
        if type(value) is not dict:
            return value
        if "$from" in value or ("$join" in value and "$else" in value):
            return parse_computed(value, diagnostics, has_item=self._has_item, parse_else=self.parse)
        if "$delete" in value:
            return self._deletion(value, diagnostics.at("$delete"))
        for key in value:
            if key.startswith("$"):
                self._check_dollar_key(key, diagnostics.at(key))
        data = {key: self.parse(member, diagnostics.at(key)) for key, member in value.items()}
        return _join_or_data(data, diagnostics) if data.keys() == {"$join"} else data

    def _item(self, value: Json, diagnostics: Diagnostics) -> Json:
        item = self.parse(value, diagnostics)
        if item is None and self._verb in ("ensure", "default") and type(value) is not dict:
            diagnostics.add("is empty; remove it")
        elif type(value) is dict and value.keys() == {"$delete"}:
            diagnostics.add(_NOT_FOR_ITEMS)
        return item

    def _deletion(self, value: JsonObject, diagnostics: Diagnostics) -> None:
        if len(value) > 1:
            diagnostics.add(f"must stand alone, as a field's value; {_NOT_FOR_ITEMS}")
        elif value["$delete"] is not True:
            diagnostics.add("can only be true")
        elif self._verb == "json":
            diagnostics.add("does not work in a `json` step; use `op: remove`")

    def _check_dollar_key(self, key: str, diagnostics: Diagnostics) -> None:
        """Others, such as the `$ref` of a JSON Schema, are data."""
        if key in _RESERVED:
            diagnostics.add("needs a `$from` beside it")
        elif _STRATEGIC.fullmatch(key):
            if self._verb != "strategic":
                diagnostics.add(f"works only in a `strategic` step, not in `{self._verb}`")
        elif match := closest(key, (*_RESERVED, "$delete"), cutoff=0.75):
            diagnostics.add(f"is not a known directive; did you mean `{match}`?")


def _join_or_data(data: JsonObject, diagnostics: Diagnostics) -> Json:
    written = data["$join"] if type(data["$join"]) is list else ()
    parts = [part if isinstance(part, Computed) else as_text(part) for part in written]
    if not parts or None in parts:
        return data
    join = Join([part for part in parts if part is not None], NOTHING, diagnostics)
    if not any(map(_is_new, nodes_in(parts))):
        join.as_data = data
    return join


def _is_new(node: Computed) -> bool:
    """Whether 0.1.0 would have refused it."""
    if isinstance(node, Copy):
        has_new_path = node.path.root == "lookups" or len(node.path.reads) > 1
        return has_new_path or not all(isinstance(each, Replace) for each in node.conversions)
    return node.otherwise is not NOTHING


def for_slot(template: Json, slot: Slot) -> Json:
    """The template as it is meant in this slot: see this module's docstring."""
    if isinstance(template, Join) and template.as_data:
        is_data = slot.schema.type in ("object", None)
        return for_slot(template.as_data, slot) if is_data else template
    if isinstance(template, Computed) and template.otherwise is not NOTHING:
        template = copy.copy(template)
        template.otherwise = for_slot(template.otherwise, slot)
    elif type(template) is dict:
        return {key: for_slot(member, slot.child(key)) for key, member in template.items()}
    elif type(template) is list:
        return [for_slot(item, slot.item) for item in template]
    return template
