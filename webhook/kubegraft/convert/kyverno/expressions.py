"""Reads JMESPath expressions as terms.

Kyverno's JMESPath has two kinds of error. A missing key is one only if it is the whole result: every operator
and function takes it for null. A function that is given null is always one, unless `[]` or a filter follows.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import jmespath
from jmespath.exceptions import JMESPathError

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing, functions, lookups, terms
from kubegraft.convert.kyverno.comparing import branches, is_there, is_truthy
from kubegraft.convert.kyverno.functions import Unmask
from kubegraft.convert.kyverno.terms import Branch, Constant, Fallback, Field, Guarded, Images, Listed, Term
from kubegraft.convert.locations import OBJECT, Element, Key, Location
from kubegraft.convert.logic import ALWAYS, Check, Formula, all_of, any_of, negation
from kubegraft.convert.shapes import Shapes, absolute
from kubegraft.kube.workloads import CONTAINER_LISTS, POD_SPECS

Node: TypeAlias = Mapping[str, Any]

_TOP = Term()  # where the names of variables are looked up
_CONSTRUCTS = {"index": "index from the end, or into a computed list", "slice": "slice"}
_ORDERINGS = {"gt": "Gt", "gte": "Ge", "lt": "Lt", "lte": "Le"}
_VARIABLE_AS_JSON = re.compile(f"`{functions.MASK.pattern}`")
_UNQUOTED = re.compile(r"`([A-Za-z][\w./-]*)`")


class Reader:
    def __init__(self, names: Mapping[str, Term], shapes: Shapes, unmask: Unmask, needs: list[Formula]):
        """Adds to `needs` what must hold for Kyverno to evaluate an expression without an error."""
        self._names, self._shapes, self._unmask, self._needs = names, shapes, unmask, needs

    def read(self, expression: str, start: Term = _TOP) -> Term:
        if any(word not in ("true", "false", "null") for word in _UNQUOTED.findall(expression)):
            raise Declined("a text between backticks needs quotes")
        try:
            tree = jmespath.compile(_VARIABLE_AS_JSON.sub(r"'\1'", expression)).parsed
        except JMESPathError:
            raise Declined("it is not a JMESPath expression") from None
        term = self._term(tree, start)
        if isinstance(term, Field) and tree["type"] != "pipe":
            self._needs.append(self._has_keys(term.path))
        elif isinstance(term, Guarded) and term.is_missing:
            self._needs.append(term.condition)
        return term

    def _has_keys(self, path: Location) -> Formula:
        """An index past the end is null, and no missing key."""
        index = max((place for place, part in enumerate(path) if isinstance(part, int)), default=0)
        if not index:
            return self._shapes.exists(path)
        is_null = Check(path[: index + 1], "DoesNotExist")
        return all_of(self._has_keys(path[:index]), any_of(is_null, self._shapes.exists(path)))

    @contextmanager
    def _collecting(self) -> Iterator[list[Formula]]:
        outer, self._needs = self._needs, []
        try:
            yield self._needs
        finally:
            self._needs = outer

    def _only_if(self, condition: Formula, node: Node, current: Term) -> Term:
        """For a part that Kyverno evaluates only under that condition."""
        with self._collecting() as needs:
            term = self._term(node, current)
        self._needs.append(any_of(negation(condition), all_of(*needs)))
        return term

    def _term(self, node: Node, current: Term) -> Term:
        children, shapes = node["children"], self._shapes
        match node["type"]:
            case "literal":
                value = node["value"]
                return self._unmask(value) if isinstance(value, str) else functions.constant(value)
            case "current" | "identity" if current is not _TOP:
                return current
            case "field":
                return self._member(current, self._unmask(node["value"]))
            case "index" if node["value"] >= 0 and isinstance(current, Field):
                return Field((*current.path, node["value"]))
            case "index" if node["value"] >= 0 and isinstance(current, terms.Split) and current.index is None:
                return terms.Split(current.subject, current.separator, node["value"])
            case "subexpression" | "index_expression" | "pipe":
                current = self._term(children[0], current)
                for child in children[1:]:
                    current = (self._term if node["type"] == "pipe" else self._after)(child, current)
                return current
            case "multi_select_list":
                return Listed(tuple(Branch((), ALWAYS, self._term(child, current)) for child in children))
            case "flatten":
                return self._flattened(self._list(children[0], current))
            case "projection":
                return self._projected(self._list(children[0], current, forgiving=False), children[1])
            case "filter_projection":
                kept = self._filtered(self._list(children[0], current), children[2])
                return self._projected(kept, children[1])
            case "value_projection":
                return self._projected(self._values(self._term(children[0], current)), children[1])
            case "function_expression":
                arguments = [self._term(child, current) for child in children]
                self._needs.append(functions.needs_of(node["value"], arguments, shapes))
                return functions.call(node["value"], arguments, shapes)
            case "or_expression" | "and_expression":
                return self._either(node, self._term(children[0], current), current)
            case "not_expression":
                return terms.Truth(negation(is_truthy(self._term(children[0], current), shapes)))
            case "comparator":
                return terms.Truth(self._compared(node["value"], *(self._term(c, current) for c in children)))
        raise Declined(f"a path has no {_CONSTRUCTS.get(node['type'], 'such construct')}")

    def _after(self, node: Node, owner: Term) -> Term:
        """What follows a dot is not evaluated if a key before it is missing."""
        if node["type"] in ("field", "index") or not isinstance(owner, Field):
            return self._term(node, owner)
        exists = self._shapes.exists(owner.path)
        term = self._only_if(exists, node, owner)
        return term if exists == ALWAYS else Guarded(exists, term, is_missing=True)

    def _either(self, node: Node, first: Term, current: Term) -> Term:
        counts, is_or = is_truthy(first, self._shapes), node["type"] == "or_expression"
        last = self._only_if(negation(counts) if is_or else counts, node["children"][1], current)
        if isinstance(first, terms.Truth) and isinstance(last, terms.Truth):
            return terms.Truth((any_of if is_or else all_of)(first.formula, last.formula))
        if not is_or:
            return Fallback(Guarded(counts, last), Guarded(negation(counts), first), only_from_null=True)
        if isinstance(first, Fallback) and not first.only_from_null:
            return Fallback(first.first, Fallback(first.otherwise, last))
        # A field that falls back to a number is taken for one, and no number is false.
        is_number = [comparing.type_of(each, self._shapes) for each in (first, last)] == [None, "integer"]
        return first if counts == ALWAYS else Fallback(first, last, only_from_null=is_number)

    def _compared(self, relation: str, first: Term, second: Term) -> Formula:
        if relation in _ORDERINGS:
            return comparing.related(first, _ORDERINGS[relation], second, self._shapes)
        if relation == "ne" and lookups.leaves_out_own_object(first, second):
            return ALWAYS
        equal = comparing.same(first, second, self._shapes)
        return equal if relation == "eq" else negation(equal)

    def _member(self, owner: Term, name: Term) -> Term:
        match owner, name:
            case Images() as images, _:
                return self._within_images(images, name)
            case Field(path), terms.Text([Field(key)]):
                return Field((*path, Key(key)))
            case Guarded(condition, inner, is_missing), _:
                return Guarded(condition, self._member(inner, name), is_missing)
            case Fallback(first, Constant(dict(empty))), _ if not empty:
                return self._member(first, name)
        if not isinstance(name, Constant):
            raise Declined("a key in a path can come from one field, and not from a computed value")
        key = name.value
        if owner is _TOP:
            # `|| ""` names a field that is never there.
            term = (
                self._names.get(key, terms.Unavailable(f"`{key}` has no counterpart"))
                if key
                else Constant(None)
            )
            if isinstance(term, terms.Unavailable):
                raise Declined(term.reason)
            if isinstance(term, Guarded) and term.is_missing:  # an entry of the context, which may fail
                self._needs.append(term.condition)
                return term.term
            return term
        if owner == Field(("request",)) and key in ("object", "oldObject"):
            return Field((key,))
        if isinstance(owner, Field):
            return Field((*owner.path, key)) if key not in ("", "null") else Constant(None)
        if isinstance(owner, Constant) and isinstance(owner.value, dict):
            found = owner.value.get(key)
            return found if isinstance(found, Term) else Constant(found)
        raise Declined(f"a path cannot reach `{key}` in a computed value")

    def _list(self, node: Node, current: Term, *, forgiving: bool = True) -> Guarded:
        """What a projection goes through. It is null unless this is a list."""
        with self._collecting() as needs:
            term = self._term(node, current)
        if not forgiving:
            self._needs += needs
        options = comparing.cases(term, self._shapes)
        lists = [case for case in options if comparing.type_of(case[1], self._shapes) in ("array", None)]
        is_list = any_of(*(all_of(when, is_there(each, self._shapes)) for when, each in lists))
        if isinstance(term, Fallback) and comparing.type_of(term.otherwise, self._shapes) == "array":
            is_list = is_there(term, self._shapes)
        found = branches(term, self._shapes, surely_list=True) if lists else []
        kept = (each for each in found if each.elements or each.value != Constant(""))
        return Guarded(all_of(*needs, is_list) if forgiving else is_list, Listed(tuple(kept)))

    def _flattened(self, outer: Guarded) -> Guarded:
        found = []
        for branch in branches(outer.term, self._shapes):
            value = branch.value
            is_item = isinstance(value, Field) and len(value.path) == 1
            if comparing.type_of(value, self._shapes) in (("array",) if is_item else ("array", None)):
                for each in branches(value, self._shapes, surely_list=True):
                    condition = all_of(branch.condition, each.condition)
                    found.append(Branch(branch.elements + each.elements, condition, each.value))
            else:
                found.append(branch)
        return Guarded(outer.condition, Listed(tuple(found)))

    def _each(self, items: Guarded, node: Node) -> Iterator[tuple[Branch, Term]]:
        """Each branch with the node's value for its item. An error for any item is one for the whole."""
        for branch in branches(items.term, self._shapes):
            with self._collecting() as needs:
                term = self._term(node, branch.value)
            self._needs.append(negation(comparing.for_each_choice(branch, negation(all_of(*needs)))))
            yield branch, term

    def _projected(self, items: Guarded, node: Node) -> Term:
        found = []
        for branch, term in self._each(items, node):
            condition = all_of(branch.condition, is_there(term, self._shapes))
            found.append(Branch(branch.elements, condition, term.term if isinstance(term, Guarded) else term))
        listed = Listed(tuple(found))
        return listed if items.condition == ALWAYS else Guarded(items.condition, listed)

    def _filtered(self, items: Guarded, node: Node) -> Guarded:
        if node["type"] == "function_expression" and node["value"] == "label_match":
            [branch] = branches(items.term, self._shapes)[:1] or [Branch((), ALWAYS, _TOP)]
            arguments = [self._term(child, branch.value) for child in node["children"]]
            return Guarded(items.condition, lookups.selecting(branch, arguments, self._shapes))
        found = (
            Branch(branch.elements, all_of(branch.condition, is_truthy(test, self._shapes)), branch.value)
            for branch, test in self._each(items, node)
        )
        return Guarded(items.condition, Listed(tuple(found)))

    def _values(self, owner: Term) -> Guarded:
        """What `.*` goes through."""
        if not isinstance(owner, Images):
            return Guarded(is_there(owner, self._shapes), functions.call("values", [owner], self._shapes))
        if not owner.path or owner.path[-1] not in CONTAINER_LISTS:
            raise Declined("`*` is converted only after `images` and a list of containers")
        container = Element(owner.path)
        listed = Listed((Branch((container,), ALWAYS, Images((container, "image"))),))
        return Guarded(is_truthy(listed, self._shapes), listed)

    def _within_images(self, images: Images, name: Term) -> Term:
        key, each = name.value if isinstance(name, Constant) else None, self._shapes.each
        match name:
            case terms.Text([Field((root, "name"))]) if images.path == absolute((root,), each)[:-1] != ():
                return Images((root, "image"))
        if not images.path and key in CONTAINER_LISTS:
            lists = [(*OBJECT, *spec, key) for spec in POD_SPECS]
            found = [path for path in lists if self._shapes.type_at(path) == "array"]
            if len(found) == 1:
                return Images(found[0])
        elif images.path[-1:] == ("image",) and not images.part and key:
            return Images(images.path, key)
        raise Declined("`images` is converted only for the loop's own container, or for all of one list")
