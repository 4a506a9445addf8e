"""Follows a location as Gatekeeper does: it creates what is missing, unless a glob or a test forbids."""

from collections.abc import Sequence
from dataclasses import replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.gatekeeper.changes import Assign, Change
from kubegraft.convert.gatekeeper.locations import Node, Selector, as_path
from kubegraft.convert.logic import (
    ALWAYS,
    ITEM,
    OBJECT,
    Check,
    Formula,
    all_of,
    negation,
    spelt,
)
from kubegraft.convert.shapes import Shapes
from kubegraft.convert.steps import Step, nested
from kubegraft.core.jsonvalues import Json
from kubegraft.patch import pointer


class Walk:
    def __init__(self, nodes: list[Node], tests: dict[int, bool], change: Change, shapes: Shapes) -> None:
        self._nodes = nodes
        self._change = change
        self._shapes = shapes
        self._selectors = {at: node for at, node in enumerate(nodes) if isinstance(node, Selector)}
        globs = [at + 1 for at, selector in self._selectors.items() if selector.value is None]
        # So many of the nodes must exist, and the first so many must not.
        self._present = max([*globs, *(length for length, exists in tests.items() if exists)], default=0)
        self._absent = min((length for length, exists in tests.items() if not exists), default=None)
        #: What the policy as a whole must ask. Set by `steps`.
        self.condition: Formula = ALWAYS
        if self._absent is not None and self._absent <= self._present:
            raise Declined("its pathTests can never hold")
        if len(nodes) - 1 in self._selectors:
            self._check_whole_item(self._selectors[len(nodes) - 1])

    def steps(self) -> list[Step]:
        start = max((at + 1 for at in self._selectors if at < self._present), default=0)
        created = [at for at in self._selectors if at >= start]
        if not created or self._change.fresh is None:
            return self._in_existing(max(self._selectors, default=-1) + 1)
        if all(map(self._is_identity, created)) and (verb := self._verb_for_fragment(created)):
            return [replace(self._place(start), verb=verb, argument=self._fragment(start))]
        if len(created) > 1:
            raise Declined("its location may create an item within an item, and no step does that as it does")
        [at] = created
        if self._absent is not None and self._absent <= at + 1:
            return [self._creation(start, at)]
        return [*self._in_existing(at + 1), self._creation(start, at)]

    def _check_whole_item(self, selector: Selector) -> None:
        item = self._change.fresh if isinstance(self._change, Assign) else None
        if selector.value is None or not isinstance(item, dict) or item.get(selector.key) != selector.value:
            raise Declined("a location that ends at an item needs an Assign of a map with that item's key")

    def _place(self, start: int) -> Step:
        """Stands on the object, or on the items that the first `start` nodes lead to."""
        if any(at < start - 1 and each.value is not None for at, each in self._selectors.items()):
            raise Declined("it changes a list inside one named item, and `each` cannot pick that item")
        place = Step("", None, as_path(OBJECT, self._nodes[: start - 1]) if start else ())
        if start and (selector := self._selectors[start - 1]).value is not None:
            place = place.only_if(Check((*ITEM, selector.key), "In", (selector.value,)))
        if self._present > start:
            place = place.only_if(Check(as_path(place.root, self._nodes[start : self._present]), "Exists"))
        return place

    def _in_existing(self, start: int) -> list[Step]:
        place, fields = self._place(start), [str(node) for node in self._nodes[start:]]
        if self._absent is None:
            return self._change.steps(place, fields)
        if self._change.fresh is None or self._absent <= start:
            return []
        fragment = nested(fields, self._change.fresh)
        if self._defaults():
            return [replace(place, verb="default", argument=fragment)]
        missing = Check(as_path(place.root, self._nodes[start : self._absent]), "DoesNotExist")
        return [Step("ensure", fragment, place.each, all_of(place.where, missing))]

    def _defaults(self) -> bool:
        is_scalar = not isinstance(self._change.fresh, dict | list)
        path = as_path(OBJECT, self._nodes)
        return is_scalar and self._absent == len(self._nodes) and self._shapes.can_default(path)

    def _verb_for_fragment(self, created: Sequence[int]) -> str | None:
        if self._absent is not None:
            return "default" if self._defaults() else None
        # To ensure a variable is to replace it, as it has either a value or a source.
        is_variable = created[-1] == len(self._nodes) - 1 and self._nodes[-2] == "env"
        if is_variable and len(self._change.fresh) > 1:
            return "ensure"
        return "ensure" if self._change.is_ensurable(str(self._nodes[-1])) else None

    def _is_identity(self, at: int) -> bool:
        keys = self._shapes.at(as_path(OBJECT, self._nodes[:at])).declared_keys or ("name",)
        return keys == (self._selectors[at].key,)

    def _creation(self, start: int, at: int) -> Step:
        place, selector = self._place(start), self._selectors[at]
        fields = [str(node) for node in self._nodes[start:at]]
        [item] = self._fragment(at)
        addition = [{"op": "add", "path": pointer.join([*fields, "-"]), "value": item}]
        if self._absent is not None and self._absent <= at:
            missing = Check(as_path(place.root, self._nodes[start : self._absent]), "DoesNotExist")
            return Step("ensure", nested(fields, [item]), place.each, all_of(place.where, missing))
        if self._is_identity(at):
            return replace(place, verb="json", argument=addition)
        if self._absent is None:  # an item with this key has just been given all these fields
            return replace(place, verb="ensure", argument=nested(fields, [item]))
        keys = (*as_path(OBJECT, self._nodes[: at + 1]), selector.key)
        if place.each or self._absent != at + 1:
            raise Declined(f"a `where` cannot say that no `{spelt(keys)}` is `{selector.value}`")
        self.condition = negation(Check(keys, "In", (selector.value,)))
        return replace(place, verb="json", argument=addition)

    def _fragment(self, start: int) -> Json:
        value = self._change.fresh
        for node in reversed(self._nodes[start:]):
            value = {node: value} if isinstance(node, str) else [{node.key: node.value} | value]
        return value
