"""Turns a mutator's location, such as `spec.containers[name: *].image`, into steps.

Gatekeeper creates whatever is missing along the location, except up to a `*` or a MustExist pathTest. So
the part that must exist becomes a step's `each` and `where`, and the rest becomes what the step writes.
"""

from collections.abc import Sequence
from dataclasses import replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.gatekeeper.changes import Assign, Change
from kubegraft.convert.gatekeeper.locations import Node, Selector, as_path
from kubegraft.convert.locations import ITEM, OBJECT, spelt
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, negation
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
        # The location cut to `_present` nodes must exist. Cut to `_absent` nodes, it must not.
        self._present = max([*globs, *(length for length, exists in tests.items() if exists)], default=0)
        self._absent = min((length for length, exists in tests.items() if not exists), default=None)
        #: A condition for the policy's `match`. Set by `steps`.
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
            return [replace(self._selection(start), verb=verb, argument=self._fragment(start))]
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

    def _selection(self, start: int) -> Step:
        """A step with no verb yet, whose `each` and `where` select what the first `start` nodes lead to."""
        if any(at < start - 1 and each.value is not None for at, each in self._selectors.items()):
            raise Declined("it changes a list inside one named item, and `each` cannot pick that item")
        base = Step("", None, as_path(OBJECT, self._nodes[: start - 1]) if start else ())
        if start and (selector := self._selectors[start - 1]).value is not None:
            base = base.only_if(Check((*ITEM, selector.key), "In", (selector.value,)))
        if self._present > start:
            base = base.only_if(Check(as_path(base.root, self._nodes[start : self._present]), "Exists"))
        return base

    def _in_existing(self, start: int) -> list[Step]:
        base, fields = self._selection(start), [str(node) for node in self._nodes[start:]]
        if self._absent is None:
            return self._change.steps(base, fields)
        if self._change.fresh is None or self._absent <= start:
            return []
        fragment = nested(fields, self._change.fresh)
        if self._defaults():
            return [replace(base, verb="default", argument=fragment)]
        return [self._if_absent(start, fragment)]

    def _if_absent(self, start: int, fragment: Json) -> Step:
        base = self._selection(start)
        missing = Check(as_path(base.root, self._nodes[start : self._absent]), "DoesNotExist")
        return Step("ensure", fragment, base.each, all_of(base.where, missing))

    def _defaults(self) -> bool:
        is_scalar = not isinstance(self._change.fresh, dict | list)
        path = as_path(OBJECT, self._nodes)
        return is_scalar and self._absent == len(self._nodes) and self._shapes.can_default(path)

    def _verb_for_fragment(self, created: Sequence[int]) -> str | None:
        if self._absent is not None:
            return "default" if self._defaults() else None
        # `ensure` replaces an environment variable whole, as it has either `value` or `valueFrom`.
        is_variable = created[-1] == len(self._nodes) - 1 and self._nodes[-2] == "env"
        if is_variable and len(self._change.fresh) > 1:
            return "ensure"
        return "ensure" if self._change.is_ensurable(str(self._nodes[-1])) else None

    def _is_identity(self, at: int) -> bool:
        keys = self._shapes.at(as_path(OBJECT, self._nodes[:at])).declared_keys or ("name",)
        return keys == (self._selectors[at].key,)

    def _creation(self, start: int, at: int) -> Step:
        base, selector = self._selection(start), self._selectors[at]
        fields = [str(node) for node in self._nodes[start:at]]
        [item] = self._fragment(at)
        addition = [{"op": "add", "path": pointer.join([*fields, "-"]), "value": item}]
        if self._absent is not None and self._absent <= at:
            return self._if_absent(start, nested(fields, [item]))
        if self._is_identity(at):
            return replace(base, verb="json", argument=addition)
        if self._absent is None:  # an item with this key has just been given all these fields
            return replace(base, verb="ensure", argument=nested(fields, [item]))
        keys = (*as_path(OBJECT, self._nodes[: at + 1]), selector.key)
        if base.each or self._absent != at + 1:
            raise Declined(f"a `where` cannot say that no `{spelt(keys)}` is `{selector.value}`")
        self.condition = negation(Check(keys, "In", (selector.value,)))
        return replace(base, verb="json", argument=addition)

    def _fragment(self, start: int) -> Json:
        value = self._change.fresh
        for node in reversed(self._nodes[start:]):
            value = {node: value} if isinstance(node, str) else [{node.key: node.value} | value]
        return value
