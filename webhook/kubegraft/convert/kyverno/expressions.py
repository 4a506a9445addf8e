"""Reads JMESPath expressions as terms."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import jmespath
from jmespath.exceptions import JMESPathError

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing, functions
from kubegraft.convert.kyverno.terms import (
    Constant,
    Fallback,
    Field,
    Images,
    Items,
    Term,
    Text,
    Truth,
    Unavailable,
)
from kubegraft.convert.logic import ITEM, OBJECT, all_of, negation
from kubegraft.convert.shapes import Shapes
from kubegraft.core.fieldpaths import EVERY
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS

Node: TypeAlias = Mapping[str, Any]

_TOP = Term()  # where the names of variables are looked up
_RELATIVE = ("@",)
_CONSTRUCTS = {
    "current": "`@`",
    "filter_projection": "filter",
    "index": "index from the end, or into a computed list",
    "multi_select_dict": "way to build a map",
    "multi_select_list": "way to build a list",
    "slice": "slice",
}
_ORDERINGS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


class Reader:
    def __init__(self, names: Mapping[str, Term], shapes: Shapes, unmask: functions.Unmask) -> None:
        self._names = names
        self._shapes = shapes
        self._unmask = unmask

    def read(self, expression: str, start: Term = _TOP) -> Term:
        try:
            tree = jmespath.compile(expression).parsed
        except JMESPathError:
            raise Declined("it is not a JMESPath expression") from None
        return self._term(tree, start)

    def _term(self, node: Node, current: Term) -> Term:
        children = node["children"]
        match node["type"]:
            case "literal":
                value = node["value"]
                return self._unmask(value) if isinstance(value, str) else functions.constant(value)
            case "current" | "identity" if current is not _TOP:
                return current
            case "field":
                return self._member(current, self._unmask(node["value"]))
            case "index" if node["value"] >= 0 and isinstance(current, Field) and EVERY not in current.path:
                return Field((*current.path, node["value"]))
            case "subexpression" | "index_expression" | "pipe":
                for child in children:
                    current = self._term(child, current)
                return current
            case "projection":
                return self._projected(self._items(children[0], current), children[1])
            case "value_projection":
                return self._of_every_image(self._term(children[0], current), children[1])
            case "filter_projection" if children[1]["type"] == "identity":
                return self._filtered(self._term(children[0], current), children[2])
            case "function_expression":
                return functions.call(node["value"], [self._term(c, current) for c in children], self._shapes)
            case "or_expression" | "and_expression" | "not_expression" | "comparator":
                return self._operation(node, [self._term(child, current) for child in children])
        raise Declined(f"a PatchPolicy's path has no {_CONSTRUCTS.get(node['type'], 'such construct')}")

    def _operation(self, node: Node, operands: list[Term]) -> Term:
        shapes, first, last = self._shapes, operands[0], operands[-1]
        if node["type"] == "or_expression":
            if isinstance(first, Fallback) and not first.only_from_null:
                return Fallback(first.first, Fallback(first.otherwise, last))
            return Fallback(first, last)
        if node["type"] == "not_expression":
            return Truth(negation(comparing.is_truthy(first, shapes)))
        if node["type"] == "and_expression" and isinstance(first, Truth) and isinstance(last, Truth):
            return Truth(all_of(first.formula, last.formula))
        if node["type"] == "and_expression" or not isinstance(last, Constant):
            raise Declined("a condition compares a field only with a constant")
        if node["value"] in _ORDERINGS:
            return Truth(comparing.is_ordered(first, _ORDERINGS[node["value"]], last.value, shapes))
        equal = comparing.equals(first, last.value, shapes, wildcards=False)
        return Truth(equal if node["value"] == "eq" else negation(equal))

    def _member(self, owner: Term, name: Term) -> Term:
        if isinstance(owner, Images):
            return self._within_images(owner, name)
        if not isinstance(name, Constant):
            raise Declined("a key in a path cannot come from a variable")
        key = name.value
        if owner is _TOP:
            # `|| ""` names a field that is never there.
            term = self._names.get(key, Unavailable(f"`{key}` has no counterpart")) if key else Constant(None)
            if isinstance(term, Unavailable):
                raise Declined(term.reason)
            return term
        if owner == Field(("request",)) and key in ("object", "oldObject"):
            return Field((key,))
        if isinstance(owner, Field) and EVERY not in owner.path:
            return Field((*owner.path, key))
        if isinstance(owner, Constant) and isinstance(owner.value, dict):
            return Constant(owner.value.get(key))
        raise Declined(f"a path cannot reach `{key}` in a computed value")

    def _items(self, node: Node, current: Term) -> Term:
        """What `[*]` or `[]` goes through."""
        flattens = node["type"] == "flatten"
        if flattens:
            [node] = node["children"]
        *steps, last = node["children"] if node["type"] == "subexpression" else [node]
        if flattens and last["type"] == "multi_select_list":
            owner = self._term({"type": "pipe", "children": steps}, current)
            lists = [self._term(child, owner) for child in last["children"]]
            paths = [each.path for each in lists if isinstance(each, Field) and EVERY not in each.path]
            if len(paths) == len(lists):
                return Items(tuple(paths))
        found = self._term(node, current)
        if isinstance(found, Field) and (flattens or EVERY not in found.path):
            is_flat = EVERY in found.path and self._shapes.type_at(found.path) not in ("array", None)
            return found if is_flat else Field((*found.path, EVERY))
        return found

    def _projected(self, items: Term, node: Node) -> Term:
        member = self._term(node, Field(_RELATIVE))
        if isinstance(items, Items) and member == Field(_RELATIVE):
            return items
        if isinstance(items, Field) and EVERY in items.path and isinstance(member, Field):
            return Field(items.path + member.path[1:])
        raise Declined("`[*]` goes only through a list that is in the request")

    def _filtered(self, found: Term, node: Node) -> Term:
        if isinstance(found, Field) and EVERY not in found.path[:-1]:
            found = Items((found.path[:-1] if found.path[-1] is EVERY else found.path,))
        if not isinstance(found, Items):
            raise Declined("only a list that is in the request can be filtered")
        shapes = self._shapes.within(found.lists[0])
        test = Reader({}, shapes, functions.only_constants(self._unmask))._term(node, Field(ITEM))
        return Items(found.lists, all_of(found.condition, comparing.is_truthy(test, shapes)))

    def _within_images(self, images: Images, name: Term) -> Term:
        key = name.value if isinstance(name, Constant) else None
        if not images.path and key in CONTAINER_LISTS:
            lists = [(*OBJECT, *spec, key) for spec in POD_SPECS]
            found = [path for path in lists if self._shapes.type_at(path) == "array"]
            if len(found) == 1:
                return Images(found[0])
        elif images.path and images.path == self._shapes.each and name == Text((Field((*ITEM, "name")),)):
            return Images((*ITEM, "image"))
        elif images.path[-1:] == ("image",) and not images.part and key:
            return Images(images.path, key)
        raise Declined("`images` is converted only for the loop's own container, or for all of one list")

    def _of_every_image(self, found: Term, node: Node) -> Term:
        if not isinstance(found, Images) or not found.path or found.path[-1] not in CONTAINER_LISTS:
            raise Declined("`*` is converted only after `images` and a list of containers")
        return self._term(node, Images((*found.path, EVERY, "image")))
